#ifndef FLEETPROF_ANALYSIS_MEASURE_SUMMARY_H_
#define FLEETPROF_ANALYSIS_MEASURE_SUMMARY_H_

#include "analysis/measure/measure.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// Sets `run->metrics`: each metric of each method, over all of the run.
void SummarizeMetrics(const RunSamples& samples, v1::Run* run);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_SUMMARY_H_
