#ifndef FLEETPROF_SCHEMA_METRICS_REPORTED_H_
#define FLEETPROF_SCHEMA_METRICS_REPORTED_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/report.h"
#include "schema/trace.h"

// Metrics as programs and tools give them, checked and in fleetprof's units.
//
//   Report report = {.method = "tg128"};
//   ASSIGN_OR_RETURN(report.metrics.emplace_back(),
//                    MakeMetric("decode_rate", {24.1, 24.3}, "tokens/s"));
//   builder.trace().reports.push_back(std::move(report));
namespace fleetprof {

inline constexpr size_t kMaxMetricNames = 256;  // In one run.
inline constexpr size_t kMaxMetricNameBytes = 64;
inline constexpr size_t kMaxReports = 100'000;  // In one run.

// A unit as people spell it: "ms", "MiB", "mJ", "tokens/s", or one of their
// own.
struct SpelledUnit {
  static SpelledUnit Parse(absl::string_view text);

  v1::Unit unit = v1::UNIT_UNKNOWN;
  std::string name;   // As MetricKind::unit_name.
  double factor = 1;  // From the spelled unit to `unit`.
};

// `values` are in `unit`. A metric of the table has its own direction, whatever
// `better` says. INVALID_ARGUMENT for a name that is not letters, digits and
// "_.-", a unit that does not fit, or a value that cannot be.
absl::StatusOr<ReportedMetric> MakeMetric(absl::string_view name,
                                          std::vector<double> values,
                                          absl::string_view unit,
                                          Better better = Better::kLower);

// The same for what the API and FLEETPROF_METRIC lines give.
absl::StatusOr<ReportedMetric> MakeMetric(const v1::MetricValues& given);

// A tool's own name for something, as one that MakeMetric takes and that is not
// in the table: "Frame Time (p50)" gives "Frame_Time_p50".
std::string OwnMetricName(absl::string_view text);

// Adds the context's metrics to a decoded run, makes the reports' text valid
// and short, and refuses a run that is past a limit.
absl::Status CompleteReports(const v1::Context& context, Trace* trace);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_METRICS_REPORTED_H_
