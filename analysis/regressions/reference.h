#ifndef FLEETPROF_ANALYSIS_REGRESSIONS_REFERENCE_H_
#define FLEETPROF_ANALYSIS_REGRESSIONS_REFERENCE_H_

#include <memory>
#include <string>
#include <vector>

#include "analysis/measure/case.h"
#include "fleetprof/v1/regressions.pb.h"

namespace fleetprof {

// The level that one metric of one case is held to: the launches of a few
// builds.
struct Reference {
  // One of the two that a record has kept.
  static Reference Of(const v1::Regression& record,
                      const v1::Regression::Reference& kept);
  v1::Regression::Reference ToKeep() const;

  // Adds a build's launches. `series` is one of `samples`.
  void Add(const std::string& build, const Case& samples, const Series& series);

  bool SharesADeviceWith(const Case& samples) const;

  // Whether chance explains their difference less than `level` of the time, or
  // there are too few launches to ask.
  bool DiffersFrom(const Reference& other, double level) const;
  // Gives `one` the metric, in launches of its own.
  void AddTo(const std::string& metric, Case* one) const;

  std::vector<std::string> builds;
  MetricKind kind;
  double tick = 0;
  std::vector<std::shared_ptr<const Launch>> launches;
  std::vector<double> values;  // One for each.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REGRESSIONS_REFERENCE_H_
