#include "schema/litert/profile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/log/text.h"

namespace fleetprof::litert {
namespace {

constexpr char kSeparators[] = " \t,;\"";
constexpr size_t kLongestHeader = 1024;
// Further into a line is only a name, which lists a delegate's outputs.
constexpr size_t kLongestFigures = 2048;
constexpr size_t kMaxNameCharacters = 500;
constexpr double kLongestCostNs = 1e12;

std::vector<absl::string_view> WordsOf(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(kSeparators), absl::SkipEmpty());
}

absl::string_view Trim(absl::string_view text) {
  text.remove_prefix(
      std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

// CSV has tabs for the commas in a name, and spreadsheets take those in a type
// for the ends of cells.
std::string WithCommas(absl::string_view text) {
  std::string plain;
  for (absl::string_view part : absl::StrSplit(text, absl::ByAnyChar("\t,;"))) {
    part = Trim(part);
    if (!part.empty()) absl::StrAppend(&plain, plain.empty() ? "" : ", ", part);
  }
  return Shorten(plain, kMaxNameCharacters);
}

bool IsPercentage(absl::string_view word) {
  double ignored = 0;
  return absl::ConsumeSuffix(&word, "%") && absl::SimpleAtod(word, &ignored);
}

// `text` is "[first output, second]:12", or "Delegate/Add (ND, F32):3".
void SetName(absl::string_view text, Row* row) {
  text = Trim(text);
  const size_t colon = text.rfind(':');
  int32_t node = 0;
  if (colon != text.npos && absl::SimpleAtoi(text.substr(colon + 1), &node)) {
    row->node = node;
    text = text.substr(0, colon);
  }
  if (absl::StartsWith(text, "[") && absl::EndsWith(text, "]")) {
    text = text.substr(1, text.size() - 2);
  }
  row->name = WithCommas(text);
  if (row->name.empty()) row->name = row->type;
}

bool IsDelegateNode(const Row& row) {
  return absl::StrContains(absl::AsciiStrToLower(row.type), "delegate");
}

bool RunsSubgraphs(const Row& row) {
  return row.type == "WHILE" || row.type == "IF" || row.type == "CALL_ONCE" ||
         absl::StartsWith(row.type, "STABLEHLO_");
}

// The slot of the one row that can hold the time of another table, or 0.
int32_t HolderOf(const std::vector<Row>& rows, bool (*can_hold)(const Row&)) {
  const auto first = std::ranges::find_if(rows, can_hold);
  return std::ranges::count_if(rows, can_hold) == 1 &&
                 first->table == Table::kPrimary
             ? static_cast<int32_t>(first - rows.begin()) + 1
             : 0;
}

}  // namespace

std::optional<Columns> Columns::FromHeader(absl::string_view line) {
  const std::string header =
      absl::AsciiStrToLower(line.substr(0, kLongestHeader));
  absl::string_view rest = header;
  constexpr absl::string_view kFirstColumn = "node type";
  if (!SkipPast(kFirstColumn, &rest)) return std::nullopt;
  const absl::string_view prefix =
      line.substr(0, header.size() - rest.size() - kFirstColumn.size());
  const std::string figures =
      absl::StrReplaceAll(rest, {{"[", " "},
                                 {"]", " "},
                                 {"avg ms", "avg_ms"},
                                 {"mem kb", "mem_kb"},
                                 {"times called", "times_called"}});
  const std::vector<absl::string_view> names = WordsOf(figures);
  const auto place = [&names](absl::string_view name) -> size_t {
    return std::ranges::find(names, name) - names.begin();
  };
  Columns columns;
  columns.prefix_words_ = WordsOf(absl::StripSuffix(prefix, "[")).size();
  columns.average_ = place("avg_ms");
  columns.percent_ = place("%");
  columns.calls_ = place("times_called");
  if (columns.average_ >= columns.percent_ ||
      columns.percent_ >= columns.calls_ || columns.calls_ == names.size()) {
    return std::nullopt;
  }
  return columns;
}

// Types and names hold spaces and commas, so a row is read outwards from its
// first percentage.
absl::StatusOr<std::optional<Row>> Columns::Parse(
    absl::string_view line) const {
  const std::vector<absl::string_view> words =
      WordsOf(line.substr(0, kLongestFigures));
  const auto found = std::ranges::adjacent_find(
      words, [](absl::string_view first, absl::string_view second) {
        return IsPercentage(first) && IsPercentage(second);
      });
  if (found == words.end()) return std::nullopt;
  const size_t percent = found - words.begin();
  const size_t first = percent - percent_;
  double average_ms = 0;
  uint32_t calls = 0;
  if (percent <= prefix_words_ + percent_ || first + calls_ >= words.size() ||
      !absl::SimpleAtod(words[first + average_], &average_ms) ||
      !absl::SimpleAtoi(words[first + calls_], &calls) || !(average_ms >= 0) ||
      !(average_ms * 1e6 * calls <= kLongestCostNs)) {
    return Invalid("the operator's row is cut short or malformed");
  }
  const auto offset = [line](absl::string_view word) -> size_t {
    return word.data() - line.data();
  };
  Row row = {
      .type = WithCommas(line.substr(0, offset(words[first]))
                             .substr(offset(words[prefix_words_]))),
      .cost_ns = static_cast<uint64_t>(std::llround(average_ms * 1e6 * calls))};
  const absl::string_view last = words[first + calls_];
  SetName(line.substr(offset(last) + last.size()), &row);
  return row;
}

uint64_t SumOfOperators(const std::vector<Row>& rows) {
  uint64_t sum = 0;
  for (const Row& row : rows) {
    if (row.table == Table::kPrimary) sum += row.cost_ns;
  }
  return sum;
}

void AddSpans(const std::vector<Row>& rows, uint64_t total_ns,
              TraceBuilder* builder) {
  builder->AddSpan({builder->Intern({.name = "Inference",
                                     .role = Role::kTotal,
                                     .unit = RawUnit::kNanoseconds})},
                   0, total_ns);
  // These two are by table. A table's rows follow one another in their holder.
  const std::array holders = {0, HolderOf(rows, RunsSubgraphs),
                              HolderOf(rows, IsDelegateNode)};
  std::array<uint64_t, holders.size()> next = {};
  int32_t slot = 0;
  for (const Row& row : rows) {
    const auto table = static_cast<size_t>(row.table);
    EventKey key = {.name = row.name,
                    .chain = row.node < 0 ? -1 : static_cast<int32_t>(table),
                    .instruction = std::max(row.node, 0),
                    .role = Role::kOperator,
                    .unit = RawUnit::kNanoseconds,
                    .resolution = 1000,
                    .type = row.type};
    if (row.table != Table::kPrimary && holders[table] == 0) {
      key.role = Role::kMeasurement;
    } else if (row.table == Table::kDelegate) {
      key.role = Role::kDelegateOperator;
    } else if (IsDelegateNode(row)) {
      key.role = Role::kDelegateCall;
    }
    ++slot;
    for (size_t i = 1; i < holders.size(); ++i) {
      if (holders[i] == slot) next[i] = next[table];
    }
    builder->AddSpan({builder->Intern(std::move(key)), holders[table]},
                     next[table], row.cost_ns);
    next[table] += row.cost_ns;
  }
}

}  // namespace fleetprof::litert
