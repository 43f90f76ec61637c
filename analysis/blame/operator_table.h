#ifndef FLEETPROF_ANALYSIS_BLAME_OPERATOR_TABLE_H_
#define FLEETPROF_ANALYSIS_BLAME_OPERATOR_TABLE_H_

#include <vector>

#include "analysis/judge/lineup.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// An operator that both sides of a cell have.
struct AlignedOperator {
  const OperatorInfo* base = nullptr;
  const OperatorInfo* head = nullptr;
  // For each launch of the lineup, the logarithm of its time; NaN if it did not
  // run there.
  std::vector<double> logs;
};

struct OperatorTable {
  std::vector<AlignedOperator> rows;
  // The operators that only one side has, without their cell.
  std::vector<v1::ProgramChange> changes;
};

// A side's operators are those that most of its launches have in `phase`. The
// table is empty if a side has none.
OperatorTable TabulateOperators(const Lineup& lineup, v1::Phase phase);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_BLAME_OPERATOR_TABLE_H_
