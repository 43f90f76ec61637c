#ifndef FLEETPROF_BASE_RETRY_H_
#define FLEETPROF_BASE_RETRY_H_

#include <optional>

#include "absl/status/status.h"
#include "absl/time/time.h"

// Failures that say when to try again.
namespace fleetprof {

// The gRPC trailer that carries the delay, in milliseconds.
inline constexpr char kRetryDelayTrailer[] = "grpc-retry-pushback-ms";

absl::Status WithRetryDelay(absl::Status status, absl::Duration delay);
std::optional<absl::Duration> RetryDelay(const absl::Status& status);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_RETRY_H_
