#ifndef FLEETPROF_CLI_COMPARE_JUNIT_H_
#define FLEETPROF_CLI_COMPARE_JUNIT_H_

#include <string>

#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// JUnit XML with a test for each case, and a first one for the whole. What is
// worse is a failure, and what blocks without that an error.
std::string ToJunit(const v1::CompareResponse& answer);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_JUNIT_H_
