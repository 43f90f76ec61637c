#include "analysis/judge/lineup.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace fleetprof {

Lineup::Lineup(const Case* base, const Case* head, bool one_device) {
  absl::flat_hash_map<absl::string_view, uint32_t> numbers;
  for (const auto& [side, in_base] : {std::pair(base, true), {head, false}}) {
    for (uint32_t i = 0; side != nullptr && i < side->launches.size(); ++i) {
      const absl::string_view name = side->launches[i]->device;
      const uint32_t device =
          numbers.try_emplace(one_device ? "" : name, numbers.size())
              .first->second;
      entries_.push_back({side, i, device, in_base});
    }
  }
  device_count_ = numbers.size();
}

Lineup Lineup::Subset(const std::vector<bool>& kept) const {
  Lineup subset;
  subset.device_count_ = device_count_;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (kept[i]) subset.entries_.push_back(entries_[i]);
  }
  return subset;
}

Axis Lineup::AxisOf(absl::string_view metric) const {
  if (entries_.empty()) return {};
  Axis axis;
  bool positive = true;
  double typical = 0;  // The base's mean size, unless that is 0.
  for (const Case* side : {entries_.front().of, entries_.back().of}) {
    const Series* const series = side->Find(metric);
    if (series == nullptr) continue;
    axis.tick = std::max(axis.tick, series->tick);
    positive &= series->is_positive();
    Moments sizes;
    for (const double value : series->values) {
      if (!std::isnan(value)) sizes.Add(std::abs(value));
    }
    if (typical == 0) typical = sizes.mean();
  }
  if (!positive) axis.unit = typical == 0 ? 1 : typical;
  return axis;
}

std::vector<double> Lineup::Places(absl::string_view metric,
                                   const Axis& axis) const {
  std::vector<double> places;
  places.reserve(entries_.size());
  const Case* last = nullptr;
  const Series* series = nullptr;
  for (const Entry& entry : entries_) {
    if (std::exchange(last, entry.of) != entry.of) series = last->Find(metric);
    places.push_back(
        series == nullptr ? NAN : axis.Place(series->values[entry.position]));
  }
  return places;
}

std::vector<DeviceSamples> Lineup::ByDevice(
    absl::Span<const double> values) const {
  std::vector<DeviceSamples> devices(device_count_);
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    DeviceSamples& device = devices[entries_[i].device];
    (entries_[i].in_base ? device.base : device.head).Add(values[i]);
  }
  return devices;
}

}  // namespace fleetprof
