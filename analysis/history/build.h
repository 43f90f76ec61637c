#ifndef FLEETPROF_ANALYSIS_HISTORY_BUILD_H_
#define FLEETPROF_ANALYSIS_HISTORY_BUILD_H_

#include <optional>
#include <string>

#include "absl/time/time.h"

namespace fleetprof {

struct Build {
  std::string branch;
  std::string name;
  std::optional<absl::Time> build_time;
  absl::Time first_receipt;
  bool recorded = false;  // Its commit was given for this name and branch.
  std::string commit;     // Empty if unknown.
  // For one with no branch: that of its namesake that was recorded.
  std::string recorded_branch;
  // If its commit is known: a time that is later than its ancestors'.
  std::optional<absl::Time> commit_order;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_BUILD_H_
