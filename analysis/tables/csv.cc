#include "analysis/tables/csv.h"

#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "base/table.h"

namespace fleetprof {
namespace {

template <typename Number>
std::vector<Number> Unpack(const std::string& bytes) {
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  if (numbers.empty()) return numbers;
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(Number));
  return numbers;
}

Cell CellOf(const v1::Column& column, uint32_t position, double number) {
  const auto spelled = column.spellings().find(position);
  if (spelled == column.spellings().end()) {
    return std::isnan(number) ? Cell() : Cell::Number(number, "");
  }
  // As text it is guarded: a spreadsheet would take "-inf" for a formula.
  Cell cell(spelled->second);
  if (std::isfinite(number)) cell.exact = cell.shown;
  return cell;
}

// With the comma that follows it.
std::string FieldOf(Cell cell) {
  std::string field;
  AppendCsvRow({std::move(cell)}, ',', &field);
  field.back() = ',';
  return field;
}

std::vector<std::string> FieldsOf(const v1::Column& column) {
  std::vector<std::string> fields;
  for (const std::string& text : column.texts()) {
    fields.push_back(FieldOf(text));
  }
  for (const double number : Unpack<double>(column.numbers())) {
    fields.push_back(FieldOf(CellOf(column, fields.size(), number)));
  }
  return fields;
}

}  // namespace

absl::StatusOr<std::string> BatchToCsv(const v1::TableBatch& batch,
                                       bool with_headings) {
  const absl::Status malformed = absl::DataLossError("a table is malformed");
  std::vector<std::vector<uint32_t>> indices;
  for (const std::string& bytes : batch.indices()) {
    indices.push_back(Unpack<uint32_t>(bytes));
    if (indices.back().size() != batch.row_count()) return malformed;
  }
  std::vector<Cell> headings;
  std::vector<std::pair<std::vector<std::string>, const uint32_t*>> columns;
  for (const v1::Column& column : batch.columns()) {
    if (column.has_index() && column.index() >= indices.size()) {
      return malformed;
    }
    headings.emplace_back(column.name());
    columns.emplace_back(FieldsOf(column), column.has_index()
                                               ? indices[column.index()].data()
                                               : nullptr);
  }
  if (columns.empty()) return malformed;
  std::string text;
  if (with_headings) AppendCsvRow(headings, ',', &text);
  for (uint32_t row = 0; row < batch.row_count(); ++row) {
    for (const auto& [fields, positions] : columns) {
      const uint32_t position = positions == nullptr ? row : positions[row];
      if (position >= fields.size()) return malformed;
      text += fields[position];
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace fleetprof
