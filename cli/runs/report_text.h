#ifndef FLEETPROF_CLI_RUNS_REPORT_TEXT_H_
#define FLEETPROF_CLI_RUNS_REPORT_TEXT_H_

#include <cstddef>
#include <string>

#include "base/table.h"
#include "fleetprof/v1/report.pb.h"

namespace fleetprof {

// A run for a person to read, with at most `top` operators of each group, or
// all if it is 0.
std::string DescribeReport(const v1::RunReport& report, size_t top);

// One row for each event of each group.
Table EventTable(const v1::RunReport& report);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_RUNS_REPORT_TEXT_H_
