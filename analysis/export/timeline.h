#ifndef FLEETPROF_ANALYSIS_EXPORT_TIMELINE_H_
#define FLEETPROF_ANALYSIS_EXPORT_TIMELINE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/run_view.h"
#include "schema/clock.h"

namespace fleetprof {

// The positions of a shape's slots, each after that of its parent.
std::vector<uint32_t> ParentsFirst(const Shape& shape);

// When each span on the host's clock began, counted from the run's start and
// with the wraps of the counter undone. Runs with no time stamps have their
// blocks laid end to end.
class Timeline {
 public:
  // `loaded` must outlive the timeline.
  explicit Timeline(const LoadedRun& loaded);

  // Nanoseconds, or cycles of a clock whose rate is unknown.
  const Scale& scale() const { return scale_; }

  // False for an event on another clock, or that is not a time. Formats with
  // several tracks keep all of them on one clock.
  bool Holds(const EventKey& key) const {
    return key.unit == unit_ &&
           (!key.track.empty() ||
            (key.on_host && key.role != Role::kMeasurement));
  }

  // In the unit of `scale()`. A span that the timeline does not hold has its
  // parent's start.
  double Start(size_t span) const {
    return (ticks_[span] - first_) * scale_.factor;
  }
  double At(const CounterSample& sample) const {
    return (FromOrigin(sample.ticks) - first_) * scale_.factor;
  }

 private:
  void ChooseClock();
  void Place(const Block& block, const std::vector<uint32_t>& order);
  double PlaceRoot(size_t span);
  double FromOrigin(uint64_t ticks) const {
    return static_cast<double>(static_cast<int64_t>(ticks - origin_));
  }

  const LoadedRun& loaded_;
  RawUnit unit_ = RawUnit::kTicks;
  Scale scale_;
  bool stamped_ = false;       // False if every start is 0.
  uint64_t wrap_mask_ = 0;     // 0 if the counter cannot have wrapped.
  uint64_t origin_ = 0;        // Some early time stamp.
  std::vector<double> ticks_;  // Of each span, from `origin_`.
  double first_ = 0;           // The least of those and of counter samples.
  int64_t last_root_ = -1;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_EXPORT_TIMELINE_H_
