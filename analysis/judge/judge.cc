#include "analysis/judge/judge.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/judge/failures.h"
#include "analysis/judge/trial.h"
#include "analysis/stats/multiple_tests.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

std::vector<const Case*> CasesOf(const Side& side) {
  std::vector<const Case*> cases;
  for (const LaunchSet* part : side.parts) {
    for (const Case& one : part->cases) cases.push_back(&one);
  }
  return cases;
}

// The head's, with the method if only the base names it.
CaseKey KeyOfMatch(const Match& match) {
  if (match.head == nullptr) return match.base->key;
  CaseKey key = match.head->key;
  if (key.method.empty() && match.base != nullptr &&
      !match.base->key.method.empty()) {
    key.method = match.base->key.method;
    key.signature = match.base->key.signature;
  }
  return key;
}

bool IsEquality(const Matcher& matcher) {
  return matcher.pattern == nullptr && !matcher.negated;
}

// Whether a requirement is about another build, or about cases that the head's
// selector leaves out on purpose.
bool IsBesideThePoint(const Selector& where, const Side& head) {
  const CaseKey any;
  for (const Matcher& wanted : where.matchers) {
    if (any.Find(wanted.label) == nullptr &&
        !Picks({{wanted}}, {any, head.build, head.branch})) {
      return true;
    }
    if (any.Find(wanted.label) == nullptr) continue;
    for (const Matcher& asked : head.selector.matchers) {
      if (asked.label == wanted.label &&
          ((IsEquality(wanted) && !asked.Matches(wanted.value)) ||
           (IsEquality(asked) && !wanted.Matches(asked.value)))) {
        return true;
      }
    }
  }
  return false;
}

// Adds a case for each requirement that picks none. One that picks a case of
// the base's is missing anyway if the head lacks it.
void AddRequired(const Policy& policy, const Side& head,
                 std::vector<Ruling>* rulings) {
  std::vector<CaseKey> keys;
  for (const Ruling& ruling : *rulings) keys.push_back(KeyOf(ruling.cell));
  for (const Policy::Entry& entry : policy.entries) {
    if (!entry.required.value_or(false) ||
        IsBesideThePoint(entry.where, head) ||
        std::ranges::any_of(keys, [&](const CaseKey& key) {
          return Picks(entry.where, {key, head.build, head.branch});
        })) {
      continue;
    }
    v1::CellComparison& cell = rulings->emplace_back().cell;
    cell.set_traced(true);
    cell.set_required_by(entry.where.ToString());
    for (const Matcher& matcher : entry.where.matchers) {
      if (!IsEquality(matcher)) continue;
      if (matcher.label == "model") cell.set_model(matcher.value);
      if (matcher.label == "method") cell.set_method(matcher.value);
      if (matcher.label == "backend") cell.set_backend(matcher.value);
      if (matcher.label == "device_type") cell.set_device_type(matcher.value);
    }
  }
}

// A method that runs other operators in some launches, as when its delegate
// fails to start, is still that method and no new case.
void MatchVariants(std::vector<Match>& matches) {
  const auto name_of = [](CaseKey key) {
    key.signature.clear();
    return key;
  };
  std::multimap<CaseKey, Match> matched;
  for (const Match& match : matches) {
    if (match.base != nullptr && match.head != nullptr &&
        !match.head->key.method.empty() && !match.head->key.signature.empty()) {
      matched.emplace(name_of(match.head->key), match);
    }
  }
  for (Match& match : matches) {
    if (match.base != nullptr || match.head->only_loads()) continue;
    const CaseKey name = name_of(match.head->key);
    if (matched.count(name) != 1) continue;
    const Match& other = matched.find(name)->second;
    const std::set its_launches(other.head->launches.begin(),
                                other.head->launches.end());
    if (std::ranges::none_of(match.head->launches, [&](const auto& launch) {
          return its_launches.contains(launch);
        })) {
      match.base = other.base;
    }
  }
}

// Tracing takes time, and more in a build with more operators. So where paired
// launches timed one method both ways, the untraced times are the ones judged.
void PreferUntraced(std::vector<Ruling>& rulings) {
  std::map<CaseKey, std::array<std::vector<Ruling*>, 2>> twins;
  for (Ruling& ruling : rulings) {
    const auto [base, head, guessed] = ruling.match;
    if (base == nullptr || head == nullptr || head->launches.empty() ||
        head->launches.back()->pair == 0 || head->Headline(base) != kLatency) {
      continue;
    }
    CaseKey key = KeyOf(ruling.cell);
    key.signature.clear();
    const bool traced = std::exchange(key.traced, false);
    twins[key][traced ? 1 : 0].push_back(&ruling);
  }
  for (const auto& [key, both] : twins) {
    const auto& [untraced, traced] = both;
    if (untraced.size() != 1 || traced.size() != 1) continue;
    traced[0]->cell.set_only_for_blame(true);
    traced[0]->untraced_twin = KeyOf(untraced[0]->cell);
  }
}

