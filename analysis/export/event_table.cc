#include "analysis/export/event_table.h"

#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/export/timeline.h"
#include "analysis/export/writers.h"
#include "analysis/tables/csv.h"
#include "base/status.h"
#include "schema/tensor/scalar_type.h"

namespace fleetprof {
namespace {

constexpr int kOfBlock = 0;
constexpr int kOfEvent = 1;
constexpr int kOfRun = 2;
constexpr int kValueColumn = 10;

std::vector<ColumnSpec> EventColumns(const EventTable::Options& options) {
  using v1::Column;
  std::vector<ColumnSpec> columns = {
      {"block", Column::TYPE_INTEGER, kOfBlock},
      {"block_name", Column::TYPE_TEXT, kOfBlock},
      {"method", Column::TYPE_TEXT, kOfBlock},
      {"phase", Column::TYPE_TEXT, kOfBlock},
      {"kind", Column::TYPE_TEXT, kOfEvent},
      {"name", Column::TYPE_TEXT, kOfEvent},
      {"chain", Column::TYPE_INTEGER, kOfEvent},
      {"instruction_id", Column::TYPE_INTEGER, kOfEvent},
      {"unit", Column::TYPE_TEXT, kOfEvent},
      {"start", Column::TYPE_REAL},
      {"value", Column::TYPE_REAL},
      {"self_value", Column::TYPE_REAL},
      {"operator", Column::TYPE_TEXT, kOfEvent},
      {"shapes", Column::TYPE_TEXT, kOfEvent},
      {"backend", Column::TYPE_TEXT, kOfEvent},
      {"module", Column::TYPE_TEXT, kOfEvent},
      {"source", Column::TYPE_TEXT, kOfEvent}};
  if (options.with_run_id) {
    columns.push_back({"run_id", Column::TYPE_TEXT, kOfRun});
  }
  options.labels.AddColumns(kOfRun, &columns);
  return columns;
}

// What the rows of one event have in common.
struct Described {
  absl::string_view kind;
  absl::string_view name;
  int32_t chain = -1;
  int32_t instruction = 0;
  std::string unit;
  absl::string_view op;
  std::string shapes;
  absl::string_view backend;
  absl::string_view module;
  absl::string_view source;
};

std::string DescribeLogged(const LoggedTensor& tensor) {
  return DescribeTensor(static_cast<ScalarType>(tensor.scalar_type),
                        tensor.sizes);
}

// Writes the rows of one run.
class RunRows {
 public:
  RunRows(const ExportedRun& run, const EventTable::Options& options,
          TableWriter& writer)
      : run_(run),
        trace_(run.loaded.trace),
        timeline_(run.loaded),
        options_(options),
        writer_(writer) {
    if (options.with_run_id) of_run_.emplace_back(run.loaded.run.id());
    options.labels.AddValues(run.loaded.run.labels(), &of_run_);
  }

  absl::Status Write() {
    for (size_t block = 0; block < run_.facts.size(); ++block) {
      if (IsSelected(block)) RETURN_IF_ERROR(WriteSpans(block));
    }
    for (const Allocation& allocation : trace_.allocations) {
      const Allocator& allocator = trace_.allocators[allocation.allocator];
      if (!IsSelected(allocator.block)) continue;
      AddRow(allocator.block,
             Share({.kind = "allocation",
                    .name = allocator.name,
                    .unit = UnitName(v1::UNIT_BYTES)}),
             kNoValue, static_cast<double>(allocation.bytes));
      RETURN_IF_ERROR(FlushIfFull());
    }
    for (const LoggedValue& logged : trace_.values) {
      if (IsSelected(logged.block)) RETURN_IF_ERROR(WriteValue(logged));
    }
    for (const Counter& counter : trace_.counters) {
      RETURN_IF_ERROR(WriteCounter(counter));
    }
    return absl::OkStatus();
  }

 private:
  // An event of the layout, as blocks of one shape and method have it.
  struct KnownEvent {
    uint32_t position = 0;
    Scale scale;
  };

  bool IsSelected(size_t block) const {
    return block >= run_.facts.size() ||
           options_.selector.MatchesMethod(run_.facts[block].method);
  }

  uint32_t Share(const Described& event) {
    const auto inside = [&event](double number) {
      return event.chain < 0 ? kNoValue : number;
    };
    return writer_.Share(
        kOfEvent, {event.kind, event.name, inside(event.chain),
                   inside(event.instruction), event.unit, event.op,
                   event.shapes, event.backend, event.module, event.source});
  }

  uint32_t ShareBlock(size_t block) {
    if (block >= run_.facts.size()) {
      return writer_.Share(kOfBlock, {kNoValue, "", "", ""});
    }
    return writer_.Share(
        kOfBlock, {static_cast<double>(block), run_.layout().blocks[block].name,
                   run_.facts[block].method, run_.PhaseOf(block)});
  }

  void AddRow(size_t block, uint32_t event, double start, double value,
              double self_value = kNoValue) {
    if (shared_block_ != block) {
      if (!shared_block_ && !of_run_.empty()) {
        positions_[kOfRun] = writer_.Share(kOfRun, of_run_);
      }
      positions_[kOfBlock] = ShareBlock(block);
      shared_block_ = block;
    }
    positions_[kOfEvent] = event;
    writer_.AddRow({positions_.data(), of_run_.empty() ? 2U : 3U},
                   {start, value, self_value});
  }

