#ifndef FLEETPROF_ANALYSIS_HISTORY_COHORT_KEY_H_
#define FLEETPROF_ANALYSIS_HISTORY_COHORT_KEY_H_

#include <compare>
#include <string>

#include "absl/strings/string_view.h"
#include "analysis/selector.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// A cohort is the runs of one build of one model on one branch and device type.
// No launch spans two, so each is summed up alone and can be kept.
struct CohortKey {
  static CohortKey Of(const v1::Run& run);
  static bool HasLabel(absl::string_view label);

  auto operator<=>(const CohortKey&) const = default;

  // Its value of a label, or null if that is not one of its four.
  const std::string* Find(absl::string_view label) const;
  // Whether the selector's matchers on those four take it.
  bool Passes(const Selector& selector) const;
  // Text that no other key gives.
  std::string ToString() const;

  std::string model;
  std::string branch;
  std::string build;  // Empty for runs with no `build` label.
  std::string device_type;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_COHORT_KEY_H_
