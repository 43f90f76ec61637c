#ifndef FLEETPROF_ANALYSIS_COMPARE_NOISE_H_
#define FLEETPROF_ANALYSIS_COMPARE_NOISE_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "analysis/alive.h"
#include "analysis/judge/judge.h"
#include "analysis/measure/case.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// Splits each case's launches at random, always with the same seed, and
// compares the halves. Of `builds`, a case takes the one with most launches.
absl::StatusOr<v1::MeasureNoiseResponse> MeasureNoise(
    const std::map<std::string, LaunchSet>& builds, double margin,
    const AliveCheck& alive = absl::OkStatus);

// What pairs of one build against itself say of the device.
v1::MeasureNoiseResponse MeasurePairNoise(const Judgement& judgement,
                                          double margin);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_NOISE_H_
