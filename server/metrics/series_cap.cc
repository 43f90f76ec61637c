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

SeriesCap::SeriesLabels SeriesLabelsOf(const Labels& run) {
  SeriesCap::SeriesLabels labels;
  for (const char* name : {"model", "device_type", "backend"}) {
    labels[name] = Label(run, name);
  }
  return labels;
}

}  // namespace fleetprof
