#ifndef FLEETPROF_BENCH_SUPPORT_CHILD_COST_H_
#define FLEETPROF_BENCH_SUPPORT_CHILD_COST_H_

#include <functional>
#include <limits>

namespace fleetprof::bench {

// The least time and the most memory of some runs.
struct ChildCost {
  // Runs `work` in a process of its own.
  void Measure(const std::function<void()>& work);

  double cpu_seconds = std::numeric_limits<double>::infinity();
  double peak_bytes = 0;
};

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_SUPPORT_CHILD_COST_H_
