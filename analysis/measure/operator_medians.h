#ifndef FLEETPROF_ANALYSIS_MEASURE_OPERATOR_MEDIANS_H_
#define FLEETPROF_ANALYSIS_MEASURE_OPERATOR_MEDIANS_H_

#include <cstddef>
#include <vector>

namespace fleetprof {

// Each operator's median over a launch that arrives run by run, in memory that
// does not grow with the number of runs.
class OperatorMedians {
 public:
  // Adds one run's medians over `inferences` inferences. NaN, or a list that
  // ends early, means that the operator did not run.
  void Add(std::vector<double> medians, double inferences);

  // The weighted median of all that was added, for `count` operators.
  std::vector<double> Finish(size_t count) &&;

 private:
  struct Part {
    std::vector<double> medians;
    double weight = 0;
    int level = 0;  // How often it was merged.
  };

  // Replaces the parts from `first` on with one.
  void MergeFrom(size_t first);

  std::vector<Part> parts_;  // Levels never rise towards the back.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_OPERATOR_MEDIANS_H_
