#ifndef FLEETPROF_CLI_COMMON_RUN_TABLE_H_
#define FLEETPROF_CLI_COMMON_RUN_TABLE_H_

#include "base/table.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// One row a run. `for_csv` keeps ids whole, and adds the median's unit and a
// column for each label.
Table RunTable(const google::protobuf::RepeatedPtrField<v1::Run>& runs,
               bool for_csv = false);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_RUN_TABLE_H_
