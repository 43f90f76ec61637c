#include "analysis/judge/trial.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/judge/sittings.h"
#include "analysis/judge/wording.h"
#include "analysis/measure/readings.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr auto kPrimary = v1::MetricComparison::ROLE_PRIMARY;
constexpr auto kGuard = v1::MetricComparison::ROLE_GUARD;

constexpr double kFarBelow = 20;  // As a logarithm.

const Series* SeriesOf(const Case* side, absl::string_view metric) {
  return side == nullptr ? nullptr : side->Find(metric);
}

bool HasValues(const Case* side, absl::string_view metric) {
  const Series* series = SeriesOf(side, metric);
  return series != nullptr && series->has_values();
}

bool IsOfSteadyState(absl::string_view name) {
  const Metric* const known = FindMetric(name);
  return name == kLatency ||
         (known != nullptr && known->statistic_of == kLatency);
}

Difference LevelOf(const std::vector<DeviceSamples>& devices,
                   Moments DeviceSamples::* side) {
  std::vector<Moments> own;
  own.reserve(devices.size());
  for (const DeviceSamples& device : devices) own.push_back(device.*side);
  return EstimateLevel(own);
}

v1::Pairing PairingOf(Difference::Method method) {
  switch (method) {
    case Difference::Method::kWithinDevices:
      return v1::PAIRING_WITHIN_DEVICES;
    case Difference::Method::kAcrossDevices:
      return v1::PAIRING_ACROSS_DEVICES;
    case Difference::Method::kUnpaired:
      return v1::PAIRING_UNPAIRED;
    case Difference::Method::kPairs:
      return v1::PAIRING_LAUNCH_PAIRS;
    case Difference::Method::kNone:
      break;
  }
  return v1::PAIRING_UNSPECIFIED;
}

v1::Verdict Worse(v1::Verdict a, v1::Verdict b) {
  return RankOf(a) <= RankOf(b) ? a : b;
}

}  // namespace

int RankOf(v1::Verdict verdict) {
  constexpr std::array kOrder = {
      v1::VERDICT_BROKEN,   v1::VERDICT_REGRESSED, v1::VERDICT_INCONCLUSIVE,
      v1::VERDICT_NO_DATA,  v1::VERDICT_IMPROVED,  v1::VERDICT_NO_WORSE,
      v1::VERDICT_UNCHANGED};
  return static_cast<int>(std::ranges::find(kOrder, verdict) - kOrder.begin());
}

Trial::Trial(const Policy& policy, const Side& head, const VariedLabels& varied,
             Ruling* ruling)
    : ruling_(*ruling),
      cell_(ruling->cell),
      base_(ruling->match.base),
      head_(ruling->match.head),
      all_(base_, head_, varied.contains("device")) {
  const CaseKey key = KeyOf(cell_);
  const Subject subject = {key, head.build, head.branch};
  cell_.set_deterministic(policy.IsDeterministic(subject));
  cell_.set_new_case(base_ == nullptr && head_ != nullptr);
  // What only ever failed in the base is not missed in the head.
  cell_.set_optional_case(cell_.head().attempt_count() == 0 &&
                          (policy.IsOptional(subject) ||
                           (base_ == nullptr && cell_.required_by().empty() &&
                            !policy.IsRequired(subject))));
  if (head_ != nullptr) headline_ = head_->Headline(base_);
  if (head_ == nullptr && base_ != nullptr) headline_ = base_->Headline();

  if (std::optional<Lineup> paired = all_.InPairs()) {
    ruling_.lineup = *std::move(paired);
  } else {
    ruling_.lineup =
        cell_.deterministic() ? all_ : NearestInTime(all_, headline_);
  }
  cell_.set_pair_count(ruling_.lineup.pair_count());
  const auto weighed = [this](bool in_base) {
    return std::ranges::count(ruling_.lineup, in_base, &Lineup::Entry::in_base);
  };
  for (const auto& [side, in_base] :
       {std::pair(cell_.mutable_base(), true), {cell_.mutable_head(), false}}) {
    side->set_set_aside_count(side->launch_count() - weighed(in_base));
  }

  // With no primary metric the first inference is one, or else the user's own.
  const std::vector<absl::string_view> names = MetricNames(base_, head_);
  const bool has_usual = HasPrimary([](absl::string_view name) {
    return FindMetric(name) != nullptr && FindMetric(name)->primary;
  });
  const bool has_chosen = HasPrimary([&](absl::string_view name) {
    return policy.RuleFor(subject, name).primary;
  });
  const bool has_first = std::ranges::count(names, kFirstInference) > 0;
  for (const absl::string_view name : names) {
    const Series* const series = SeriesOf(head_, name);
    const MetricKind& kind =
        (series == nullptr ? SeriesOf(base_, name) : series)->kind;
    const bool promoted =
        !has_usual && (has_first ? name == kFirstInference
                                 : !has_chosen && FindMetric(name) == nullptr);
    Rule rule = policy.RuleFor(subject, name, promoted, kind.better);
    rule.ignored |= cell_.only_for_blame() && IsOfSteadyState(name);
    Weigh(name, kind, std::move(rule));
  }
}

