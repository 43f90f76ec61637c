#ifndef FLEETPROF_SERVER_METRICS_SERIES_CAP_H_
#define FLEETPROF_SERVER_METRICS_SERIES_CAP_H_

#include <cstddef>
#include <map>
#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "proto/values.h"

namespace fleetprof {

// The value of every label of the series that takes what is past the cap.
inline constexpr char kOverflowLabelValue[] = "__overflow__";

// Bounds the series of one metric, whose label values come from devices.
// Safe to call from any thread.
class SeriesCap {
 public:
  using SeriesLabels = std::map<std::string, std::string>;

  explicit SeriesCap(size_t max_series) : max_series_(max_series) {}

  // `labels` if they have a series or there is room for one, or else the same
  // names with kOverflowLabelValue.
  SeriesLabels Admit(SeriesLabels labels) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  const size_t max_series_;
  absl::Mutex mu_;
  std::set<SeriesLabels> admitted_ ABSL_GUARDED_BY(mu_);
};

// The labels that every series about runs has.
SeriesCap::SeriesLabels SeriesLabelsOf(const Labels& run);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_METRICS_SERIES_CAP_H_
