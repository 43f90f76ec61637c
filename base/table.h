#ifndef FLEETPROF_BASE_TABLE_H_
#define FLEETPROF_BASE_TABLE_H_

#include <string>
#include <utility>
#include <vector>

namespace fleetprof {

// One value in a Table: text, or a number with the way to show it to a person.
struct Cell {
  Cell() = default;
  // NOLINTBEGIN(google-explicit-constructor): rows are written as lists.
  Cell(std::string text) : shown(std::move(text)) {}
  Cell(const char* text) : shown(text) {}
  // NOLINTEND(google-explicit-constructor)

  static Cell Number(double value, std::string shown);
  static Cell Integer(double value);
  static Cell Percent(double fraction);

  std::string shown;
  std::string exact;  // A number in full, for CSV. Empty for text.
};

// Rows under headings. Whatever a cell holds stays text where it is printed.
// Columns of numbers are aligned to the right.
class Table {
 public:
  explicit Table(std::vector<std::string> headings)
      : headings_(std::move(headings)) {}

  void AddRow(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  bool empty() const { return rows_.empty(); }

  std::string ToText() const;
  std::string ToMarkdown() const;
  // RFC 4180. Text that a spreadsheet would take for a formula gets a leading
  // apostrophe.
  std::string ToCsv(char separator = ',') const;

 private:
  std::vector<bool> NumericColumns() const;

  std::vector<std::string> headings_;
  std::vector<std::vector<Cell>> rows_;
};

// One line of Table::ToCsv, for output too long to hold as a Table.
void AppendCsvRow(const std::vector<Cell>& row, char separator,
                  std::string* out);

// `text` with Markdown's and HTML's punctuation escaped.
std::string EscapeMarkdown(const std::string& text);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_TABLE_H_
