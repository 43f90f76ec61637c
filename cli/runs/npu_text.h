#ifndef FLEETPROF_CLI_RUNS_NPU_TEXT_H_
#define FLEETPROF_CLI_RUNS_NPU_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"
#include "fleetprof/v1/npu.pb.h"

namespace fleetprof {

// Whether a summary says all that the totals of this counter would.
bool NpuSummaryCovers(absl::string_view counter);

// The summary for a person to read.
std::string DescribeNpu(const v1::NpuSummary& summary);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_RUNS_NPU_TEXT_H_
