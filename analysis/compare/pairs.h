#ifndef FLEETPROF_ANALYSIS_COMPARE_PAIRS_H_
#define FLEETPROF_ANALYSIS_COMPARE_PAIRS_H_

#include "analysis/judge/lineup.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// Gives a judged cell the pairs of its lineup, each with the interval that the
// Judge had once it was in.
void DescribePairs(const Lineup& lineup, v1::CellComparison* cell);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_PAIRS_H_
