#include "schema/clock.h"

namespace fleetprof {
namespace {

Scale TickScale(const Layout& layout, const v1::Clock& clock) {
  // A fleet's flags may cover several formats; one that states time keeps it.
  if (layout.tick == RawUnit::kNanoseconds) return {};
  switch (clock.tick()) {
    case v1::Clock::TICK_NANOSECOND:
      return {};
    case v1::Clock::TICK_MICROSECOND:
      return {.factor = 1e3};
    case v1::Clock::TICK_MILLISECOND:
      return {.factor = 1e6};
    case v1::Clock::TICK_SECOND:
      return {.factor = 1e9};
    default:
      if (clock.hz() > 0) return {.factor = 1e9 / clock.hz()};
      if (ClockIsAssumed(layout, clock)) return {};
      return {.unit = v1::UNIT_CYCLES};
  }
}

}  // namespace

Scale ScaleOf(RawUnit unit, const Layout& layout, const v1::Clock& clock) {
  switch (unit) {
    case RawUnit::kTicks:
      return TickScale(layout, clock);
    case RawUnit::kNanoseconds:
      return {};
    case RawUnit::kMicroseconds:
      return {.factor = 1e3};
    case RawUnit::kCycles:
      return {.unit = v1::UNIT_CYCLES};
    case RawUnit::kBytes:
      return {.unit = v1::UNIT_BYTES};
    case RawUnit::kCount:
      return {.unit = v1::UNIT_COUNT};
    default:
      return {.unit = v1::UNIT_UNKNOWN};
  }
}

bool ClockIsAssumed(const Layout& layout, const v1::Clock& clock) {
  return layout.tick == RawUnit::kUnknown &&
         clock.tick() == v1::Clock::TICK_UNSPECIFIED && clock.hz() == 0;
}

}  // namespace fleetprof
