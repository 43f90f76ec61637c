#ifndef FLEETPROF_BENCH_SUPPORT_RESULT_H_
#define FLEETPROF_BENCH_SUPPORT_RESULT_H_

#include <optional>
#include <string>

namespace fleetprof::bench {

enum class Goal { kAtLeast, kAtMost };

// One figure beside a baseline from the same run.
struct Result {
  std::string name;
  double ours = 0;
  std::string unit;
  // With no baseline, `target` bounds `ours` itself and not the ratio.
  std::string baseline_name;
  double baseline = 0;
  Goal goal = Goal::kAtLeast;
  // For ours / baseline. A figure that is only there to be seen has none.
  std::optional<double> target;
};

// Prints one line of JSON, which scripts/bench turns into a row of its table.
void Report(const Result& result);

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_SUPPORT_RESULT_H_