// Holm's procedure, over every case's primary metrics or over their guards. An
// alarm is one side of its test, so the two together stay within kAlpha.
void SetAlarmLevels(std::deque<Trial>& trials, bool primary) {
  std::vector<Trial::Test*> tests;
  std::vector<double> p_values;
  for (Trial& trial : trials) {
    for (Trial::Test* test : trial.Tests(primary)) {
      tests.push_back(test);
      p_values.push_back(test->evidence.PValue(test->margin));
    }
  }
  const std::vector<double> levels = HolmLevels(p_values, kAlpha);
  for (size_t i = 0; i < tests.size(); ++i) tests[i]->level = levels[i];
}

// How bad a case is among those of its verdict.
double Gravity(const v1::CellComparison& cell) {
  const v1::MetricComparison* metric =
      FindComparison(cell, cell.deciding_metric());
  if (cell.verdict() == v1::VERDICT_IMPROVED && metric != nullptr) {
    return -Worsening(*metric);
  }
  if (!Blocks(cell) || cell.verdict() == v1::VERDICT_NO_DATA) return 0;
  return metric == nullptr ? 1.0 * cell.head().failed_count() /
                                 std::max(cell.head().attempt_count(), 1U)
                           : Worsening(*metric);
}

void SortWorstFirst(std::vector<Ruling>* rulings) {
  std::multimap<std::tuple<bool, int, double, CaseKey>, Ruling> sorted;
  for (Ruling& ruling : *rulings) {
    const v1::CellComparison& cell = ruling.cell;
    auto place = std::tuple(
        !Blocks(cell) && (cell.only_for_blame() || !Passes(cell.verdict())),
        RankOf(cell.verdict()), -Gravity(cell), KeyOf(cell));
    sorted.emplace(std::move(place), std::move(ruling));
  }
  rulings->clear();
  for (auto& [place, ruling] : sorted) rulings->push_back(std::move(ruling));
}

std::string MatchersOn(const Selector& selector, absl::string_view label) {
  Selector own = selector;
  std::erase_if(own.matchers,
                [label](const Matcher& one) { return one.label != label; });
  return own.ToString();
}

// The labels that both selectors set, and set differently.
VariedLabels LabelsVaried(const Selector& base, const Selector& head) {
  VariedLabels varied;
  for (const Matcher& matcher : base.matchers) {
    const std::string other = MatchersOn(head, matcher.label);
    if (!other.empty() && other != MatchersOn(base, matcher.label)) {
      varied.insert(matcher.label);
    }
  }
  return varied;
}

}  // namespace

Judgement Judge(const Side& base, const Side& head, const Policy& policy) {
  const VariedLabels varied = LabelsVaried(base.selector, head.selector);
  Judgement judgement;
  std::vector<Ruling>& rulings = judgement.rulings;
  std::vector<Match> matches = MatchCases(CasesOf(base), CasesOf(head), varied);
  MatchVariants(matches);
  for (const Match& match : matches) {
    SetKey(KeyOfMatch(match), &rulings.emplace_back(Ruling{match}).cell);
  }
  CountFailures(base, head, varied, &rulings);
  AddRequired(policy, head, &rulings);
  PreferUntraced(rulings);

  std::deque<Trial> trials;
  for (Ruling& ruling : rulings) {
    trials.emplace_back(policy, head, varied, &ruling);
  }
  for (const bool primary : {true, false}) SetAlarmLevels(trials, primary);
  for (size_t i = 0; i < rulings.size(); ++i) {
    trials[i].Conclude(JudgeFailures(rulings[i].cell, rulings.size()));
  }
  SortWorstFirst(&rulings);

  // A build does not pass on its loads alone.
  const bool inferences_compared =
      std::ranges::any_of(rulings, [](const Ruling& ruling) {
        return Passes(ruling.cell.verdict()) &&
               !ruling.match.head->only_loads();
      });
  if (!rulings.empty() && (inferences_compared || Blocks(rulings[0].cell))) {
    judgement.verdict = rulings[0].cell.verdict();
  }
  return judgement;
}

bool IsWorse(v1::Verdict verdict) {
  return verdict == v1::VERDICT_BROKEN || verdict == v1::VERDICT_REGRESSED;
}

bool Passes(v1::Verdict verdict) {
  return verdict == v1::VERDICT_IMPROVED || verdict == v1::VERDICT_NO_WORSE ||
         verdict == v1::VERDICT_UNCHANGED;
}

bool Blocks(const v1::CellComparison& cell) {
  if (cell.verdict() != v1::VERDICT_NO_DATA) return !Passes(cell.verdict());
  // A new case whose clock never advanced has not been measured.
  const bool measured = std::ranges::any_of(
      cell.metrics(), [](const auto& metric) { return metric.has_head(); });
  return !cell.optional_case() && !(cell.new_case() && measured);
}

double Worsening(const v1::MetricComparison& metric) {
  return metric.higher_is_better() ? -metric.change() : metric.change();
}

v1::Change ChangeOf(const v1::MetricComparison& metric) {
  v1::Change change;
  change.set_verdict(metric.verdict());
  change.set_base(metric.base());
  change.set_head(metric.head());
  change.set_change(metric.change());
  if (metric.has_low()) change.set_low(metric.low());
  if (metric.has_high()) change.set_high(metric.high());
  return change;
}

const v1::MetricComparison* FindComparison(const v1::CellComparison& cell,
                                           absl::string_view metric) {
  for (const v1::MetricComparison& one : cell.metrics()) {
    if (one.name() == metric) return &one;
  }
  return nullptr;
}

}  // namespace fleetprof
