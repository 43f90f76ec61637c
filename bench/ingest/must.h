#ifndef FLEETPROF_BENCH_INGEST_MUST_H_
#define FLEETPROF_BENCH_INGEST_MUST_H_

#include <utility>

#include "absl/status/statusor.h"
#include "bench/support/child_cost.h"

namespace fleetprof::bench {

inline void Must(const absl::Status& status) {
  if (!status.ok()) Abandon(std::string(status.message()));
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_INGEST_MUST_H_
