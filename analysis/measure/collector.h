#ifndef FLEETPROF_ANALYSIS_MEASURE_COLLECTOR_H_
#define FLEETPROF_ANALYSIS_MEASURE_COLLECTOR_H_

#include <memory>

#include "analysis/measure/case.h"
#include "analysis/measure/measure.h"
#include "analysis/run_view.h"
#include "analysis/selector.h"

namespace fleetprof {

// Whether a run belongs to the launches that `selector` asks for. A crash or a
// launch's memory may name no method or backend, and then no matcher on
// those leaves it out.
bool SelectsLaunchOf(const Selector& selector, const v1::Run& run);

// A selector that matches at least all of those runs.
Selector WidenToLaunches(const Selector& selector);

// Gathers the runs of one build into launches and cases. Runs with the same
// launch id and device are one launch; a run with none is a launch of its own.
//
// It keeps one number for each inference and a bounded number for each launch
// and operator. Statistics are exact, but for the operators of a launch with
// several runs: those are the weighted median of the runs' medians.
class LaunchCollector {
 public:
  // Methods that `selector` does not match are passed over. With `artifacts`,
  // attached programs name the operators.
  explicit LaunchCollector(Selector selector = {},
                           ArtifactReader artifacts = nullptr);
  LaunchCollector(LaunchCollector&&) noexcept;
  ~LaunchCollector();

  // Runs come oldest first.
  void Add(const v1::Run& run, const RunSamples& samples);

  // Adds the operators' times of the run that Add was just given. With
  // `artifacts`, runs that have ids may come at any later time.
  void AddOperators(const RunView& view);

  LaunchSet Finish() &&;
  // The same from a copy, so that more runs can follow.
  LaunchSet SoFar() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_COLLECTOR_H_
