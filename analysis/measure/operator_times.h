#ifndef FLEETPROF_ANALYSIS_MEASURE_OPERATOR_TIMES_H_
#define FLEETPROF_ANALYSIS_MEASURE_OPERATOR_TIMES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// An operator as it is known across launches.
struct OperatorInfo {
  bool operator==(const OperatorInfo&) const = default;

  std::string name;
  std::string type;
  std::string backend;
  std::string module;  // From an ETRecord, as is `source`.
  std::string source;
  int32_t instruction = -1;
  bool delegated = false;  // A delegate call, or inside one.
  bool delegate_call = false;
  bool on_host = true;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  double resolution = 1;  // The step of its clock, in `unit`.
};

// One method's operators in one program, in the order in which they first ran.
using OperatorList = std::vector<OperatorInfo>;

// Each operator's median self time in one inference of a run or a launch.
struct OperatorTimes {
  // Null if there are none. Launches of one program share it.
  std::shared_ptr<const OperatorList> list;
  std::vector<double>
      medians;  // One for each of `list`; NaN if it did not run.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_OPERATOR_TIMES_H_
