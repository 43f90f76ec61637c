#ifndef FLEETPROF_CLI_CALLS_PRINT_H_
#define FLEETPROF_CLI_CALLS_PRINT_H_

#include <string>

#include "base/table.h"
#include "fleetprof/v1/calls.pb.h"

namespace fleetprof {

// One row for each argument and result, and one for a call that has none.
Table CallsTable(const v1::ListCallsResponse& answer);

// Each stream with its modules, and its calls below it.
std::string CallsText(const v1::ListCallsResponse& answer);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_CALLS_PRINT_H_
