#include "base/retry.h"

#include <string>

#include "absl/strings/cord.h"

namespace fleetprof {
namespace {

constexpr char kRetryDelayPayload[] = "fleetprof/retry-delay";

}  // namespace

absl::Status WithRetryDelay(absl::Status status, absl::Duration delay) {
  // Clang and GCC give Cord's constructor from a temporary different symbols.
  const std::string text = absl::FormatDuration(delay);
  status.SetPayload(kRetryDelayPayload, absl::Cord(text));
  return status;
}

std::optional<absl::Duration> RetryDelay(const absl::Status& status) {
  const auto payload = status.GetPayload(kRetryDelayPayload);
  absl::Duration delay;
  if (!payload || !absl::ParseDuration(std::string(*payload), &delay)) {
    return std::nullopt;
  }
  return delay;
}

}  // namespace fleetprof
