#ifndef FLEETPROF_ANALYSIS_LAUNCHES_COLLECTOR_H_
#define FLEETPROF_ANALYSIS_LAUNCHES_COLLECTOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "analysis/launches/launches.h"
#include "analysis/run_view.h"
#include "analysis/selector.h"

namespace fleetprof {

struct LaunchOptions {
  bool operators = false;  // Whether samples get operator times.
  // Blocks of methods that it does not match are passed over.
  Selector selector;
  // If set, attached programs name methods and operators.
  ArtifactReader artifacts;
};

// Turns runs into samples. Runs with the same launch id, device and build are
// one launch; a run with no launch id is a launch of its own. Warm-up, failed
// blocks and blocks that logged intermediate tensors are left out.
//
// It keeps one number for each inference and a bounded number for each launch
// and operator. Medians are exact, but for the operators of a launch with
// several runs: those are the weighted median of the runs' medians.
class LaunchCollector {
 public:
  explicit LaunchCollector(LaunchOptions options);
  ~LaunchCollector();

  void Add(const RunView& view);

  // Takes a run's stored medians in place of its durations, for use with
  // RunStore::List, which is much faster than a scan. There are no operators,
  // and a launch with several runs gets the weighted median of their medians.
  void AddSummary(const v1::Run& run);

  LaunchSet Finish() &&;

 private:
  class State;
  std::unique_ptr<State> state_;
};

absl::StatusOr<LaunchSet> CollectLaunches(const RunSource& runs,
                                          LaunchOptions options = {});

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_LAUNCHES_COLLECTOR_H_
