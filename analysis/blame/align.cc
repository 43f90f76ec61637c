#include "analysis/blame/align.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"

namespace fleetprof {
namespace {

// The table of an alignment has at most this many bytes. Lists of more than
// 4,000 operators are therefore searched only near the diagonal.
constexpr size_t kMostTableCells = 32'000'000;
constexpr size_t kLeastReach = 16;

// An operator with its text replaced by numbers, which compare faster.
struct Token {
  uint32_t kind = 0;
  uint32_t name = 0;
  uint32_t module = 0;  // 0 if unknown.
  double log_time = 0;
};

// Exporters number unnamed nodes, as in "Conv_12". One more node moves these
// numbers as it does instruction ids.
std::string NameWithoutNumber(const OperatorInfo& op) {
  std::string name = op.name;
  const size_t type_at = name.rfind(op.type);
  if (type_at == std::string::npos) return name;
  const auto after_type = static_cast<ptrdiff_t>(type_at + op.type.size());
  name.erase(std::remove_if(name.begin() + after_type, name.end(),
                            absl::ascii_isdigit),
             name.end());
  return name;
}

absl::flat_hash_set<absl::string_view> NamesOf(const OperatorList& list) {
  absl::flat_hash_set<absl::string_view> names;
  for (const OperatorInfo& op : list) names.insert(op.name);
  return names;
}

class Tokenizer {
 public:
  explicit Tokenizer(bool renumbered) : renumbered_(renumbered) {}

  std::vector<Token> Of(const TimedOperators& operators) {
    std::vector<Token> tokens;
    tokens.reserve(operators.list.size());
    for (size_t i = 0; i < operators.list.size(); ++i) {
      const OperatorInfo& op = operators.list[i];
      const auto kind =
          std::tuple(Number(op.type), op.delegated, op.delegate_call, op.unit);
      tokens.push_back(
          {.kind = kinds_.try_emplace(kind, kinds_.size()).first->second,
           .name = Number(renumbered_ ? NameWithoutNumber(op) : op.name),
           .module = Number(op.module),
           .log_time = std::log(operators.times[i] + op.resolution)});
    }
    return tokens;
  }

 private:
  uint32_t Number(const std::string& text) {
    return texts_.try_emplace(text, texts_.size()).first->second;
  }

  const bool renumbered_;
  absl::flat_hash_map<std::string, uint32_t> texts_ = {{"", 0}};
  absl::flat_hash_map<std::tuple<uint32_t, bool, bool, v1::Unit>, uint32_t>
      kinds_;
};

// The worth of matching two operators of one kind.
double Likeness(const Token& a, const Token& b) {
  const double distance = std::abs(a.log_time - b.log_time);
  return 1 + (a.name == b.name ? 1 : 0) +
         (a.module != 0 && a.module == b.module ? 2 : 0) +
         (std::isnan(distance) ? 0 : 1 / (1 + 2 * distance));
}

// Needleman and Wunsch's alignment with free gaps. `rows` is the longer list.
std::vector<int32_t> AlignInOrder(const std::vector<Token>& rows,
                                  const std::vector<Token>& columns) {
  enum Step : uint8_t { kSkipRow, kSkipColumn, kMatch };
  std::vector<int32_t> matches(rows.size(), kUnmatched);
  if (columns.empty()) return matches;
  const size_t reach = std::max(kLeastReach, kMostTableCells / rows.size() / 2);
  const size_t width = std::min(columns.size(), 2 * reach);
  const auto first_column = [&](size_t row) {
    const size_t diagonal = row * columns.size() / rows.size();
    return std::min(diagonal - std::min(diagonal, reach),
                    columns.size() - width);
  };

  std::vector<Step> steps(rows.size() * width);
  // The best score with the rows so far and the first j columns.
  std::vector<double> best(columns.size() + 1, 0);
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t first = first_column(i);
    double diagonal = best[first];
    for (size_t j = first; j < first + width; ++j) {
      const double above = best[j + 1];
      Step step = above >= best[j] ? kSkipRow : kSkipColumn;
      double score = std::max(above, best[j]);
      if (rows[i].kind == columns[j].kind) {
        const double matched = diagonal + Likeness(rows[i], columns[j]);
        if (matched > score) {
          score = matched;
          step = kMatch;
        }
      }
      steps[i * width + j - first] = step;
      best[j + 1] = score;
      diagonal = above;
    }
  }

