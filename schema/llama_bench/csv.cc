#include "schema/llama_bench/csv.h"

#include <rapidjson/document.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "schema/byte_order_mark.h"
#include "schema/metric_lines/reader.h"

namespace fleetprof::llama_bench {
namespace {

constexpr size_t kLongestRow = 64 * kKiB;
// Spreadsheets save with any of these.
constexpr absl::string_view kSeparators = ",;\t";

std::vector<std::string> Split(absl::string_view line, char separator) {
  using Rule = boost::escaped_list_separator<char>;
  // Nothing escapes, since Windows paths hold backslashes.
  const boost::tokenizer<Rule, const char*> cells(
      line.begin(), line.end(), Rule("", std::string(1, separator), "\""));
  std::vector<std::string> fields(cells.begin(), cells.end());
  for (std::string& field : fields) absl::StripAsciiWhitespace(&field);
  return fields;
}

struct Header {
  char separator = ',';
  std::vector<std::string> columns;  // None if the line is no header.
};

Header ParseHeader(absl::string_view line) {
  if (line.size() > kLongestRow) return {};
  const std::string lower = absl::AsciiStrToLower(WithoutUtf8Mark(line));
  if (!absl::StrContains(lower, "avg_ts")) return {};
  for (const char separator : kSeparators) {
    const std::vector<std::string> columns = Split(lower, separator);
    const auto has = [&columns](absl::string_view name) {
      return std::ranges::count(columns, name) > 0;
    };
    if (has("n_prompt") && has("n_gen") && has("avg_ts")) {
      return {separator, columns};
    }
  }
  return {};
}

auto Lines(absl::string_view text) {
  return absl::StrSplit(text, absl::StrContains(text, '\n') ? '\n' : '\r');
}

// Whether it is a row or part of one, and neither blank nor a log's.
bool IsRow(const Header& header, absl::string_view line,
           const std::vector<std::string>& fields) {
  if (absl::StrContains(line, kMetricLineMark)) return false;
  const size_t separators = std::ranges::count(line, header.separator);
  if (separators > header.columns.size() / 2) {
    return std::ranges::count(fields, "") < std::ssize(fields);
  }
  return absl::StartsWith(line, "\"") &&
         (separators > 0 || std::ranges::count(line, '"') == 1);
}

absl::Status GiveRow(const Header& header, std::vector<std::string> fields,
                     results::RecordSink sink) {
  rapidjson::Document row(rapidjson::kObjectType);
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string& column = header.columns[i];
    if (column.empty()) continue;
    if (header.separator == ';' && column == "avg_ts") {
      std::ranges::replace(fields[i], ',', '.');
    }
    row.AddMember(rapidjson::StringRef(column.data(), column.size()),
                  rapidjson::StringRef(fields[i].data(), fields[i].size()),
                  row.GetAllocator());
  }
  return sink({.json = results::Json(row), .in_list = true});
}

}  // namespace

bool HasCsvHeader(absl::string_view text) {
  for (const absl::string_view line : Lines(text.substr(0, text.find('\0')))) {
    if (!ParseHeader(line).columns.empty()) return true;
  }
  return false;
}

absl::Status ReadCsv(absl::string_view text, results::TestSet* tests,
                     results::RecordSink sink) {
  Header header;
  size_t number = 0;
  size_t short_row = 0;    // It is a cut if no row of its launch follows.
  size_t bare_header = 0;  // Likewise.
  const auto end_launch = [&] {
    if (const size_t cut = std::max(std::exchange(short_row, 0), bare_header)) {
      tests->FailLaunch(
          absl::StrCat("the results are cut short at line ", cut));
    }
  };
  for (const absl::string_view line : Lines(text)) {
    ++number;
    if (Header next = ParseHeader(line); !next.columns.empty()) {
      end_launch();
      tests->StartLaunch();
      header = std::move(next);
      bare_header = number;
      continue;
    }
    if (header.columns.empty() || line.size() > kLongestRow) continue;
    std::vector<std::string> fields = Split(line, header.separator);
    const bool open_quote = std::ranges::count(line, '"') % 2 == 1;
    if (!IsRow(header, line, fields)) continue;
    if (short_row != 0 || fields.size() > header.columns.size()) {
      return Invalid("line ", short_row != 0 ? short_row : number,
                     ": the row does not have the header's ",
                     header.columns.size(), " fields");
    }
    if (open_quote || fields.size() < header.columns.size()) {
      short_row = number;
      continue;
    }
    bare_header = 0;
    RETURN_IF_ERROR(About(absl::StrCat("line ", number),
                          GiveRow(header, std::move(fields), sink)));
  }
  end_launch();
  return absl::OkStatus();
}

}  // namespace fleetprof::llama_bench
