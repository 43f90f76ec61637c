#include "analysis/npu/summary.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/table.h"
#include "base/text.h"
#include "schema/npu/counters.h"

namespace fleetprof {
namespace {

constexpr absl::string_view kReadBeats = "_RD_DATA_BEAT_RECEIVED";
constexpr absl::string_view kWriteBeats = "_WR_DATA_BEAT_WRITTEN";

double SumOf(const Counter& counter) {
  double sum = 0;
  for (const CounterSample& sample : counter.samples) sum += sample.value;
  return sum;
}

const v1::NpuEvent* FindEvent(const v1::NpuSummary& summary,
                              absl::string_view name) {
  for (const v1::NpuEvent& event : summary.events()) {
    if (event.name() == name) return &event;
  }
  return nullptr;
}

std::optional<CycleShare> ShareOf(const v1::NpuSummary& summary,
                                  absl::string_view name) {
  const v1::NpuEvent* event = FindEvent(summary, name);
  if (event == nullptr || event->cycles() <= 0) return std::nullopt;
  // The firmware reads its counters one after another, cycles first.
  return CycleShare{std::min(event->count(), event->cycles()), event->cycles()};
}

// Jobs may count different events, so each event has cycles of its own.
void AddEvents(const Trace& trace, const Counter& cycles,
               v1::NpuSummary* summary) {
  std::vector<double> cycles_in(trace.layout->blocks.size());
  for (const CounterSample& sample : cycles.samples) {
    cycles_in[sample.block] += sample.value;
  }
  for (const Counter& counter : trace.counters) {
    absl::string_view name = counter.name;
    if (!absl::ConsumePrefix(&name, npu::kPmuPrefix)) continue;
    v1::NpuEvent& event = *summary->add_events();
    event.set_name(std::string(name));
    event.set_count(SumOf(counter));
    int64_t block = -1;
    for (const CounterSample& sample : counter.samples) {
      if (std::exchange(block, sample.block) == sample.block) continue;
      event.set_cycles(event.cycles() + cycles_in[sample.block]);
    }
  }
}

void AddTraffic(v1::NpuSummary* summary) {
  const int width = npu::BytesInABeat(summary->npu());
  for (const v1::NpuEvent& event : summary->events()) {
    absl::string_view port = event.name();
    const bool read = absl::ConsumeSuffix(&port, kReadBeats);
    if (!read && !absl::ConsumeSuffix(&port, kWriteBeats)) continue;
    // On a U85, SRAM's events are the sums of those of SRAM0 to SRAM3.
    const std::string sum = absl::StrCat(port.substr(0, port.size() - 1),
                                         read ? kReadBeats : kWriteBeats);
    if (port.empty() || FindEvent(*summary, sum) != nullptr) continue;
    v1::NpuTraffic& traffic = *summary->add_traffic();
    traffic.set_port(std::string(port));
    traffic.set_direction(read ? "read" : "write");
    traffic.set_beats(event.count());
    if (width == 0) continue;
    traffic.set_bytes(event.count() * width);
    summary->set_bytes_moved(summary->bytes_moved() + traffic.bytes());
  }
}

// Only a U85 has events for all of its SRAM or external ports together.
bool NamesShowU85(const v1::NpuSummary& summary) {
  return std::any_of(summary.events().begin(), summary.events().end(),
                     [](const v1::NpuEvent& event) {
                       return absl::StartsWith(event.name(), "SRAM_") ||
                              absl::StartsWith(event.name(), "EXT_");
                     });
}

Table FiguresOf(const v1::NpuSummary& summary) {
  Table table({absl::StrCat("Ethos-U", absl::StripPrefix(summary.npu(), "u")),
               "total"});
  const auto add = [&table](bool known, std::string name, Cell value) {
    if (known) table.AddRow({std::move(name), std::move(value)});
  };
  const auto size = [](double bytes) {
    return Cell::Number(bytes, FormatBytes(bytes));
  };
  add(summary.has_inferences(), "inferences",
      Cell::Integer(summary.inferences()));
  add(summary.has_jobs(), "NPU jobs", Cell::Integer(summary.jobs()));
  add(true, "NPU cycles", Cell::Integer(summary.cycles()));
  add(summary.has_utilization(), "NPU utilisation",
      Cell::Percent(summary.utilization()));
  add(summary.has_mac_activity(), "MAC activity",
      Cell::Percent(summary.mac_activity()));
  add(summary.has_bytes_moved(), "bytes moved", size(summary.bytes_moved()));
  for (const v1::NpuTraffic& traffic : summary.traffic()) {
    add(traffic.has_bytes(),
        absl::StrCat("  ", traffic.port(), " ", traffic.direction()),
        size(traffic.bytes()));
  }
  add(summary.has_cpu_cycles(), "CPU cycles",
      Cell::Integer(summary.cpu_cycles()));
  add(summary.has_backend_cpu_cycles(), "  in the backend",
      Cell::Integer(summary.backend_cpu_cycles()));
  add(summary.has_wait_cpu_cycles(), "  waiting for the NPU",
      Cell::Integer(summary.wait_cpu_cycles()));
  return table;
}

}  // namespace

std::optional<v1::NpuSummary> SummarizeNpu(const Trace& trace,
                                           absl::string_view model) {
  const auto cycles = std::find_if(trace.counters.begin(), trace.counters.end(),
                                   [](const Counter& counter) {
                                     return counter.name == npu::kNpuCycles &&
                                            counter.unit == RawUnit::kCycles;
                                   });
  if (cycles == trace.counters.end()) return std::nullopt;

  v1::NpuSummary summary;
  for (const Counter& counter : trace.counters) {
    const std::string& name = counter.name;
    const double sum = SumOf(counter);
    if (name == npu::kNpuCycles) summary.set_cycles(sum);
    if (name == npu::kNpuJobs) summary.set_jobs(sum);
    if (name == npu::kInferences) summary.set_inferences(sum);
    if (name == npu::kCpuCycles) summary.set_cpu_cycles(sum);
    if (name == npu::kBackendCpuCycles) summary.set_backend_cpu_cycles(sum);
    if (name == npu::kWaitCpuCycles) summary.set_wait_cpu_cycles(sum);
  }
  AddEvents(trace, *cycles, &summary);
  summary.set_npu(std::string(model));
  if (NamesShowU85(summary)) summary.set_npu("u85");
  AddTraffic(&summary);
  if (const std::optional<CycleShare> active = ActiveCycles(summary)) {
    summary.set_utilization(active->part / active->whole);
  }
  if (const std::optional<CycleShare> mac = MacActiveCycles(summary)) {
    summary.set_mac_activity(mac->part / mac->whole);
  }
  return summary;
}

std::optional<CycleShare> ActiveCycles(const v1::NpuSummary& summary) {
  if (auto active = ShareOf(summary, "NPU_ACTIVE")) return active;
  const std::optional<CycleShare> idle = ShareOf(summary, "NPU_IDLE");
  if (!idle) return std::nullopt;
  return CycleShare{idle->whole - idle->part, idle->whole};
}

std::optional<CycleShare> MacActiveCycles(const v1::NpuSummary& summary) {
  return ShareOf(summary, "MAC_ACTIVE");
}

bool NpuSummaryCovers(absl::string_view counter) {
  constexpr std::array kCovered = {npu::kNpuCycles,    npu::kNpuJobs,
                                   npu::kQread,        npu::kInferences,
                                   npu::kCpuCycles,    npu::kBackendCpuCycles,
                                   npu::kWaitCpuCycles};
  return absl::StartsWith(counter, npu::kPmuPrefix) ||
         std::count(kCovered.begin(), kCovered.end(), counter) > 0;
}

std::string DescribeNpu(const v1::NpuSummary& summary) {
  std::string text = FiguresOf(summary).ToText();
  Table events({"PMU event", "count", "of cycles"});
  for (const v1::NpuEvent& event : summary.events()) {
    events.AddRow({event.name(), Cell::Integer(event.count()),
                   event.cycles() > 0
                       ? Cell::Percent(event.count() / event.cycles())
                       : Cell()});
  }
  if (!events.empty()) absl::StrAppend(&text, "\n", events.ToText());
  if (summary.npu().empty() && !events.empty()) {
    const bool unnamed = absl::StartsWith(summary.events(0).name(), "EVENT_");
    if (unnamed || !summary.traffic().empty()) {
      absl::StrAppend(&text, "Give --npu u55, u65 or u85 for ",
                      unnamed ? "the events' names" : "the bytes moved", ".\n");
    }
  }
  return text;
}

}  // namespace fleetprof
