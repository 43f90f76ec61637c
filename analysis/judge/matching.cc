#include "analysis/judge/matching.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/quantile.h"

namespace fleetprof {
namespace {

// Past this many pairs of cases, none is guessed at, and they count as missing.
constexpr size_t kMostGuesses = 16'384;

// From 0 to 1.
double Resemblance(const ProgramId& a, const ProgramId& b) {
  if (a.operator_count == 0 || b.operator_count == 0) return 0;
  const auto [fewer, more] = std::minmax(a.operator_count, b.operator_count);
  return 1.0 * std::popcount(a.operator_types & b.operator_types) /
         std::popcount(a.operator_types | b.operator_types) *
         std::sqrt(1.0 * fewer / more);
}

double LogOfTypicalTime(const Case& one) {
  const Series* series = one.Find(one.Headline());
  if (series == nullptr) return 0;
  std::vector<double> values = series->values;
  std::erase_if(values, [](double value) { return !(value > 0); });
  if (values.empty()) return 0;
  return std::log(Median(std::move(values)));
}

// The cases that differ at most in their method and program.
class Family {
 public:
  explicit Family(bool any_method) : any_method_(any_method) {}

  void Add(const Case* one, bool in_base) {
    (in_base ? base_ : head_).push_back(one);
  }

  void MatchInto(std::vector<Match>* matches) {
    matches_ = matches;
    MatchBy([](const Case& one) {
      return std::tie(one.key.method, one.program.trunk, one.program.sha256);
    });
    MatchBy([](const Case& one) {
      return std::tie(one.key.method, one.program.trunk);
    });
    Guess();
    for (const Case* one : base_) matches->push_back({.base = one});
    for (const Case* one : head_) matches->push_back({.head = one});
  }

 private:
  void Pair(const Case* base, const Case* head) {
    const bool named = !head->key.method.empty() &&
                       (base->key.method == head->key.method || any_method_) &&
                       base->key.signature.empty() &&
                       head->key.signature.empty();
    matches_->push_back(
        {base, head, !named && base->program.trunk != head->program.trunk});
    paired_base_.insert(base);
    paired_head_.insert(head);
  }

  void DropPaired() {
    std::erase_if(base_, [&](auto* one) { return paired_base_.contains(one); });
    std::erase_if(head_, [&](auto* one) { return paired_head_.contains(one); });
  }

  // Pairs those that alone have some key on each side.
  template <typename KeyOf>
  void MatchBy(KeyOf key_of) {
    using Cases = std::vector<const Case*>;
    std::map<decltype(key_of(*base_.front())), std::pair<Cases, Cases>> by_key;
    for (const Case* one : base_) by_key[key_of(*one)].first.push_back(one);
    for (const Case* one : head_) by_key[key_of(*one)].second.push_back(one);
    for (const auto& [key, sides] : by_key) {
      const auto& [base, head] = sides;
      if (base.size() == 1 && head.size() == 1) Pair(base[0], head[0]);
    }
    DropPaired();
  }

  void Guess() {
    if (base_.size() * head_.size() > kMostGuesses) {
      MatchBy([](const Case& one) { return std::tie(one.key.method); });
      return;
    }
    std::multimap<std::tuple<bool, bool, double, double>,
                  std::pair<const Case*, const Case*>, std::greater<>>
        options;
    std::vector<double> head_times;
    for (const Case* b : head_) head_times.push_back(LogOfTypicalTime(*b));
    for (const Case* a : base_) {
      const double time = LogOfTypicalTime(*a);
      for (size_t i = 0; i < head_.size(); ++i) {
        const Case* const b = head_[i];
        const bool same_method = a->key.method == b->key.method;
        if (!same_method && !any_method_ && !a->key.method.empty() &&
            !b->key.method.empty()) {
          continue;
        }
        options.emplace(std::tuple(same_method && !a->key.method.empty(),
                                   a->program.trunk == b->program.trunk,
                                   Resemblance(a->program, b->program),
                                   -std::abs(head_times[i] - time)),
                        std::pair(a, b));
      }
    }
    for (const auto& [rank, pair] : options) {
      if (!paired_base_.contains(pair.first) &&
          !paired_head_.contains(pair.second)) {
        Pair(pair.first, pair.second);
      }
    }
    DropPaired();
  }

  const bool any_method_;
  std::vector<const Case*> base_;  // Not yet paired, as are the next.
  std::vector<const Case*> head_;
  std::set<const Case*> paired_base_;
  std::set<const Case*> paired_head_;
  std::vector<Match>* matches_ = nullptr;
};

}  // namespace

CaseKey WithoutLabels(CaseKey key, const VariedLabels& varied) {
  if (varied.contains("model")) key.model.clear();
  if (varied.contains("method")) key.method.clear();
  if (varied.contains("backend")) key.backend.clear();
  if (varied.contains("device_type")) key.device_type.clear();
  return key;
}

std::vector<Match> MatchCases(absl::Span<const Case* const> base,
                              absl::Span<const Case* const> head,
                              const VariedLabels& varied) {
  if (base.size() == 1 && head.size() == 1 && base[0]->key == head[0]->key &&
      base[0]->only_loads() == head[0]->only_loads()) {
    return {{base[0], head[0]}};
  }
  std::map<std::pair<CaseKey, bool>, Family> families;
  for (const auto& [side, in_base] : {std::pair(base, true), {head, false}}) {
    for (const Case* one : side) {
      CaseKey key = WithoutLabels(one->key, varied);
      key.method.clear();
      key.signature.clear();
      families
          .try_emplace({std::move(key), one->only_loads()},
                       varied.contains("method"))
          .first->second.Add(one, in_base);
    }
  }
  std::vector<Match> matches;
  for (auto& [key, family] : families) family.MatchInto(&matches);
  return matches;
}

}  // namespace fleetprof
