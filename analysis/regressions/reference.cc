#include "analysis/regressions/reference.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/judge/evidence.h"
#include "analysis/judge/lineup.h"

namespace fleetprof {
namespace {

constexpr size_t kMostKeptLaunches = 200;

// If nothing has changed, both sides have the same noise. The few launches of
// one build would alone leave too much doubt of it to be sure of any change.
Difference AsIfUnchanged(absl::Span<const DeviceSamples> devices) {
  Difference difference = EstimateDifference(devices);
  DeviceSamples means;
  if (difference.method == Difference::Method::kUnpaired) {
    for (const DeviceSamples& device : devices) {
      if (device.base.count() > 0) means.base.Add(device.base.mean());
      if (device.head.count() > 0) means.head.Add(device.head.mean());
    }
    devices = {&means, 1};
  } else if (difference.method != Difference::Method::kWithinDevices) {
    return difference;
  }
  PooledVariance noise;
  double reciprocals = 0;
  double count = 0;
  for (const DeviceSamples& device : devices) {
    if (!device.shared()) continue;
    noise.Add(device.base);
    noise.Add(device.head);
    reciprocals += (1.0 / device.base.count()) + (1.0 / device.head.count());
    ++count;
  }
  difference.standard_error = std::sqrt(noise.variance() * reciprocals) / count;
  difference.degrees = noise.degrees();
  return difference;
}

}  // namespace

Reference Reference::Of(const v1::Regression& record,
                        const v1::Regression::Reference& kept) {
  const v1::MetricComparison& size = record.size();
  Reference reference = {
      .builds = {kept.builds().begin(), kept.builds().end()},
      .kind = {size.unit(), size.unit_name(),
               size.higher_is_better() ? Better::kHigher : Better::kLower},
      .tick = kept.tick()};
  for (const v1::LaunchPoint& point : kept.launches()) {
    reference.launches.push_back(
        std::make_shared<Launch>(Launch{.device = point.device()}));
    reference.values.push_back(point.value());
  }
  return reference;
}

v1::Regression::Reference Reference::ToKeep() const {
  v1::Regression::Reference kept;
  kept.mutable_builds()->Add(builds.begin(), builds.end());
  kept.set_tick(tick);
  const size_t count = std::min(values.size(), kMostKeptLaunches);
  for (size_t i = 0; i < count; ++i) {
    const size_t at = i * values.size() / count;
    v1::LaunchPoint& point = *kept.add_launches();
    point.set_device(launches[at]->device);
    point.set_value(values[at]);
  }
  return kept;
}

void Reference::Add(const std::string& build, const Case& samples,
                    const Series& series) {
  builds.push_back(build);
  kind = series.kind;
  tick = std::max(tick, series.tick);
  for (size_t i = 0; i < series.values.size(); ++i) {
    if (std::isnan(series.values[i])) continue;
    launches.push_back(samples.launches[i]);
    values.push_back(series.values[i]);
  }
}

bool Reference::SharesADeviceWith(const Case& samples) const {
  std::set<absl::string_view> devices;
  for (const auto& launch : launches) devices.insert(launch->device);
  return std::ranges::any_of(samples.launches, [&](const auto& launch) {
    return devices.contains(launch->device);
  });
}

bool Reference::DiffersFrom(const Reference& other, double level) const {
  Case base;
  Case head;
  AddTo("", &base);
  other.AddTo("", &head);
  const Lineup lineup(&base, &head, /*one_device=*/false);
  const Axis axis = lineup.AxisOf("");
  const Evidence evidence =
      Evidence::Of(AsIfUnchanged(lineup.ByDevice(lineup.Places("", axis))),
                   axis, /*exact=*/false);
  return !evidence.sufficient() ||
         evidence.PValue(Margin(0, kind.better, axis)) < level;
}

void Reference::AddTo(const std::string& metric, Case* one) const {
  if (values.empty()) return;
  // Most metrics have the same launches as the one before.
  const bool same =
      one->launches.size() >= launches.size() &&
      std::equal(launches.rbegin(), launches.rend(), one->launches.rbegin());
  if (!same) {
    one->launches.insert(one->launches.end(), launches.begin(), launches.end());
  }
  const size_t count = one->launches.size();
  one->wrong.resize(count);
  Series& own = one->metrics[metric] = {.kind = kind, .tick = tick};
  for (auto& [name, series] : one->metrics) series.values.resize(count, NAN);
  std::ranges::copy_backward(values, own.values.end());
}

}  // namespace fleetprof