  absl::Status FlushIfFull() {
    if (!writer_.full()) return absl::OkStatus();
    shared_block_.reset();
    known_.clear();
    return writer_.Flush();
  }

  // `reading` stands for the block's shape and method.
  const KnownEvent& EventOf(size_t block, uint64_t reading, uint32_t at) {
    const auto [entry, added] = known_.try_emplace(reading << 32 | at);
    KnownEvent& known = entry->second;
    if (!added) return known;
    const EventKey& key = run_.layout().keys[at];
    const EventNames& names = run_.NamesOf(block, at);
    known.scale = run_.ScaleFor(key.unit);
    known.position = Share(
        {"span", key.name, key.chain, key.instruction,
         UnitName(known.scale.unit), names.op, absl::StrJoin(names.shapes, " "),
         run_.BackendOf(block, at), names.module, names.source});
    return known;
  }

  absl::Status WriteSpans(size_t block) {
    const Layout& layout = run_.layout();
    const Block& own = layout.blocks[block];
    const Shape& shape = layout.shapes[own.shape];
    const uint32_t reading =
        readings_
            .try_emplace({own.shape, run_.facts[block].method},
                         readings_.size())
            .first->second;
    const uint64_t* durations = trace_.durations.data() + own.first_span;
    SpanSelfTimes(layout, shape, durations, &self_);
    for (size_t i = 0; i < shape.size(); ++i) {
      const EventKey& key = layout.keys[shape[i].key];
      const auto& [position, scale] = EventOf(block, reading, shape[i].key);
      AddRow(
          block, position,
          timeline_.Holds(key) ? timeline_.Start(own.first_span + i) : kNoValue,
          scale(durations[i]),
          // A figure that overlaps others has no time of its own to add.
          key.role == Role::kMeasurement ? 0 : scale(self_[i]));
      RETURN_IF_ERROR(FlushIfFull());
    }
    return absl::OkStatus();
  }

  absl::Status WriteValue(const LoggedValue& logged) {
    Described event = {logged.output ? "output" : "intermediate", logged.name,
                       logged.chain, logged.instruction};
    double value = kNoValue;
    std::string spelling;
    if (const auto* tensor = std::get_if<LoggedTensor>(&logged.value)) {
      event.shapes = DescribeLogged(*tensor);
    } else if (const auto* list =
                   std::get_if<std::vector<LoggedTensor>>(&logged.value)) {
      event.shapes = absl::StrJoin(
          *list, " ", [](std::string* out, const LoggedTensor& item) {
            *out += DescribeLogged(item);
          });
    } else if (const auto* integer = std::get_if<int64_t>(&logged.value)) {
      value = static_cast<double>(*integer);
      spelling = absl::StrCat(*integer);
    } else if (const auto* flag = std::get_if<bool>(&logged.value)) {
      value = *flag ? 1 : 0;
      spelling = *flag ? "true" : "false";
    } else if (const auto* real = std::get_if<double>(&logged.value)) {
      value = *real;
      if (!std::isfinite(value)) spelling = absl::StrCat(value);
    }
    AddRow(logged.block, Share(event), kNoValue, value);
    if (!spelling.empty()) writer_.Spell(kValueColumn, std::move(spelling));
    return FlushIfFull();
  }

  absl::Status WriteCounter(const Counter& counter) {
    const Scale scale = run_.ScaleFor(counter.unit);
    const Described event = {
        .kind = "counter", .name = counter.name, .unit = UnitName(scale.unit)};
    for (const CounterSample& sample : counter.samples) {
      if (!IsSelected(sample.block)) continue;
      AddRow(sample.block, Share(event), timeline_.At(sample),
             sample.value * scale.factor);
      RETURN_IF_ERROR(FlushIfFull());
    }
    return absl::OkStatus();
  }

  const ExportedRun& run_;
  const Trace& trace_;
  const Timeline timeline_;
  const EventTable::Options& options_;
  TableWriter& writer_;
  std::vector<TableValue> of_run_;
  absl::flat_hash_map<std::pair<uint32_t, absl::string_view>, uint32_t>
      readings_;
  std::vector<uint64_t> self_;
  // These hold positions in the current batch.
  absl::flat_hash_map<uint64_t, KnownEvent> known_;
  std::optional<size_t> shared_block_;
  std::array<uint32_t, 3> positions_ = {};
};

}  // namespace

EventTable::EventTable(Options options, BatchSink sink)
    : options_(std::move(options)),
      writer_(EventColumns(options_), std::move(sink)) {}

absl::Status EventTable::Add(const LoadedRun& loaded,
                             std::vector<std::string>* warnings) {
  const ExportedRun run = ExportedRun::Of(loaded, warnings);
  return RunRows(run, options_, writer_).Write();
}

absl::Status WriteEventsCsv(const LoadedRun& loaded, ExportJob* job) {
  bool first = true;
  EventTable table(
      {.with_run_id = false}, [&](const v1::TableBatch& batch) -> absl::Status {
        ASSIGN_OR_RETURN(const std::string text,
                         BatchToCsv(batch, std::exchange(first, false)));
        return job->write(text);
      });
  RETURN_IF_ERROR(table.Add(loaded, &job->warnings));
  return table.writer().Flush();
}

}  // namespace fleetprof
