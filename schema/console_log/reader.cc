#include "schema/console_log/reader.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/etdump/reader.h"
#include "schema/log/reader.h"
#include "schema/log/text.h"
#include "schema/name_budget.h"
#include "schema/npu/counters.h"
#include "schema/trace_builder.h"

namespace fleetprof {
namespace console_log {
namespace {

constexpr absl::string_view kName = "console-log";
constexpr size_t kMaxLogCounters = 512;
constexpr int64_t kPastAnyBuffer = kMaxArtifactBytes;

constexpr auto kLogMarks = std::to_array<absl::string_view>(
    {"[executorch:", "ethosu_pmu_", "| base64 -d", "base64 -i -d",
     "#[RUN THIS]"});

// Release 0.6 runs one inference, and calls its NPU jobs inferences.
uint64_t InferencesIn(const PmuReport& report) {
  const std::optional<uint64_t> count = report.delegations && report.inferences
                                            ? report.inferences
                                            : report.implied_inferences;
  return std::max<uint64_t>(count.value_or(1), 1);
}

// The report's own totals, or else the sums over its delegates.
PmuValues TotalsOf(const PmuReport& report) {
  if (report.pmu.cycles || report.delegates.empty()) return report.pmu;
  PmuValues totals;
  for (const auto& [delegate, values] : report.delegates) {
    totals.cycles = totals.cycles.value_or(0) + values.cycles.value_or(0);
    for (const auto& [i, count] : values.counters) totals.counters[i] += count;
  }
  return totals;
}

std::string CounterName(const PmuReport& report, uint32_t counter) {
  if (counter >= report.event_names.size() ||
      report.event_names[counter].empty()) {
    return absl::StrCat(npu::kPmuPrefix, "COUNTER_", counter);
  }
  return absl::StrCat(
      npu::kPmuPrefix,
      absl::StripPrefix(report.event_names[counter], npu::kPmuPrefix));
}

// A tensor whose own buffer is missing must not point into another's.
void MoveTensor(size_t shift, size_t own_bytes, LoggedTensor* tensor) {
  if (tensor->offset < 0) return;
  const bool inside = static_cast<size_t>(tensor->offset) < own_bytes;
  tensor->offset =
      inside ? tensor->offset + static_cast<int64_t>(shift) : kPastAnyBuffer;
}

// Adds sections to a log's Trace.
class SectionAdder {
 public:
  explicit SectionAdder(Log* log) : log_(*log) {}

  void Add(Section section) {
    if (status_.ok()) status_ = AddSection(std::move(section));
  }

  absl::Status Finish() {
    if (!debug_buffer_.empty()) {
      builder().trace().debug_buffer = Bytes(std::move(debug_buffer_));
    }
    return status_;
  }

 private:
  TraceBuilder& builder() { return log_.builder(RawUnit::kCycles); }

  absl::Status AddSection(Section section) {
    for (std::string& fault : section.faults) Warn(std::move(fault));
    std::optional<Trace> dump;
    if (!section.etdump.empty()) {
      absl::StatusOr<Trace> read = ReadDump(section.etdump);
      if (read.ok()) {
        dump = *std::move(read);
      } else {
        Warn(std::string(read.status().message()));
      }
    }
    const bool failed = !section.fatal_error.empty();
    starts_ |= section.after_restart ||
               (dump && !dump->layout->blocks.empty() &&
                dump->layout->blocks.front().kind == BlockKind::kLoad);
    if (!dump && !section.report && !failed) return absl::OkStatus();
    if (std::exchange(starts_, failed)) log_.StartLaunch(kName);
    log_.EndResult();
    const uint32_t first_block = builder().block_index();
    if (dump) {
      RETURN_IF_ERROR(AddSpans(*dump));
      AddRest(*std::move(dump), first_block, section.debug_buffer);
    }
    if (section.report) {
      if (builder().block_index() == first_block) {
        RETURN_IF_ERROR(AddReportBlock(*section.report));
      }
      RETURN_IF_ERROR(AddCounters(*section.report));
    }
    if (!failed) return absl::OkStatus();
    return log_.Fail(log_.launch(), "",
                     "the runner failed: " + section.fatal_error);
  }

  absl::Status EndBlock(Block block) {
    block.launch = log_.launch();
    return builder().EndBlock(std::move(block));
  }

  absl::StatusOr<Trace> ReadDump(absl::string_view bytes) const {
    if (!kEtDumpFormat.recognises(bytes)) {
      return Invalid("the etdump.bin in the log is not an ETDump");
    }
    return kEtDumpFormat.read(bytes, log_.options());
  }