bool Trial::HasPrimary(
    absl::FunctionRef<bool(absl::string_view)> is_primary) const {
  return std::ranges::any_of(
      MetricNames(head_, nullptr), [&](absl::string_view name) {
        return HasValues(head_, name) &&
               (base_ == nullptr || HasValues(base_, name)) && is_primary(name);
      });
}

void Trial::Weigh(absl::string_view metric, const MetricKind& kind, Rule rule) {
  Count& count =
      counts_.emplace_back(Count{.result = cell_.add_metrics(),
                                 .rule = std::move(rule),
                                 .in_base = HasValues(base_, metric),
                                 .in_head = HasValues(head_, metric)});
  v1::MetricComparison& result = *count.result;
  result.set_name(std::string(metric));
  SetKind({kind.unit, kind.unit_name, count.rule.better}, &result);
  result.set_margin(count.rule.margin);
  for (const Case* side : {base_, head_}) {
    const Series* const series = SeriesOf(side, metric);
    count.mixed |= series != nullptr && (series->mixed || series->kind != kind);
  }
  if (count.mixed) return;
  const Axis axis = ruling_.lineup.AxisOf(metric);
  const Lineup* lineup = &ruling_.lineup;
  std::vector<double> places = lineup->Places(metric, axis);
  Difference difference = lineup->Estimate(places);
  // A side may have measured it only in launches that were set aside.
  if (difference.samples == 0 && lineup->size() < all_.size()) {
    lineup = &all_;
    places = lineup->Places(metric, axis);
    difference = lineup->Estimate(places);
  }
  const auto level_of = [&](Moments DeviceSamples::* side) {
    Difference level = LevelOf(lineup->ByDevice(places), side);
    level.sequential = lineup->sequential();
    return level;
  };

  // Zeros on one side are times below a tick, if the other side has more.
  if (difference.samples > 0 &&
      (count.in_head || (count.in_base && axis.tick > 0))) {
    const Evidence evidence = Evidence::Of(
        difference, axis, cell_.deterministic() || count.rule.exact);
    const v1::Change figures = evidence.ToChange({});
    const Margin margin(count.rule, figures.base(), kind.unit, axis);
    count.change = {evidence, margin};
    result.set_base(figures.base());
    result.set_head(figures.head());
    if (figures.base() != 0 || figures.head() == 0) {
      result.set_change(figures.change());
      if (figures.has_low()) result.set_low(figures.low());
      if (figures.has_high()) result.set_high(figures.high());
    }
    const double allowed = std::abs(axis.ChangeAt(margin.sign * margin.limit));
    result.set_margin(std::round(allowed * 1e9) / 1e9);
  } else if (count.in_head) {
    result.set_head(axis.ValueAt(level_of(&DeviceSamples::head).head));
  } else if (count.in_base) {
    result.set_base(axis.ValueAt(level_of(&DeviceSamples::base).head));
  }
  if (!count.rule.budget || !count.in_head) return;
  const Difference level = level_of(&DeviceSamples::head);
  if (level.samples > 0) WeighBudget(count, kind, axis, level);
}

