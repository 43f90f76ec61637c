#include "analysis/measure/case.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "absl/strings/str_cat.h"
#include "schema/metrics/table.h"

namespace fleetprof {

const std::string* CaseKey::Find(absl::string_view label) const {
  if (label == "model") return &model;
  if (label == "method") return &method;
  if (label == "backend") return &backend;
  return label == "device_type" ? &device_type : nullptr;
}

std::string NameOfCase(const CaseKey& key) {
  std::string name = key.model;
  if (name.empty()) name = key.method.empty() ? "the model" : "the method";
  if (!key.method.empty()) absl::StrAppend(&name, " ", key.method);
  if (!key.backend.empty()) absl::StrAppend(&name, " with ", key.backend);
  if (!key.device_type.empty()) absl::StrAppend(&name, " on ", key.device_type);
  return name;
}

bool Series::has_values() const {
  const bool clocked =
      kind.unit == v1::UNIT_NANOSECONDS || kind.unit == v1::UNIT_CYCLES;
  return std::ranges::any_of(values, [clocked](double value) {
    return !std::isnan(value) && (!clocked || value != 0);
  });
}

bool Series::is_positive() const {
  return std::ranges::none_of(values, [this](double value) {
    return value < 0 || (value == 0 && tick == 0);
  });
}

const Series* Case::Find(absl::string_view metric) const {
  const auto found = metrics.find(metric);
  return found == metrics.end() ? nullptr : &found->second;
}

absl::string_view Case::Headline(const Case* other) const {
  const auto shared = [&](absl::string_view metric) {
    return std::ranges::all_of(std::array{this, other}, [&](const Case* one) {
      const Series* series = one == nullptr ? nullptr : one->Find(metric);
      return one == nullptr || (series != nullptr && series->has_values());
    });
  };
  if (shared(kLatency)) return kLatency;
  std::vector<absl::string_view> names = MetricNames(this, nullptr);
  std::erase_if(names, std::not_fn(shared));
  const auto best =
      std::ranges::min_element(names, {}, [](absl::string_view name) {
        const Metric* const known = FindMetric(name);
        if (name == kFirstInference) return 0;
        if (known == nullptr) return 2;
        return known->primary ? 1 : 3;
      });
  return best == names.end() ? "" : *best;
}

bool Case::only_loads() const {
  return Find(kLoad) != nullptr &&
         std::ranges::all_of(metrics, [](const auto& metric) {
           const Metric* const known = FindMetric(metric.first);
           return known != nullptr && known->incidental;
         });
}

std::vector<absl::string_view> MetricNames(const Case* one, const Case* other) {
  std::set<absl::string_view> rest;
  for (const Case* side : {one, other}) {
    if (side == nullptr) continue;
    for (const auto& [name, series] : side->metrics) rest.insert(name);
  }
  std::vector<absl::string_view> names;
  for (const Metric& metric : Metrics()) {
    if (rest.erase(metric.name) > 0) names.push_back(metric.name);
  }
  names.insert(names.end(), rest.begin(), rest.end());
  return names;
}

bool IsDuration(absl::string_view metric) {
  return metric == kLatency || metric == kFirstInference ||
         metric == kNpuCycles || metric == kLoad;
}

v1::Phase PhaseOf(absl::string_view metric) {
  if (metric.empty()) return v1::PHASE_UNSPECIFIED;
  if (metric == kLoad) return v1::PHASE_LOAD;
  return metric == kFirstInference ? v1::PHASE_FIRST : v1::PHASE_STEADY;
}

bool Failure::Concerns(const CaseKey& other) const {
  return key.model == other.model && key.device_type == other.device_type &&
         (key.backend.empty() || key.backend == other.backend) &&
         (key.method.empty() || other.method.empty() ||
          key.method == other.method);
}

}  // namespace fleetprof
