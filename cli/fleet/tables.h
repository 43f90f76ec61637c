#ifndef FLEETPROF_CLI_FLEET_TABLES_H_
#define FLEETPROF_CLI_FLEET_TABLES_H_

#include <string>

#include "base/table.h"
#include "fleetprof/v1/devices.pb.h"
#include "fleetprof/v1/operators.pb.h"
#include "fleetprof/v1/trend.pb.h"

// Each answer as text for a person, and as one flat table for a spreadsheet.
// What is not known is "-" in the first and empty in the second.
namespace fleetprof {

std::string OperatorsText(const v1::ListOperatorsResponse& answer);
Table OperatorsTable(const v1::ListOperatorsRequest& request,
                     const v1::ListOperatorsResponse& answer);

std::string TrendText(const v1::GetTrendResponse& answer);
Table TrendTable(const v1::GetTrendResponse& answer);

std::string DevicesText(const v1::ListDevicesResponse& answer);
Table DevicesTable(const v1::ListDevicesResponse& answer);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_FLEET_TABLES_H_