void Trial::WeighBudget(Count& count, const MetricKind& kind, const Axis& axis,
                        Difference level) const {
  const Budget& budget = *count.rule.budget;
  count.budget_misfits =
      budget.unit == v1::UNIT_UNSPECIFIED
          ? kind.unit == v1::UNIT_NANOSECONDS
          : budget.unit != kind.unit || budget.unit_name != kind.unit_name;
  if (count.budget_misfits) return;
  count.result->set_budget(budget.value);
  // Every value that has a logarithm is far above a budget that has none.
  level.base = axis.logarithmic() && budget.value <= 0
                   ? level.head - kFarBelow
                   : axis.Place(budget.value);
  Margin margin(0, count.rule.better);
  margin.low = -INFINITY;
  count.budget = {
      Evidence::Of(level, axis, cell_.deterministic() || count.rule.exact),
      margin};
}

std::vector<Trial::Test*> Trial::Tests(bool primary) {
  std::vector<Test*> tests;
  for (Count& count : counts_) {
    if (count.rule.ignored || count.rule.primary != primary) continue;
    for (std::optional<Test>* test : {&count.change, &count.budget}) {
      if (*test && (*test)->evidence.sufficient() && !(*test)->evidence.exact) {
        tests.push_back(&**test);
      }
    }
  }
  return tests;
}

void Trial::Decide(Count& count, bool alone) {
  v1::MetricComparison& result = *count.result;
  const Rule& rule = count.rule;
  if (rule.ignored) return;
  result.set_role(rule.primary ? kPrimary : kGuard);
  if (rule.accepted > 0) result.set_accepted(rule.reason);
  result.set_verdict(count.change ? count.change->verdict()
                                  : v1::VERDICT_NO_DATA);
  // What the base measured, and is primary or has a budget, the head must too.
  result.set_blocks(count.mixed || (!count.change && count.in_base &&
                                    (rule.primary || rule.budget)));
  v1::Verdict blocking = v1::VERDICT_NO_DATA;
  for (const std::optional<Test>* test : {&count.change, &count.budget}) {
    if (!*test || Passes((*test)->verdict()) ||
        !(rule.primary || (*test)->past() ||
          (alone && !(*test)->evidence.sufficient()))) {
      continue;
    }
    blocking = Worse(blocking, (*test)->verdict());
    result.set_blocks(true);
    result.set_launches_needed(std::max(
        result.launches_needed(),
        (*test)->evidence.LaunchesNeeded((*test)->margin, (*test)->level)));
  }
  if (blocking != v1::VERDICT_INCONCLUSIVE) result.clear_launches_needed();
  if (count.budget_misfits) {
    blocking = Worse(blocking, v1::VERDICT_INCONCLUSIVE);
    result.set_blocks(true);
  }
  if (result.blocks()) result.set_verdict(blocking);
}

// The worst that blocks, a primary one before a guard; or else the primary one
// that has most to say.
const Trial::Count* Trial::Deciding() const {
  const auto rank = [](const Count& count) {
    const v1::MetricComparison& result = *count.result;
    return std::tuple(!result.blocks(), !result.blocks() && !count.change,
                      result.blocks() ? RankOf(result.verdict()) : 0,
                      result.role() != kPrimary, result.role() != kGuard,
                      RankOf(result.verdict()), -Worsening(result));
  };
  const auto worst = std::ranges::min_element(counts_, {}, rank);
  return worst == counts_.end() ? nullptr : &*worst;
}

