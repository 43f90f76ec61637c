#ifndef FLEETPROF_ANALYSIS_BLAME_ALIGN_H_
#define FLEETPROF_ANALYSIS_BLAME_ALIGN_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "analysis/measure/operator_times.h"

// Which operator of one program is which of another. Instruction ids move when
// a program changes, so they cannot say.
namespace fleetprof {

inline constexpr int32_t kUnmatched = -1;

struct TimedOperators {
  const OperatorList& list;
  absl::Span<const double> times;  // Typical ones; NaN if unknown.
};

// For each operator of `from`, its position in `to`, or kUnmatched. Operators
// are matched by name if no other has it. The rest of one type are matched in
// order; where that leaves a choice, equal names and modules decide, and then
// similar times.
std::vector<int32_t> AlignOperators(const TimedOperators& from,
                                    const TimedOperators& to);

// The same matches, seen from the other list, which has `count` operators.
std::vector<int32_t> InvertMatches(absl::Span<const int32_t> matches,
                                   size_t count);

// For each operator of `list`: whether it is a kernel without a match that
// stands where `other` has a delegate's work.
std::vector<bool> KernelsInPlaceOfDelegates(const OperatorList& list,
                                            const OperatorList& other,
                                            absl::Span<const int32_t> matches);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_BLAME_ALIGN_H_
