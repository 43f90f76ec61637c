#ifndef FLEETPROF_SCHEMA_CLOCK_H_
#define FLEETPROF_SCHEMA_CLOCK_H_

#include "fleetprof/v1/run.pb.h"
#include "schema/trace.h"

namespace fleetprof {

// Turns raw values into those of an answer: `raw * factor`, in `unit`.
struct Scale {
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  double factor = 1;

  double operator()(uint64_t raw) const {
    return static_cast<double>(raw) * factor;
  }
};

// The scale of values in `unit`, in a run with this layout and declared clock.
Scale ScaleOf(RawUnit unit, const Layout& layout, const v1::Clock& clock);

// True if neither the format nor the sender says what a tick is, so that it is
// taken to be a nanosecond.
bool ClockIsAssumed(const Layout& layout, const v1::Clock& clock);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_CLOCK_H_