  absl::Status AddSpans(const Trace& dump) {
    const Layout& layout = *dump.layout;
    std::vector<uint32_t> keys;
    keys.reserve(layout.keys.size());
    for (const EventKey& key : layout.keys) {
      keys.push_back(builder().Intern(key));
      if (keys.back() < counted_keys_) continue;
      counted_keys_ = keys.back() + 1;
      RETURN_IF_ERROR(names_.Add(key));
    }
    RETURN_IF_ERROR(names_.AddAllButEvents(dump));
    const size_t first_span = builder().trace().starts.size();
    for (const SpanMetadata& item : dump.metadata) {
      builder().trace().metadata.push_back(item);
      builder().trace().metadata.back().span += first_span;
    }
    for (const Block& block : layout.blocks) {
      size_t span = block.first_span;
      for (const Slot& slot : layout.shapes[block.shape]) {
        builder().AddSpan({.key = keys[slot.key], .parent = slot.parent},
                          dump.starts[span], dump.durations[span]);
        ++span;
      }
      RETURN_IF_ERROR(EndBlock(block));
    }
    return absl::OkStatus();
  }

  void AddRest(Trace dump, uint32_t first_block, absl::string_view tensors) {
    Trace& trace = builder().trace();
    for (Allocation& allocation : dump.allocations) {
      allocation.allocator += trace.allocators.size();
      trace.allocations.push_back(allocation);
    }
    for (Allocator& allocator : dump.allocators) {
      allocator.block += first_block;
      trace.allocators.push_back(std::move(allocator));
    }
    for (LoggedValue& logged : dump.values) {
      logged.block += first_block;
      if (auto* one = std::get_if<LoggedTensor>(&logged.value)) {
        MoveTensors({one, 1}, tensors.size());
      } else if (auto* many =
                     std::get_if<std::vector<LoggedTensor>>(&logged.value)) {
        MoveTensors(absl::MakeSpan(*many), tensors.size());
      }
      trace.values.push_back(std::move(logged));
    }
    if (!bare_tensors_) {
      absl::StrAppend(&debug_buffer_, tensors);
    } else if (!tensors.empty()) {
      Warn("an earlier dump lacks its debug buffer, so none is used");
    }
    trace.dropped_events += dump.dropped_events;
    for (std::string& warning : dump.warnings) Warn(std::move(warning));
  }

  void MoveTensors(absl::Span<LoggedTensor> tensors, size_t own_bytes) {
    // The user may attach the buffer of a log that has none.
    if (own_bytes == 0 && debug_buffer_.empty()) {
      bare_tensors_ = true;
      return;
    }
    for (LoggedTensor& tensor : tensors) {
      MoveTensor(debug_buffer_.size(), own_bytes, &tensor);
    }
  }

  absl::Status AddReportBlock(const PmuReport& report) {
    const uint64_t inferences = InferencesIn(report);
    const std::optional<uint64_t> npu_cycles = TotalsOf(report).cycles;
    int32_t parent = -1;
    const auto add = [&](EventKey key, uint64_t total) {
      builder().AddSpan({builder().Intern(std::move(key)), parent++}, 0,
                        (total + (inferences / 2)) / inferences);
    };
    // A capture can begin inside a report, past the count of its inferences.
    const bool cut = !report.inferences &&
                     (report.runtime_cpu_cycles || report.cpu_wait_cycles);
    if (report.inferences && report.runtime_cpu_cycles) {
      add({.name = "Inference runtime", .role = Role::kTotal},
          *report.runtime_cpu_cycles);
      if (report.backend_cpu_cycles) {
        add({.name = "ethos-u",
             .role = Role::kDelegateCall,
             .backend = "ethos-u"},
            *report.backend_cpu_cycles);
      }
      if (npu_cycles) {
        add({.name = std::string(npu::kNpuCycles),
             .delegate_id = DelegateId::kString,
             .role = Role::kDelegateOperator,
             .unit = RawUnit::kCycles,
             .on_host = false,
             .backend = "ethos-u"},
            *npu_cycles);
      }
    } else if (npu_cycles && !cut) {
      add({.name = std::string(npu::kNpuJob), .role = Role::kTotal},
          *npu_cycles);
    } else {
      Warn(
          "a PMU report lacks its first lines or its total, so it has no "
          "duration");
      return EndBlock({.name = "Part of a report"});
    }
    if (inferences > 1) {
      Warn(absl::StrCat("a report with no ETDump gives only the total of its ",
                        inferences,
                        " inferences; their mean is taken as one inference"));
    }
    return EndBlock({.name = "Execute", .kind = BlockKind::kInference});
  }

