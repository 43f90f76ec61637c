#ifndef FLEETPROF_BASE_QUANTITIES_H_
#define FLEETPROF_BASE_QUANTITIES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

// Quantities as people type them.
namespace fleetprof {

// "90s", "1h30m", "7d", "2w".
absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text);
// RFC 3339, a date with or without a time of day (UTC), seconds since 1970,
// or a duration, which means that long before `now`.
absl::StatusOr<absl::Time> ParseTime(absl::string_view text, absl::Time now);
// "1048576", "512MB", "1.5 GiB".
absl::StatusOr<uint64_t> ParseSize(absl::string_view text);

// "3%", "2,5 %" or "0.03", as a fraction from 0 up to, but not including, 1.
absl::StatusOr<double> ParsePercent(absl::string_view text);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_QUANTITIES_H_
