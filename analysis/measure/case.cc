#include "analysis/measure/case.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "analysis/measure/metrics.h"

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
  return std::ranges::any_of(values, [](double value) { return value > 0; });
}

const Series* Case::Find(absl::string_view metric) const {
  const auto found = metrics.find(metric);
  return found == metrics.end() ? nullptr : &found->second;
}

absl::string_view Case::Headline(const Case* other) const {
  const auto has = [](const Case* one, absl::string_view metric) {
    const Series* series = one->Find(metric);
    return series != nullptr && series->has_values();
  };
  for (const absl::string_view metric :
       {kLatency, kFirstInference, kNpuCycles, kLoad}) {
    if (has(this, metric) && (other == nullptr || has(other, metric))) {
      return metric;
    }
  }
  return {};
}

bool Case::only_loads() const {
  return metrics.size() == 1 && Find(kLoad) != nullptr;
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
