#ifndef FLEETPROF_SCHEMA_LITERT_PROFILE_H_
#define FLEETPROF_SCHEMA_LITERT_PROFILE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/trace_builder.h"

// The "Run Order" tables of `benchmark_model --enable_op_profiling`.
namespace fleetprof::litert {

// The time of a table other than the first is also in one of the first's rows.
enum class Table : uint8_t { kPrimary, kSubgraph, kDelegate };

struct Row {
  Table table = Table::kPrimary;
  std::string type;
  std::string name;
  int32_t node = -1;
  uint64_t cost_ns = 0;  // In one inference.
};

// Where a table, as text or as CSV, has its figures.
class Columns {
 public:
  // Nothing if `line` is no header.
  static std::optional<Columns> FromHeader(absl::string_view line);

  // Nothing if `line` is other output.
  absl::StatusOr<std::optional<Row>> Parse(absl::string_view line) const;

 private:
  size_t prefix_words_ = 0;  // What the logger puts before each line.
  // Among the figures, which are between a row's type and its name.
  size_t average_ = 0;
  size_t percent_ = 0;
  size_t calls_ = 0;
};

// The time of one inference, as far as its operators show it.
uint64_t SumOfOperators(const std::vector<Row>& rows);

// Adds the spans of a mean inference to the open block.
void AddSpans(const std::vector<Row>& rows, uint64_t total_ns,
              TraceBuilder* builder);

}  // namespace fleetprof::litert

#endif  // FLEETPROF_SCHEMA_LITERT_PROFILE_H_