  for (size_t i = rows.size(), j = columns.size(); i > 0 && j > 0;) {
    const size_t first = first_column(i - 1);
    j = std::min(j, first + width);
    const Step step =
        j <= first ? kSkipRow : steps[(i - 1) * width + j - 1 - first];
    if (step != kSkipColumn) --i;
    if (step != kSkipRow) --j;
    if (step == kMatch) matches[i] = static_cast<int32_t>(j);
  }
  return matches;
}

// Operators whose name no other has match wherever they stand.
void MatchByUniqueName(const std::vector<Token>& from,
                       const std::vector<Token>& to,
                       std::vector<int32_t>* matches) {
  struct Places {
    bool unique() const { return from_count == 1 && to_count == 1; }

    int from_count = 0;
    int to_count = 0;
    int32_t in_to = kUnmatched;
  };
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Places> places;
  for (const Token& token : from) ++places[{token.kind, token.name}].from_count;
  for (size_t j = 0; j < to.size(); ++j) {
    Places& place = places[{to[j].kind, to[j].name}];
    ++place.to_count;
    place.in_to = static_cast<int32_t>(j);
  }
  for (size_t i = 0; i < from.size(); ++i) {
    int32_t& match = (*matches)[i];
    if (const Places& own = places[{from[i].kind, from[i].name}];
        own.unique()) {
      match = own.in_to;
    } else if (match != kUnmatched &&
               places[{to[match].kind, to[match].name}].unique()) {
      match = kUnmatched;
    }
  }
}

bool SameEvent(const OperatorInfo& a, const OperatorInfo& b) {
  return a.instruction == b.instruction && a.name == b.name && a.unit == b.unit;
}

}  // namespace

std::vector<int32_t> AlignOperators(const TimedOperators& from,
                                    const TimedOperators& to) {
  if (std::equal(from.list.begin(), from.list.end(), to.list.begin(),
                 to.list.end(), SameEvent)) {
    std::vector<int32_t> same(from.list.size());
    std::iota(same.begin(), same.end(), 0);
    return same;
  }
  Tokenizer tokenizer(NamesOf(from.list) != NamesOf(to.list));
  const std::vector<Token> a = tokenizer.Of(from);
  const std::vector<Token> b = tokenizer.Of(to);
  std::vector<int32_t> matches =
      a.size() >= b.size() ? AlignInOrder(a, b)
                           : InvertMatches(AlignInOrder(b, a), a.size());
  MatchByUniqueName(a, b, &matches);
  return matches;
}

std::vector<int32_t> InvertMatches(absl::Span<const int32_t> matches,
                                   size_t count) {
  std::vector<int32_t> inverse(count, kUnmatched);
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] != kUnmatched) inverse[matches[i]] = static_cast<int32_t>(i);
  }
  return inverse;
}

std::vector<bool> KernelsInPlaceOfDelegates(const OperatorList& list,
                                            const OperatorList& other,
                                            absl::Span<const int32_t> matches) {
  // How many of the other's first j operators are delegated and unmatched.
  std::vector<size_t> lost(other.size() + 1, 0);
  const std::vector<int32_t> inverse = InvertMatches(matches, other.size());
  for (size_t j = 0; j < other.size(); ++j) {
    lost[j + 1] =
        lost[j] + (other[j].delegated && inverse[j] == kUnmatched ? 1 : 0);
  }
  std::vector<bool> found(list.size());
  // Each turn takes one stretch of unmatched operators, from `begin` to `end`.
  for (size_t begin = 0, end = 0; begin < list.size(); begin = ++end) {
    bool new_delegate = false;
    for (; end < list.size() && matches[end] == kUnmatched; ++end) {
      new_delegate |= list[end].delegate_call;
    }
    const bool at_start = begin == 0;
    const bool at_end = end == list.size();
    const size_t from = at_start ? 0 : matches[begin - 1] + 1;
    const size_t to = at_end ? other.size() : matches[end];
    // A delegate that shows nothing of its inside is seen to be cut in two.
    const bool cut =
        new_delegate && ((!at_start && list[begin - 1].delegated) ||
                         (!at_end && list[end].delegated));
    if (!cut && lost[to] <= lost[from]) continue;
    for (size_t i = begin; i < end; ++i) found[i] = !list[i].delegated;
  }
  return found;
}

}  // namespace fleetprof