v1::Verdict Trial::VerdictOfMetrics() const {
  const Count* const deciding = Deciding();
  if (deciding == nullptr) return v1::VERDICT_NO_DATA;
  if (deciding->result->blocks()) return deciding->result->verdict();
  if (!deciding->change) return v1::VERDICT_NO_DATA;
  if (deciding->result->role() == kPrimary) {
    const bool excused = std::ranges::any_of(counts_, [](const Count& count) {
      return count.rule.accepted > 0 && count.change &&
             count.change->evidence.Worsening(count.change->margin) >
                 count.change->margin.high;
    });
    return Worse(deciding->result->verdict(),
                 excused ? v1::VERDICT_NO_WORSE : v1::VERDICT_UNCHANGED);
  }
  // Guards alone pass a case only if no primary metric was there to be had.
  const bool primary_unmeasured = std::ranges::any_of(
      counts_,
      [](const Count& count) { return count.result->role() == kPrimary; });
  return primary_unmeasured ? v1::VERDICT_NO_DATA : v1::VERDICT_NO_WORSE;
}

std::string Trial::FindingOf(const Count& count) const {
  const v1::MetricComparison& result = *count.result;
  if (count.mixed) {
    return "has " + result.name() + " in unlike units or directions";
  }
  if (count.budget_misfits && result.verdict() != v1::VERDICT_REGRESSED) {
    return absl::StrCat("measures ", result.name(), " in ",
                        UnitName(result.unit(), result.unit_name()),
                        ", which does not fit its budget in ",
                        count.rule.budget->origin);
  }
  const bool by_change =
      count.change && (!result.blocks() || !count.budget ||
                       count.change->verdict() == result.verdict());
  if (!by_change && count.budget && result.blocks()) {
    return DescribeBudget(result, count.budget->evidence.ToChange({}).head(),
                          cell_.pairing());
  }
  if (cell_.verdict() == v1::VERDICT_NO_DATA) return DescribeAbsence(cell_);
  return DescribeChange(result, cell_.pairing());
}

// The fields that sum up a case's speed.
void Trial::FillHeadline() {
  cell_.set_phase(PhaseOf(headline_));
  for (const Count& count : counts_) {
    if (!count.change) continue;
    const std::string& name = count.result->name();
    const v1::Change change = ChangeOf(*count.result);
    if (name == headline_) {
      cell_.set_unit(count.result->unit());
      cell_.set_pairing(PairingOf(count.change->evidence.difference.method));
      if (!IsDuration(name)) continue;
      *cell_.mutable_latency() = change;
      if (name != kLatency) *cell_.mutable_p90() = change;
    } else if (name == kLatencyP90) {
      *cell_.mutable_p90() = change;
    } else if (name == kFirstInference) {
      *cell_.mutable_first_inference() = change;
    } else if (name == kLoad) {
      *cell_.mutable_load() = change;
    }
  }
}

void Trial::Conclude(v1::Verdict failures) {
  const bool guards_alone =
      head_ != nullptr && !head_->only_loads() && !cell_.only_for_blame() &&
      std::ranges::none_of(counts_, [](const Count& count) {
        return count.rule.primary && !count.rule.ignored;
      });
  for (Count& count : counts_) Decide(count, guards_alone);
  FillHeadline();
  const v1::Verdict of_metrics = VerdictOfMetrics();
  cell_.set_verdict(Worse(failures, of_metrics));
  const Count* const deciding = Deciding();
  if (cell_.verdict() == failures) {
    cell_.set_finding(DescribeFailures(cell_));
  } else if (deciding == nullptr) {
    cell_.set_finding(DescribeAbsence(cell_));
  } else if (cell_.only_for_blame() && Passes(of_metrics)) {
    cell_.set_finding("has its latency judged on the untraced inferences");
  } else {
    if (deciding->result->blocks() || Passes(of_metrics)) {
      cell_.set_deciding_metric(deciding->result->name());
    }
    cell_.set_finding(FindingOf(*deciding));
  }
  if (cell_.verdict() != v1::VERDICT_INCONCLUSIVE) return;
  for (const Count& count : counts_) {
    cell_.set_launches_needed(
        std::max(cell_.launches_needed(), count.result->launches_needed()));
  }
}

}  // namespace fleetprof
