#include "analysis/measure/operator_medians.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "analysis/stats/weighted_median.h"

namespace fleetprof {
namespace {

// This many parts of one level become one of the next (Rousseeuw and Bassett's
// remedian), so a million runs need at most 75 parts.
constexpr size_t kPartsPerLevel = 15;
constexpr double kDidNotRun = std::numeric_limits<double>::quiet_NaN();

}  // namespace

void OperatorMedians::Add(std::vector<double> medians, double inferences) {
  parts_.push_back({.medians = std::move(medians), .weight = inferences});
  while (parts_.size() >= kPartsPerLevel &&
         parts_[parts_.size() - kPartsPerLevel].level == parts_.back().level) {
    MergeFrom(parts_.size() - kPartsPerLevel);
  }
}

std::vector<double> OperatorMedians::Finish(size_t count) && {
  if (parts_.size() != 1) MergeFrom(0);
  std::vector<double> medians = std::move(parts_.front().medians);
  medians.resize(count, kDidNotRun);
  return medians;
}

void OperatorMedians::MergeFrom(size_t first) {
  Part merged;
  size_t count = 0;
  for (size_t i = first; i < parts_.size(); ++i) {
    count = std::max(count, parts_[i].medians.size());
    merged.weight += parts_[i].weight;
    merged.level = parts_[i].level + 1;
  }
  merged.medians.reserve(count);
  std::vector<Weighted> values;
  for (size_t op = 0; op < count; ++op) {
    values.clear();
    for (size_t i = first; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      if (op < part.medians.size() && !std::isnan(part.medians[op])) {
        values.push_back({part.medians[op], part.weight});
      }
    }
    merged.medians.push_back(values.empty() ? kDidNotRun
                                            : WeightedMedian(values));
  }
  parts_.resize(first);
  parts_.push_back(std::move(merged));
}

}  // namespace fleetprof
