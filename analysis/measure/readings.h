#ifndef FLEETPROF_ANALYSIS_MEASURE_READINGS_H_
#define FLEETPROF_ANALYSIS_MEASURE_READINGS_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "analysis/measure/measure.h"
#include "schema/metrics/table.h"
#include "schema/report.h"

// From readings of a quantity to values of metrics.
namespace fleetprof {

MetricKind KindOf(const RunSamples::Readings& readings);

// For a message that has these three fields.
template <typename Message>
void SetKind(const MetricKind& kind, Message* message) {
  message->set_unit(kind.unit);
  message->set_unit_name(kind.unit_name);
  message->set_higher_is_better(kind.better == Better::kHigher);
}

// The metrics that are statistics of a quantity. An aggregate, like a quantity
// of the user's own, gives only the one of its name. They refer to `quantity`.
std::vector<Metric> MetricsOf(absl::string_view quantity, bool aggregate);

// `sorted` must not be empty.
double StatisticOf(absl::Span<const double> sorted, const Metric& metric);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_READINGS_H_
