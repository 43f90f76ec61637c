#ifndef FLEETPROF_AGENT_RUNNER_PRINT_H_
#define FLEETPROF_AGENT_RUNNER_PRINT_H_

#include <string>

#include "absl/types/span.h"
#include "agent/runner/report.pb.h"
#include "base/flags/command.h"
#include "base/table.h"
#include "schema/tensor/tensor.h"

namespace fleetprof::runner {

Table ToTable(const Report& report);

// That of the worst verdict.
Exit ExitOf(const Report& report);

// A line for each output: "forward case 0 output 1: float[2] 0.5 -1".
std::string DescribeOutputs(const CaseReport& source,
                            absl::Span<const TensorOrScalar> outputs);

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_PRINT_H_