  absl::Status AddCounters(const PmuReport& report) {
    const PmuValues totals = TotalsOf(report);
    if (report.inferences || report.implied_inferences) {
      Count(npu::kInferences, RawUnit::kCount, InferencesIn(report));
    }
    Count(npu::kNpuJobs, RawUnit::kCount,
          report.delegations ? report.delegations : report.inferences);
    Count(npu::kCpuCycles, RawUnit::kCycles, report.runtime_cpu_cycles);
    Count(npu::kBackendCpuCycles, RawUnit::kCycles, report.backend_cpu_cycles);
    Count(npu::kWaitCpuCycles, RawUnit::kCycles, report.cpu_wait_cycles);
    Count(npu::kNpuCycles, RawUnit::kCycles, totals.cycles);
    CountEvents("", report, totals);
    for (const auto& [delegate, values] : report.delegates) {
      const std::string prefix = absl::StrCat("delegate ", delegate, " ");
      Count(absl::StrCat(prefix, npu::kNpuCycles), RawUnit::kCycles,
            values.cycles);
      CountEvents(prefix, report, values);
      RETURN_IF_ERROR(CheckCounters());
    }
    return CheckCounters();
  }

  absl::Status CheckCounters() {
    if (builder().trace().counters.size() <= kMaxLogCounters) {
      return absl::OkStatus();
    }
    return Invalid("its reports have more than the limit of ", kMaxLogCounters,
                   " different counters");
  }

  // Two counters that were set to one event count it once.
  void CountEvents(const std::string& prefix, const PmuReport& report,
                   const PmuValues& values) {
    std::vector<std::string> counted = {
        absl::StrCat(npu::kPmuPrefix, "NO_EVENT")};
    for (const auto& [counter, count] : values.counters) {
      std::string name = CounterName(report, counter);
      if (std::count(counted.begin(), counted.end(), name) > 0) continue;
      Count(prefix + name, RawUnit::kCount, count);
      counted.push_back(std::move(name));
    }
  }

  // A report's figures go to the last block that it covers.
  void Count(absl::string_view name, RawUnit unit,
             std::optional<uint64_t> value) {
    if (!value) return;
    Trace& trace = builder().trace();
    const uint64_t end =
        trace.starts.empty() ? 0 : trace.starts.back() + trace.durations.back();
    npu::CounterNamed(name, unit, &trace)
        .samples.push_back({.block = builder().block_index() - 1,
                            .ticks = end,
                            .value = static_cast<double>(*value)});
  }

  void Warn(std::string warning) { log_.Warn(std::move(warning)); }

  Log& log_;
  NameBudget names_{log_.options()};
  uint32_t counted_keys_ = 0;
  absl::Status status_;
  std::string debug_buffer_;
  bool bare_tensors_ = false;  // Some point into a buffer that is not here.
  bool starts_ = true;         // The next section is of another launch.
};

bool RecognisesLog(absl::string_view data) {
  return std::any_of(
      kLogMarks.begin(), kLogMarks.end(),
      [data](absl::string_view mark) { return absl::StrContains(data, mark); });
}

class ConsoleLogReader : public LogReader {
 public:
  explicit ConsoleLogReader(Log* log) : sections_(log) {}

  absl::Status Read(const LogLine& line) override {
    recognised_ = recognised_ || RecognisesLog(line.text);
    scanner_.SkipTo(line.number);
    scanner_.Feed(line.text);
    if (line.ended) scanner_.Feed("\n");
    return absl::OkStatus();
  }

  void EndOfRun() override { scanner_.Feed({&kEndOfRun, 1}); }

  absl::Status Finish() override {
    scanner_.Finish();
    return sections_.Finish();
  }

  size_t follows() const override {
    return scanner_.in_file() ? kMaxLogLineBytes : 0;
  }

 private:
  // Any program may print "Inference runtime: 12 ms", or a word after `echo`.
  void Take(Section section) {
    if (recognised_ || (section.report && section.report->inferences)) {
      sections_.Add(std::move(section));
    }
  }

  SectionAdder sections_;
  Scanner scanner_{[this](Section section) { Take(std::move(section)); }};
  bool recognised_ = false;
};

constexpr LogFormat kLines = {kName, kScannerMarks,
                              OpenLogReader<ConsoleLogReader>};

}  // namespace
}  // namespace console_log

const Format kConsoleLogFormat = {.recognises = console_log::RecognisesLog,
                                  .log = &console_log::kLines};

absl::StatusOr<Trace> DecodeSection(console_log::Section section,
                                    const ReadOptions& options) {
  Log log(options);
  console_log::SectionAdder sections(&log);
  sections.Add(std::move(section));
  RETURN_IF_ERROR(sections.Finish());
  return std::move(log).Finish(console_log::kName);
}

}  // namespace fleetprof
