#ifndef FLEETPROF_ANALYSIS_REPORT_REPORT_H_
#define FLEETPROF_ANALYSIS_REPORT_REPORT_H_

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/report.pb.h"

namespace fleetprof {

// One run's groups and statistics, over every sample.
v1::RunReport BuildReport(const LoadedRun& loaded);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REPORT_REPORT_H_
