#include "analysis/judge/sittings.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "absl/time/time.h"

namespace fleetprof {
namespace {

// A device that rests for longer has begun another sitting.
constexpr absl::Duration kLongestPause = absl::Minutes(30);
// The level at which far launches are found to disagree with near ones.
constexpr double kDriftAlpha = 0.01;

// One device's launches in order of time, each by its place in the lineup.
using Timeline = std::vector<std::pair<absl::Time, size_t>>;

// Empty for a device whose launches do not all have a time on one clock.
std::vector<Timeline> TimelinesOf(const Lineup& lineup) {
  std::vector<std::vector<size_t>> devices(lineup.device_count());
  for (size_t i = 0; i < lineup.size(); ++i) {
    devices[lineup[i].device].push_back(i);
  }
  std::vector<Timeline> timelines;
  for (const std::vector<size_t>& launches : devices) {
    Timeline& timeline = timelines.emplace_back();
    for (const auto clock : {&Launch::device_time, &Launch::receive_time}) {
      for (const size_t i : launches) {
        if (const auto& time = lineup[i].launch().*clock) {
          timeline.emplace_back(*time, i);
        }
      }
      if (timeline.size() == launches.size()) break;
      timeline.clear();
    }
    std::ranges::sort(timeline);
  }
  return timelines;
}

// The launches of the sittings that have only one side.
std::vector<size_t> InLoneSittings(const Lineup& lineup,
                                   const Timeline& timeline) {
  std::vector<size_t> alone;
  for (size_t begin = 0, end = 1; begin < timeline.size(); begin = end++) {
    bool shared = false;
    for (; end < timeline.size() &&
           timeline[end].first - timeline[end - 1].first <= kLongestPause;
         ++end) {
      shared |= lineup[timeline[end].second].in_base !=
                lineup[timeline[begin].second].in_base;
    }
    for (size_t i = begin; i < end && !shared; ++i) {
      alone.push_back(timeline[i].second);
    }
  }
  return alone;
}

// Those of the devices that ran both sides in one sitting.
std::vector<Timeline> SharedTimelinesOf(const Lineup& lineup) {
  std::vector<Timeline> timelines = TimelinesOf(lineup);
  std::erase_if(timelines, [&](const Timeline& timeline) {
    return InLoneSittings(lineup, timeline).size() == timeline.size();
  });
  return timelines;
}

Lineup InSharedSittings(const Lineup& lineup) {
  std::vector<bool> kept(lineup.size(), true);
  for (const Timeline& timeline : SharedTimelinesOf(lineup)) {
    for (const size_t i : InLoneSittings(lineup, timeline)) kept[i] = false;
  }
  return lineup.Subset(kept);
}

// A side's launches on one device, by how many others ran between each and the
// nearest of the other side.
std::vector<size_t> NearestFirst(const Lineup& lineup, const Timeline& timeline,
                                 bool base) {
  std::vector<std::pair<size_t, size_t>> ranked;
  const size_t count = timeline.size();
  std::vector<size_t> distances(count, count);
  for (const bool forward : {true, false}) {
    size_t distance = count;
    for (size_t step = 0; step < count; ++step) {
      const size_t at = forward ? step : count - 1 - step;
      distance = lineup[timeline[at].second].in_base == base ? distance + 1 : 0;
      distances[at] = std::min(distances[at], distance);
    }
  }
  for (size_t at = 0; at < count; ++at) {
    if (distances[at] > 0) ranked.emplace_back(distances[at], count - 1 - at);
  }
  std::ranges::sort(ranked);
  std::vector<size_t> order;
  for (const auto& [distance, from_end] : ranked) {
    order.push_back(timeline[count - 1 - from_end].second);
  }
  return order;
}

// A farm that never rests has one long sitting. There a side may have far more
// launches than the other; the far ones count only if they agree with the near.
// The head's worse ones always count, since it may be the head that degrades.
Lineup WithoutDriftedSurplus(const Lineup& lineup, absl::string_view metric) {
  const std::vector<Timeline> timelines = SharedTimelinesOf(lineup);
  const std::vector<double> places =
      lineup.Places(metric, lineup.AxisOf(metric));
  std::vector<bool> kept(lineup.size(), true);
  for (const bool base : {true, false}) {
    std::vector<DeviceSamples> far_and_near;
    std::vector<size_t> surplus;
    for (const Timeline& timeline : timelines) {
      const std::vector<size_t> order = NearestFirst(lineup, timeline, base);
      const size_t others = timeline.size() - order.size();
      if (others == 0 || order.size() <= others) continue;
      DeviceSamples& device = far_and_near.emplace_back();
      for (size_t rank = 0; rank < order.size(); ++rank) {
        if (rank >= others) surplus.push_back(order[rank]);
        if (std::isnan(places[order[rank]])) continue;
        (rank < others ? device.head : device.base).Add(places[order[rank]]);
      }
    }
    const Difference drift = EstimateDifference(far_and_near);
    if (!drift.testable() ||
        2 * std::min(drift.PValueAbove(0), drift.PValueBelow(0)) >=
            kDriftAlpha) {
      continue;
    }
    const bool higher_is_better =
        lineup[surplus[0]].of->Find(metric)->kind.better == Better::kHigher;
    if (!base && (drift.estimate() > 0) == higher_is_better) continue;
    for (const size_t i : surplus) kept[i] = false;
  }
  return lineup.Subset(kept);
}

}  // namespace

Lineup NearestInTime(const Lineup& all, absl::string_view metric) {
  const auto if_enough = [metric](const Lineup& fewer, const Lineup& more) {
    const bool enough =
        fewer.size() < more.size() &&
        fewer.Estimate(fewer.Places(metric, fewer.AxisOf(metric))).testable();
    return enough ? fewer : more;
  };
  const Lineup sittings = if_enough(InSharedSittings(all), all);
  return if_enough(WithoutDriftedSurplus(sittings, metric), sittings);
}

}  // namespace fleetprof
