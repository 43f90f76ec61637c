#include "analysis/history/cohort_key.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/values.h"

namespace fleetprof {

CohortKey CohortKey::Of(const v1::Run& run) {
  const Labels& labels = run.labels();
  return {.model = Label(labels, "model"),
          .branch = Label(labels, "branch"),
          .build = Label(labels, "build"),
          .device_type = Label(labels, "device_type")};
}

bool CohortKey::HasLabel(absl::string_view label) {
  return CohortKey().Find(label) != nullptr;
}

const std::string* CohortKey::Find(absl::string_view label) const {
  if (label == "model") return &model;
  if (label == "branch") return &branch;
  if (label == "build") return &build;
  return label == "device_type" ? &device_type : nullptr;
}

bool CohortKey::Passes(const Selector& selector) const {
  return std::ranges::all_of(selector.matchers, [this](const Matcher& matcher) {
    const std::string* const value = Find(matcher.label);
    return value == nullptr || matcher.Matches(*value);
  });
}

std::string CohortKey::ToString() const {
  return absl::StrCat(model.size(), " ", branch.size(), " ", build.size(), " ",
                      device_type.size(), " ", model, branch, build,
                      device_type);
}

}  // namespace fleetprof
