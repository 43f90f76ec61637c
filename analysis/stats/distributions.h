#ifndef FLEETPROF_ANALYSIS_STATS_DISTRIBUTIONS_H_
#define FLEETPROF_ANALYSIS_STATS_DISTRIBUTIONS_H_

#include <cstdint>

namespace fleetprof {

// The chance that Student's t with `degrees` of freedom exceeds `t`.
double StudentTail(double t, double degrees);
// The t that is exceeded with chance `tail`.
double StudentCritical(double tail, double degrees);

struct Share {
  double fraction() const { return trials == 0 ? 0 : 1.0 * hits / trials; }

  uint32_t hits = 0;
  uint32_t trials = 0;
};

// Fisher's exact one-sided p-value for "the head's share is the greater".
double FisherPValue(const Share& base, const Share& head);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_STATS_DISTRIBUTIONS_H_
