#include "server/metrics/series_cap.h"

namespace fleetprof {

SeriesCap::SeriesLabels SeriesCap::Admit(SeriesLabels labels) {
  const absl::MutexLock lock(&mu_);
  if (admitted_.contains(labels)) return labels;
  if (admitted_.size() < max_series_) {
    admitted_.insert(labels);
  } else {
    for (auto& [name, value] : labels) value = kOverflowLabelValue;
  }
  return labels;
}

}  // namespace fleetprof
