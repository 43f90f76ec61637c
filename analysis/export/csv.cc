#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/export/timeline.h"
#include "analysis/export/writers.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/table.h"
#include "proto/values.h"
#include "schema/tensor/scalar_type.h"

namespace fleetprof {
namespace {

enum Column : uint8_t {
  kBlock,
  kBlockName,
  kMethod,
  kPhase,
  kKind,
  kName,
  kChain,
  kInstruction,
  kUnit,
  kStart,
  kValue,
  kSelfValue,
  kOperator,
  kShapes,
  kBackend,
  kModule,
  kSource,
};

constexpr std::array kCsvHeadings = {
    "block",    "block_name",     "method",  "phase",  "kind",  "name",
    "chain",    "instruction_id", "unit",    "start",  "value", "self_value",
    "operator", "shapes",         "backend", "module", "source"};

Cell Exactly(double value) { return Cell::Number(value, ""); }

std::string DescribeLogged(const LoggedTensor& tensor) {
  return DescribeTensor(static_cast<ScalarType>(tensor.scalar_type),
                        tensor.sizes);
}

class CsvWriter {
 public:
  CsvWriter(const ExportedRun& run, ExportJob* job)
      : run_(run),
        trace_(run.loaded.trace),
        timeline_(run.loaded),
        job_(*job) {}

  absl::Status Write() {
    AppendCsvRow({kCsvHeadings.begin(), kCsvHeadings.end()}, ',', &text_);
    for (size_t block = 0; block < run_.facts.size(); ++block) {
      RETURN_IF_ERROR(WriteSpans(block));
    }
    for (const Allocation& allocation : trace_.allocations) {
      const Allocator& allocator = trace_.allocators[allocation.allocator];
      Begin(allocator.block, "allocation", allocator.name);
      row_[kUnit] = UnitName(v1::UNIT_BYTES);
      row_[kValue].exact = absl::StrCat(allocation.bytes);
      RETURN_IF_ERROR(End());
    }
    for (const LoggedValue& logged : trace_.values) {
      RETURN_IF_ERROR(WriteValue(logged));
    }
    for (const Counter& counter : trace_.counters) {
      RETURN_IF_ERROR(WriteCounter(counter));
    }
    return job_.write(text_);
  }

 private:
  void Begin(size_t block, const char* kind, const std::string& name) {
    row_.assign(kCsvHeadings.size(), Cell());
    row_[kKind] = kind;
    row_[kName] = name;
    if (block >= run_.facts.size()) return;
    row_[kBlock].exact = absl::StrCat(block);
    row_[kBlockName] = run_.layout().blocks[block].name;
    row_[kMethod] = std::string(run_.facts[block].method);
    row_[kPhase] = run_.PhaseOf(block);
  }

  void SetInstruction(int32_t chain, int32_t instruction) {
    if (chain < 0) return;
    row_[kChain].exact = absl::StrCat(chain);
    row_[kInstruction].exact = absl::StrCat(instruction);
  }

  absl::Status End() {
    AppendCsvRow(row_, ',', &text_);
    if (text_.size() < kChunkBytes) return absl::OkStatus();
    absl::Status written = job_.write(text_);
    text_.clear();
    return written;
  }

  absl::Status WriteSpans(size_t block) {
    const Layout& layout = run_.layout();
    const uint32_t first = layout.blocks[block].first_span;
    const Shape& shape = layout.shapes[layout.blocks[block].shape];
    SpanSelfTimes(layout, shape, trace_.durations.data() + first, &self_);
    for (size_t i = 0; i < shape.size(); ++i) {
      const EventKey& key = layout.keys[shape[i].key];
      const Scale scale = run_.ScaleFor(key.unit);
      const EventNames& names = run_.NamesOf(block, shape[i].key);
      Begin(block, "span", key.name);
      SetInstruction(key.chain, key.instruction);
      row_[kUnit] = UnitName(scale.unit);
      if (timeline_.Holds(key))
        row_[kStart] = Exactly(timeline_.Start(first + i));
      row_[kValue] = Exactly(scale(trace_.durations[first + i]));
      // A figure that overlaps others has no time of its own to add.
      row_[kSelfValue] =
          Exactly(key.role == Role::kMeasurement ? 0 : scale(self_[i]));
      row_[kOperator] = names.op;
      row_[kShapes] = absl::StrJoin(names.shapes, " ");
      row_[kBackend] = run_.BackendOf(block, shape[i].key);
      row_[kModule] = names.module;
      row_[kSource] = names.source;
      RETURN_IF_ERROR(End());
    }
    return absl::OkStatus();
  }

  absl::Status WriteValue(const LoggedValue& logged) {
    Begin(logged.block, logged.output ? "output" : "intermediate", logged.name);
    SetInstruction(logged.chain, logged.instruction);
    if (const auto* tensor = std::get_if<LoggedTensor>(&logged.value)) {
      row_[kShapes] = DescribeLogged(*tensor);
    } else if (const auto* list =
                   std::get_if<std::vector<LoggedTensor>>(&logged.value)) {
      row_[kShapes] = absl::StrJoin(
          *list, " ", [](std::string* out, const LoggedTensor& item) {
            *out += DescribeLogged(item);
          });
    } else if (const auto* integer = std::get_if<int64_t>(&logged.value)) {
      row_[kValue].exact = absl::StrCat(*integer);
    } else if (const auto* flag = std::get_if<bool>(&logged.value)) {
      row_[kValue] = *flag ? "true" : "false";
    } else if (const auto* real = std::get_if<double>(&logged.value)) {
      // A spreadsheet would take "-inf" for a formula.
      row_[kValue] =
          std::isfinite(*real) ? Exactly(*real) : Cell(absl::StrCat(*real));
    }
    return End();
  }

  absl::Status WriteCounter(const Counter& counter) {
    const Scale scale = run_.ScaleFor(counter.unit);
    for (const CounterSample& sample : counter.samples) {
      Begin(sample.block, "counter", counter.name);
      row_[kUnit] = UnitName(scale.unit);
      row_[kStart] = Exactly(timeline_.At(sample));
      row_[kValue] = Exactly(sample.value * scale.factor);
      RETURN_IF_ERROR(End());
    }
    return absl::OkStatus();
  }

  const ExportedRun& run_;
  const Trace& trace_;
  const Timeline timeline_;
  ExportJob& job_;
  std::vector<Cell> row_;
  std::vector<uint64_t> self_;
  std::string text_;
};

}  // namespace

absl::Status WriteEventsCsv(const LoadedRun& loaded, ExportJob* job) {
  ASSIGN_OR_RETURN(const ExportedRun run, ExportedRun::Of(loaded, job));
  return CsvWriter(run, job).Write();
}

}  // namespace fleetprof
