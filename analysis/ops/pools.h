#ifndef FLEETPROF_ANALYSIS_OPS_POOLS_H_
#define FLEETPROF_ANALYSIS_OPS_POOLS_H_

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/launches/launches.h"
#include "analysis/ops/log_histogram.h"
#include "fleetprof/v1/operators.pb.h"

// What a scan for `ops` adds up, before it becomes an answer.
namespace fleetprof {

// The row of operators whose module is not known.
inline constexpr char kNoModule[] = "(no module)";

// What inferences must share to be in one section of the answer.
struct SectionKey {
  auto operator<=>(const SectionKey&) const = default;

  std::vector<std::string> split;  // A value for each label of `split_by`.
  std::string model;
  std::string method;
  std::string program;
  std::string signature;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  v1::Phase phase = v1::PHASE_STEADY;
};

// One method of one model, whose first inferences count only if it has no
// steady state.
struct MethodKey {
  auto operator<=>(const MethodKey&) const = default;

  std::vector<std::string> split;
  std::string model;
  std::string method;
  std::string signature;  // Empty if `method` is known.
  v1::Unit unit = v1::UNIT_NANOSECONDS;
};

struct RowKey {
  auto operator<=>(const RowKey&) const = default;

  int32_t chain = -1;
  int32_t instruction = -1;
  std::string name;
  std::string track;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  bool on_host = true;
};

struct OperatorRow {
  LogHistogram times;
  v1::OperatorSummary names;  // Its figures are not filled in.
};

// The inferences of one method in one section.
struct OperatorPool {
  uint32_t inferences = 0;
  double total = 0;
  std::map<RowKey, OperatorRow> rows;
  std::string first_build;
  bool mixes_unknown_programs = false;  // Of several builds.
};

struct OperatorPools {
  std::map<std::pair<SectionKey, MethodKey>, OperatorPool> pools;
  LaunchTally tally;
  uint32_t warmups = 0;  // Inferences that were left out, as are the next.
  uint32_t without_operators = 0;
  std::vector<std::string> warnings;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_POOLS_H_
