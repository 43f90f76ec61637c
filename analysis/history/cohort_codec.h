#ifndef FLEETPROF_ANALYSIS_HISTORY_COHORT_CODEC_H_
#define FLEETPROF_ANALYSIS_HISTORY_COHORT_CODEC_H_

#include <memory>
#include <string>

#include "absl/strings/string_view.h"
#include "analysis/history/cohort.h"

// Launches as bytes, without their operators. What is decoded must be what this
// release encoded, so keep it under a checksum and a version.
namespace fleetprof {

std::string EncodeLaunches(const LaunchSet& launches);
LaunchSet DecodeLaunches(absl::string_view data);

std::string EncodeCohort(const Cohort& cohort);
std::shared_ptr<const Cohort> DecodeCohort(CohortKey key,
                                           absl::string_view data);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_COHORT_CODEC_H_
