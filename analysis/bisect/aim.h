#ifndef FLEETPROF_ANALYSIS_BISECT_AIM_H_
#define FLEETPROF_ANALYSIS_BISECT_AIM_H_

#include <optional>
#include <string>

#include "analysis/bisect/search.h"
#include "analysis/compare/stopping.h"
#include "analysis/measure/case.h"
#include "analysis/policy/policy.h"

namespace fleetprof::bisect {

// The case and metric that a search follows, and how experiments answer its
// questions about them.
class Aim {
 public:
  // It takes the worst case of the first answer that is worse.
  Aim() = default;
  // Empty labels stand for any.
  Aim(CaseKey key, std::string metric);

  const std::string& metric() const { return metric_; }

  void Adjust(Question question, double threshold, Policy* policy) const;
  // In place of WhatIsWanted.
  Want WantOf(Question question, const v1::CompareResponse& answer, int cell,
              uint32_t pairs) const;
  Finding Read(const v1::CompareResponse& answer);

  // The position of its case among the answer's cells.
  std::optional<int> CellIn(const v1::CompareResponse& answer) const;

 private:
  Finding FindingOf(const v1::CellComparison& cell) const;

  CaseKey key_;
  std::string metric_;  // Empty until it is chosen.
  bool higher_is_better_ = false;
};

}  // namespace fleetprof::bisect

#endif  // FLEETPROF_ANALYSIS_BISECT_AIM_H_
