#include "analysis/history/steps.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "analysis/judge/evidence.h"

namespace fleetprof {
namespace {

// Ranks windows without noise by the size of their change.
constexpr double kLeastError = 1e-9;

class StepFinder {
 public:
  StepFinder(const std::vector<StepPoint>& points, const StepOptions& options)
      : points_(points),
        options_(options),
        borders_({0, points.size()}),
        clarity_(points.size()) {
    const size_t boundaries =
        std::max(options.series_length, points.size()) - 1;
    const size_t windows =
        std::bit_width(std::bit_ceil(std::min(boundaries, kStepWindow)));
    alpha_ = kAlpha / static_cast<double>(boundaries * windows);
  }

  std::map<size_t, v1::Change> Find() {
    Rate(1, points_.size());
    while (!candidates_.empty()) {
      const size_t at = candidates_.rbegin()->second;
      borders_.insert(at);
      Rate(at - std::min(at - 1, kStepWindow),
           std::min(at + kStepWindow, points_.size()));
    }
    // A step may have rested on points that a later one took from its window.
    for (size_t at = 1; at < points_.size(); ++at) {
      if (borders_.contains(at) && !Clearest(at)) borders_.erase(at);
    }
    std::map<size_t, v1::Change> steps;
    for (size_t at = 1; at < points_.size(); ++at) {
      if (!borders_.contains(at)) continue;
      if (const auto step = Clearest(at)) steps[at] = Describe(*step, at);
    }
    return steps;
  }

 private:
  static double Clarity(const Difference& difference) {
    return std::abs(difference.estimate()) /
           std::max(difference.standard_error, kLeastError);
  }

  void Rate(size_t begin, size_t end) {
    for (size_t at = begin; at < end; ++at) {
      candidates_.erase({clarity_[at], at});
      if (borders_.contains(at)) continue;
      if (const auto step = Clearest(at)) {
        clarity_[at] = Clarity(*step);
        candidates_.emplace(clarity_[at], at);
      }
    }
  }

  // The window at `at` that shows a step best, if any shows one.
  std::optional<Difference> Clearest(size_t at) {
    const size_t before = at - *std::prev(borders_.lower_bound(at));
    const size_t after = *borders_.upper_bound(at) - at;
    if (points_[at].rule.ignored) return std::nullopt;
    std::optional<Difference> best;
    size_t taken = 0;
    for (size_t width = 1;
         width <= kStepWindow && taken < std::max(before, after); width *= 2) {
      for (; taken < width; ++taken) {
        if (taken < before) Take(at - 1 - taken, &DeviceSamples::base);
        if (taken < after) Take(at + taken, &DeviceSamples::head);
      }
      if (IsWithinMargin(points_[at].rule)) continue;
      const Difference difference = EstimateDifference(window_);
      if (IsStep(VerdictOf(difference, at)) &&
          (!best || Clarity(difference) > Clarity(*best))) {
        best = difference;
      }
    }
    for (const uint32_t device : in_window_) slots_[device] = 0;
    in_window_.clear();
    window_.clear();
    return best;
  }

  void Take(size_t point, Moments DeviceSamples::* side) {
    for (const StepPoint::Device& sample : points_[point].devices) {
      if (sample.number >= slots_.size()) slots_.resize(sample.number + 1);
      size_t& slot = slots_[sample.number];
      if (slot == 0) {
        in_window_.push_back(sample.number);
        window_.emplace_back();
        slot = window_.size();
      }
      (window_[slot - 1].*side).Merge(sample.logs);
    }
  }

  // Whether the window's change is no step, be it paired or not. Most are none,
  // and this is far cheaper than their variances.
  bool IsWithinMargin(const Rule& rule) const {
    const Margin margin(rule.margin, rule.better);
    std::array<double, 3> sums = {};  // Of the base, the head, and pairs.
    std::array<double, 3> counts = {};
    for (const DeviceSamples& device : window_) {
      const double in_base = device.base.count() > 0 ? 1 : 0;
      const double in_head = device.head.count() > 0 ? 1 : 0;
      sums[0] += device.base.mean();
      sums[1] += device.head.mean();
      sums[2] += in_base * in_head * (device.head.mean() - device.base.mean());
      counts[0] += in_base;
      counts[1] += in_head;
      counts[2] += in_base * in_head;
    }
    const auto is_within = [&margin](double change) {
      return margin.sign * change > margin.low &&
             margin.sign * change < margin.high;
    };
    return is_within(sums[1] / counts[1] - sums[0] / counts[0]) &&
           (counts[2] == 0 || is_within(sums[2] / counts[2]));
  }

  Evidence Weigh(const Difference& difference, size_t at) const {
    return Evidence::Of(difference, {options_.tick},
                        options_.exact || points_[at].rule.exact);
  }

  v1::Verdict VerdictOf(const Difference& difference, size_t at) const {
    return Weigh(difference, at)
        .VerdictAt(
            Margin(points_[at].rule, std::exp(difference.base), options_.unit),
            alpha_);
  }

  static bool IsStep(v1::Verdict verdict) {
    return verdict == v1::VERDICT_REGRESSED || verdict == v1::VERDICT_IMPROVED;
  }

  v1::Change Describe(const Difference& difference, size_t at) const {
    return Weigh(difference, at).ToChange(VerdictOf(difference, at));
  }

  const std::vector<StepPoint>& points_;
  const StepOptions options_;
  double alpha_ = 0;
  std::set<size_t> borders_;  // The steps so far, and both ends.
  std::vector<double> clarity_;
  std::set<std::pair<double, size_t>> candidates_;
  std::vector<DeviceSamples> window_;
  std::vector<uint32_t> in_window_;  // The device of each of `window_`.
  std::vector<size_t> slots_;  // By device: its position there from 1, or 0.
};

}  // namespace

std::map<size_t, v1::Change> FindSteps(const std::vector<StepPoint>& points,
                                       const StepOptions& options) {
  if (points.size() < 2) return {};
  return StepFinder(points, options).Find();
}

}  // namespace fleetprof
