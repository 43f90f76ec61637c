#ifndef FLEETPROF_BASE_PERCENT_H_
#define FLEETPROF_BASE_PERCENT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

// "3%", "2,5 %" or "0.03", as a fraction from 0 up to, but not including, 1.
absl::StatusOr<double> ParsePercent(absl::string_view text);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_PERCENT_H_
