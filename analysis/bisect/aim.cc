#include "analysis/bisect/aim.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/judge/judge.h"

namespace fleetprof::bisect {
namespace {

// A commit that is this near the threshold goes by its estimate.
constexpr uint32_t kMostPairsForAStep = 16;

// From a change as a fraction.
double Distance(double change, bool higher_is_better) {
  const double distance = std::log1p(std::max(change, -0.99));
  return higher_is_better ? -distance : distance;
}

}  // namespace

Aim::Aim(CaseKey key, std::string metric)
    : key_(std::move(key)), metric_(std::move(metric)) {}

void Aim::Adjust(Question question, double threshold, Policy* policy) const {
  if (question != Question::kIsItPast || metric_ == kFailures) return;
  policy->margin.reset();
  policy->acceptances.clear();
  Policy::Setting& setting = policy->entries.emplace_back().metrics[metric_];
  setting.primary = true;
  setting.margin =
      std::abs(std::expm1(higher_is_better_ ? -threshold : threshold));
}

std::optional<int> Aim::CellIn(const v1::CompareResponse& answer) const {
  const auto fits = [](const std::string& own, const std::string& other) {
    return own.empty() || other.empty() || own == other;
  };
  // They come worst first, so of several that fit the worst is taken.
  for (int i = 0; i < answer.cells_size(); ++i) {
    const v1::CellComparison& cell = answer.cells(i);
    if (fits(key_.model, cell.model()) && fits(key_.method, cell.method()) &&
        fits(key_.backend, cell.backend()) &&
        fits(key_.device_type, cell.device_type()) && !cell.only_for_blame() &&
        (metric_.empty() || metric_ == kFailures ||
         cell.verdict() == v1::VERDICT_BROKEN ||
         FindComparison(cell, metric_) != nullptr)) {
      return i;
    }
  }
  return std::nullopt;
}

Finding Aim::FindingOf(const v1::CellComparison& cell) const {
  const bool broken = cell.verdict() == v1::VERDICT_BROKEN;
  if (metric_ == kFailures) {
    if (broken) return {Finding::kWorse, INFINITY};
    return {cell.head().failed_count() == 0 &&
                    cell.head().attempt_count() >= kMinSequentialSamples
                ? Finding::kNoWorse
                : Finding::kUnsure};
  }
  const v1::MetricComparison* const metric = FindComparison(cell, metric_);
  if (broken || metric == nullptr || !metric->has_head()) {
    return {Finding::kCannotRun};
  }
  const bool up = metric->higher_is_better();
  return {IsWorse(metric->verdict())  ? Finding::kWorse
          : Passes(metric->verdict()) ? Finding::kNoWorse
                                      : Finding::kUnsure,
          // A change from 0 has no size; any at all is then past half of it.
          metric->has_change() ? Distance(metric->change(), up) : 1,
          Distance(up ? -metric->margin() : metric->margin(), up)};
}

Want Aim::WantOf(Question question, const v1::CompareResponse& answer, int cell,
                 uint32_t pairs) const {
  const Want usual = WhatIsWanted(answer, cell, pairs);
  if (metric_.empty())
    return IsWorse(answer.verdict()) ? Want::kNothing : usual;
  if (CellIn(answer).value_or(cell) != cell) return Want::kNothing;
  const Finding::Kind kind = FindingOf(answer.cells(cell)).kind;
  if (kind == Finding::kUnsure) {
    return question != Question::kIsItPast || pairs < kMostPairsForAStep
               ? Want::kVerdict
               : Want::kNothing;
  }
  if (kind == Finding::kCannotRun) return usual;
  return question == Question::kConfirm && usual == Want::kOperator
             ? usual
             : Want::kNothing;
}

Finding Aim::Read(const v1::CompareResponse& answer) {
  if (metric_.empty()) {
    if (!IsWorse(answer.verdict())) {
      return {Passes(answer.verdict()) ? Finding::kNoWorse : Finding::kUnsure};
    }
    const v1::CellComparison& worst = answer.cells(0);
    key_ = KeyOf(worst);
    metric_ = worst.verdict() == v1::VERDICT_BROKEN ? std::string(kFailures)
                                                    : worst.deciding_metric();
  }
  const std::optional<int> at = CellIn(answer);
  if (!at) return {Finding::kCannotRun};
  const v1::CellComparison& cell = answer.cells(*at);
  if (const auto* metric = FindComparison(cell, metric_)) {
    higher_is_better_ = metric->higher_is_better();
  }
  return FindingOf(cell);
}

}  // namespace fleetprof::bisect
