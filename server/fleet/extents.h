#ifndef FLEETPROF_SERVER_FLEET_EXTENTS_H_
#define FLEETPROF_SERVER_FLEET_EXTENTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/summary_store.h"

// Where the runs of cohorts are, and how that bears on a filter.
namespace fleetprof {

using Extents = std::map<CohortKey, Extent>;

// Of those of the cohorts that have runs.
absl::StatusOr<Extents> ExtentsOf(SummaryStore& store,
                                  std::vector<CohortKey> cohorts);

// Whether the store would find a run of that time in `filter`'s time range.
bool IsInTimeRange(const RunFilter& filter, absl::Time received);
// Whether that holds for all of the runs.
bool IsWithin(const Extent& extent, const RunFilter& filter);
// Whether it may hold for any.
bool Reaches(const Extent& extent, const RunFilter& filter);

// The matchers that a cohort's labels do not decide. Summaries are kept for
// each variant, so there is none if they could take many values.
std::optional<std::string> VariantOf(const Selector& selector);

// Adds what all of `keys` have in common, so that the store can use its index.
Selector Narrowed(Selector selector, const std::vector<CohortKey>& keys);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_EXTENTS_H_
