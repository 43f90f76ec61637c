#ifndef FLEETPROF_BENCH_SUPPORT_MUST_H_
#define FLEETPROF_BENCH_SUPPORT_MUST_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace fleetprof::bench {

// Says why, and ends the benchmark with status 2.
[[noreturn]] void Abandon(const std::string& why);

inline void Must(const absl::Status& status) {
  if (!status.ok()) Abandon(std::string(status.message()));
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_SUPPORT_MUST_H_
