#ifndef FLEETPROF_BENCH_SIMULATOR_TRIALS_H_
#define FLEETPROF_BENCH_SIMULATOR_TRIALS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "bench/simulator/model.h"

// Comparisons whose right answer is known, counted over many trials.
namespace fleetprof::simulator {

// How the head differs from the base.
enum class Truth {
  kIdentical,
  kOneSlower,   // One operator, picked anew in each trial.
  kManySlower,  // One operator in five.
  kHotDevice,   // One device runs the head 30% slower throughout.
  kAllHot,      // Every device does.
  kMostFaster,  // Two operators in three are faster.
};

struct TrialSpec {
  Truth truth = Truth::kIdentical;
  int trials = 1000;
  int devices = 5;
  int launches = 5;  // On each device and side.
  double slower_by = 0.1;
  double faster_by = 0.2;
  bool interleaved = true;  // Or else the whole base runs first.
  bool paired = false;      // As by an experiment.
  Noise noise;
  uint64_t seed = 1;
};

// Fractions of the trials.
struct TrialRates {
  double any_finding = 0;   // The verdict or an operator regressed or improved.
  double any_operator = 0;  // An operator regressed or improved.
  double operator_regressed = 0;  // An operator regressed.
  double named_first = 0;  // The slowed operator regressed and leads the list.
  double covered = 0;      // The cell's interval held a change of zero.
};

absl::StatusOr<TrialRates> RunTrials(const Model& model, const TrialSpec& spec);

// Compares random halves of real launches of one build. Unless `instruction` is
// -1, its time in the head is first multiplied by `factor`.
absl::StatusOr<TrialRates> CompareRandomHalves(
    const std::vector<LoadedRun>& runs, int trials, int32_t instruction = -1,
    double factor = 1);

}  // namespace fleetprof::simulator

#endif  // FLEETPROF_BENCH_SIMULATOR_TRIALS_H_
