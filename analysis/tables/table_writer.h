#ifndef FLEETPROF_ANALYSIS_TABLES_TABLE_WRITER_H_
#define FLEETPROF_ANALYSIS_TABLES_TABLE_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "fleetprof/v1/tables.pb.h"

// Writes a table of any length as batches of a few megabytes.
//
//   TableWriter table({{"model", kText, 0}, {"value", kReal}}, send);
//   const uint32_t model = table.Share(0, {"mv2"});
//   table.AddRow({model}, {1.5});
//   RETURN_IF_ERROR(table.Flush());
namespace fleetprof {

using BatchSink = std::function<absl::Status(const v1::TableBatch&)>;

// Text, or a number for a column of any other type.
using TableValue = std::variant<absl::string_view, double>;
inline constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

struct ColumnSpec {
  std::string name;
  v1::Column::Type type = v1::Column::TYPE_TEXT;
  int index = -1;  // Of the columns that it repeats with; -1 if there are none.
};

class TableWriter {
 public:
  TableWriter(const std::vector<ColumnSpec>& columns, BatchSink sink);

  // Takes a value for each column with that index, and gives their position. It
  // is valid until Flush.
  uint32_t Share(int index, absl::Span<const TableValue> values);

  // Takes a position for each index, and a value for each column without one.
  void AddRow(absl::Span<const uint32_t> positions,
              absl::Span<const TableValue> values);

  // Gives the exact text of the latest row's value in a column with no index.
  void Spell(int column, std::string text);

  void Warn(std::string warning);

  bool full() const;
  absl::Status Flush();

 private:
  struct Index {
    std::vector<v1::Column*> columns;
    absl::flat_hash_map<std::string, uint32_t> known;  // By their values.
    std::vector<uint32_t> positions;
  };

  void Append(absl::Span<v1::Column* const> columns,
              absl::Span<const TableValue> values);

  const BatchSink sink_;
  v1::TableBatch batch_;
  std::vector<Index> indices_;
  std::vector<v1::Column*> unshared_;
  size_t bytes_ = 0;
  std::string key_;  // Kept for its capacity.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_TABLES_TABLE_WRITER_H_
