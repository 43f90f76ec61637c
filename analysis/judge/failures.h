#ifndef FLEETPROF_ANALYSIS_JUDGE_FAILURES_H_
#define FLEETPROF_ANALYSIS_JUDGE_FAILURES_H_

#include <cstddef>
#include <vector>

#include "analysis/judge/judge.h"

// What crashes, timeouts and wrong outputs mean for a case.
namespace fleetprof {

// Counts each side's launches and failures into the cells of `rulings`, and
// adds a ruling for failures that are of none of their cases.
void CountFailures(const Side& base, const Side& head,
                   const VariedLabels& varied, std::vector<Ruling>* rulings);

// BROKEN, INCONCLUSIVE if failures only keep it from passing, or UNSPECIFIED.
// `cases` is how many are judged together.
v1::Verdict JudgeFailures(const v1::CellComparison& cell, size_t cases);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_FAILURES_H_
