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
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_BUILD_H_
