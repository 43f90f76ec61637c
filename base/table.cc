#include "base/table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// A longer cell juts out, so that one of them does not widen every row.
constexpr size_t kWidestColumn = 160;

size_t Characters(const std::string& text) {
  return std::count_if(text.begin(), text.end(),
                       [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string CsvField(const Cell& cell, char separator) {
  if (!cell.exact.empty()) return cell.exact;
  std::string text = Printable(cell.shown);
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(text);
  if (!start.empty() && absl::StrContains("=+-@", start[0])) {
    text.insert(0, "'");
  }
  // Spreadsheets in some languages split at semicolons, whatever the file uses.
  if (text.find_first_of({separator, '"', ';'}) == std::string::npos) {
    return text;
  }
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

}  // namespace

Cell Cell::Number(double value, std::string shown) {
  Cell cell(std::move(shown));
  cell.exact = FormatExact(value);
  return cell;
}

Cell Cell::Integer(double value) { return Number(value, FormatCount(value)); }

Cell Cell::Percent(double fraction) {
  return Number(fraction, FormatPercent(fraction));
}

std::vector<bool> Table::NumericColumns() const {
  std::vector<bool> numeric(headings_.size());
  for (const std::vector<Cell>& row : rows_) {
    for (size_t i = 0; i < std::min(row.size(), numeric.size()); ++i) {
      if (!row[i].exact.empty()) numeric[i] = true;
    }
  }
  return numeric;
}

std::string Table::ToText() const {
  std::vector<std::vector<std::string>> lines(1);
  for (const std::string& heading : headings_) {
    lines[0].push_back(Printable(heading));
  }
  for (const std::vector<Cell>& row : rows_) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const Cell& cell : row) line.push_back(Printable(cell.shown));
    line.resize(headings_.size());
  }
  std::vector<size_t> widths(headings_.size());
  for (const std::vector<std::string>& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) {
      const size_t width = Characters(line[i]);
      if (width <= kWidestColumn) widths[i] = std::max(widths[i], width);
    }
  }
  const std::vector<bool> numeric = NumericColumns();
  std::string text;
  for (const std::vector<std::string>& line : lines) {
    std::string out;
    for (size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(
          widths[i] - std::min(widths[i], Characters(line[i])), ' ');
      absl::StrAppend(&out, numeric[i] ? padding + line[i] : line[i] + padding,
                      "  ");
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(out), "\n");
  }
  return text;
}

std::string Table::ToMarkdown() const {
  std::string text = "|";
  for (const std::string& heading : headings_) {
    absl::StrAppend(&text, " ", EscapeMarkdown(heading), " |");
  }
  text += "\n|";
  for (const bool numeric : NumericColumns()) {
    text += numeric ? " ---: |" : " --- |";
  }
  for (const std::vector<Cell>& row : rows_) {
    text += "\n|";
    for (const Cell& cell : row) {
      absl::StrAppend(&text, " ", EscapeMarkdown(cell.shown), " |");
    }
  }
  return text + "\n";
}

std::string Table::ToCsv(char separator) const {
  std::string text;
  AppendCsvRow({headings_.begin(), headings_.end()}, separator, &text);
  for (std::vector<Cell> row : rows_) {
    row.resize(headings_.size());
    AppendCsvRow(row, separator, &text);
  }
  return text;
}

void AppendCsvRow(const std::vector<Cell>& row, char separator,
                  std::string* out) {
  for (size_t i = 0; i < row.size(); ++i) {
    if (i > 0) *out += separator;
    *out += CsvField(row[i], separator);
  }
  *out += '\n';
}

std::string EscapeMarkdown(const std::string& text) {
  std::string escaped;
  for (const char character : Printable(text)) {
    if (absl::StrContains("\\`*_[]<>|~&!#$", character)) escaped += '\\';
    escaped += character;
    // A word joiner keeps "@name" from notifying somebody.
    if (character == '@') escaped += "&#8288;";
  }
  return escaped;
}

}  // namespace fleetprof
