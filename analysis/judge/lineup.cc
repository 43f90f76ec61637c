#include "analysis/judge/lineup.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analysis/quantile.h"

namespace fleetprof {
namespace {

absl::Span<const double> TurnsOf(const Lineup::Entry& entry,
                                 absl::string_view metric) {
  const Series* const series = entry.of->Find(metric);
  if (series == nullptr || series->turns.empty()) return {};
  return series->turns[entry.position];
}

}  // namespace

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

std::optional<Lineup> Lineup::InPairs() const {
  // By pair and device: its launches on each side.
  std::map<std::pair<uint64_t, uint32_t>, std::array<std::vector<size_t>, 2>>
      members;
  std::array<size_t, 2> sizes = {};
  bool sequential = false;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    const size_t side = entry.in_base ? 0 : 1;
    ++sizes[side];
    sequential |= entry.launch().in_experiment;
    if (entry.launch().pair == 0) continue;
    members[{entry.launch().pair, entry.device}][side].push_back(i);
  }
  std::erase_if(members, [](const auto& pair) {
    return pair.second[0].size() != 1 || pair.second[1].size() != 1;
  });
  if (members.size() < (sequential ? 1 : kMinSamples) ||
      2 * members.size() < std::min(sizes[0], sizes[1])) {
    return std::nullopt;
  }
  std::vector<bool> kept(entries_.size());
  for (const auto& [key, sides] : members) {
    kept[sides[0][0]] = true;
    kept[sides[1][0]] = true;
  }
  std::vector<size_t> places(entries_.size());
  std::exclusive_scan(kept.begin(), kept.end(), places.begin(), size_t{0});
  Lineup paired = Subset(kept);
  paired.sequential_ = sequential;
  for (const auto& [key, sides] : members) {
    paired.pairs_.emplace_back(places[sides[0][0]], places[sides[1][0]]);
  }
  return paired;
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
  for (const auto& [base, head] : pairs_) {
    const auto before = TurnsOf(entries_[base], metric);
    const auto after = TurnsOf(entries_[head], metric);
    if (before.empty() || before.size() != after.size()) continue;
    std::vector<double> distances;
    distances.reserve(before.size());
    for (size_t i = 0; i < before.size(); ++i) {
      distances.push_back(axis.Place(after[i]) - axis.Place(before[i]));
    }
    if (std::ranges::all_of(distances,
                            [](double one) { return std::isfinite(one); })) {
      places[head] = places[base] + Median(std::move(distances));
    }
  }
  return places;
}

Difference Lineup::Estimate(absl::Span<const double> values) const {
  if (pairs_.empty()) return EstimateDifference(ByDevice(values));
  Moments bases;
  Moments differences;
  for (const auto& [base, head] : pairs_) {
    if (std::isnan(values[base]) || std::isnan(values[head])) continue;
    bases.Add(values[base]);
    differences.Add(values[head] - values[base]);
  }
  Difference difference = EstimatePairs(bases, differences);
  difference.sequential = sequential_;
  return difference;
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
