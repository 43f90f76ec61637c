#include "server/fleet/extents.h"

#include <algorithm>

#include "base/status.h"

namespace fleetprof {

absl::StatusOr<Extents> ExtentsOf(SummaryStore& store,
                                  std::vector<CohortKey> cohorts) {
  std::ranges::sort(cohorts);
  cohorts.erase(std::unique(cohorts.begin(), cohorts.end()), cohorts.end());
  ASSIGN_OR_RETURN(std::vector<CohortPart> parts, store.Parts(cohorts));
  Extents extents;
  for (CohortPart& part : parts) {
    extents.try_emplace(extents.end(), std::move(part.key))
        ->second.Merge(part.extent);
  }
  return extents;
}

bool IsInTimeRange(const RunFilter& filter, absl::Time received) {
  const int64_t time = absl::ToUnixMicros(received);
  return time >= absl::ToUnixMicros(filter.since) &&
         time < absl::ToUnixMicros(filter.until);
}

bool IsWithin(const Extent& extent, const RunFilter& filter) {
  return IsInTimeRange(filter, extent.earliest) &&
         IsInTimeRange(filter, extent.latest);
}

bool Reaches(const Extent& extent, const RunFilter& filter) {
  return absl::ToUnixMicros(extent.latest) >=
             absl::ToUnixMicros(filter.since) &&
         extent.earliest < filter.until;
}

std::optional<std::string> VariantOf(const Selector& selector) {
  Selector rest;
  for (const Matcher& matcher : selector.matchers) {
    if (CohortKey::HasLabel(matcher.label)) continue;
    if (matcher.label != "method" && matcher.label != "backend") {
      return std::nullopt;
    }
    rest.matchers.push_back(matcher);
  }
  return rest.matchers.empty() ? "" : rest.ToString();
}

Selector Narrowed(Selector selector, const std::vector<CohortKey>& keys) {
  if (keys.empty()) return selector;
  for (const char* label : {"model", "build", "device_type"}) {
    const std::string& value = *keys.front().Find(label);
    if (!value.empty() && std::ranges::all_of(keys, [&](const CohortKey& key) {
          return *key.Find(label) == value;
        })) {
      selector = selector.AndEquals(label, value);
    }
  }
  return selector;
}

}  // namespace fleetprof
