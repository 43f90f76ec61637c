#ifndef FLEETPROF_ANALYSIS_BLAME_SHIFT_H_
#define FLEETPROF_ANALYSIS_BLAME_SHIFT_H_

#include <vector>

#include "absl/types/span.h"
#include "analysis/judge/lineup.h"

// How far the operators of each launch moved together, which is what a hot or
// busy device looks like.
namespace fleetprof {

// An operator that has a say in the shift.
struct Witness {
  size_t row = 0;
  absl::Span<const double> logs;  // By launch; NaN where it did not run.
  double change = 0;              // From base to head, as measured.
  double weight = 0;
};

struct Shifts {
  std::vector<double> of_all;  // By launch. Empty if there are few witnesses.
  // By row, then launch: the same without that row. Empty for other rows.
  std::vector<std::vector<double>> of_others;
};

// `rows` exceeds every witness's row. `paired` gives each device its own usual
// time for each operator.
Shifts FindShifts(const Lineup& lineup, absl::Span<const Witness> witnesses,
                  size_t rows, bool paired);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_BLAME_SHIFT_H_
