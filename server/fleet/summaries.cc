#include "server/fleet/summaries.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "absl/hash/hash.h"
#include "base/status.h"
#include "server/fleet/operator_scan.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

// One cohort's slices together.
struct CohortExtent {
  std::pair<uint64_t, Sequence> version() const {
    return {generations, whole.last};
  }

  Extent whole;
  // Of the slices that reach into the time range, and the last run in them.
  std::vector<Stretch> stretches;
  Sequence last = 0;
  uint64_t generations = 0;  // A hash, which also changes if a slice is gone.
};

bool Reaches(const Extent& extent, const RunFilter& filter) {
  return absl::ToUnixMicros(extent.latest) >=
             absl::ToUnixMicros(filter.since) &&
         extent.earliest < filter.until;
}

bool IsCohortLabel(const std::string& label) {
  return CohortKey().Find(label) != nullptr;
}

// Adds what all of `keys` have in common, so that the store can use its index.
Selector Narrowed(Selector selector,
                  const std::vector<const CohortKey*>& keys) {
  for (const char* label : {"model", "build", "device_type"}) {
    if (keys.empty()) break;
    const std::string& value = *keys.front()->Find(label);
    if (std::all_of(keys.begin(), keys.end(), [&](const CohortKey* key) {
          return *key->Find(label) == value;
        })) {
      selector = selector.AndEquals(label, value);
    }
  }
  return selector;
}

Labels LabelsOf(const CohortKey& key) {
  Labels labels;
  for (const char* label : {"model", "branch", "build", "device_type"}) {
    labels[label] = *key.Find(label);
  }
  return labels;
}

using CohortExtents = std::map<CohortKey, CohortExtent>;
using CohortTaker =
    std::function<void(const CohortKey&, std::shared_ptr<const Cohort>)>;

// Each cohort is finished as soon as its last run has passed.
absl::Status ReadCohorts(Store& store, const RunFilter& filter,
                         const CohortExtents& wanted, const AliveCheck& alive,
                         const CohortTaker& take) {
  std::vector<Stretch> stretches;
  std::vector<const CohortKey*> keys;
  for (const auto& [key, extent] : wanted) {
    stretches.insert(stretches.end(), extent.stretches.begin(),
                     extent.stretches.end());
    keys.push_back(&key);
  }
  const Selector selector = Narrowed(filter.selector, keys);
  std::map<CohortKey, CohortBuilder> open;
  std::set<CohortKey> finished;
  const auto add = [&](Sequence sequence, const v1::Run& run,
                       const RunSamples& samples) {
    const auto found = wanted.find(CohortKey::Of(run));
    if (found == wanted.end()) return;
    const auto& [key, extent] = *found;
    if (sequence > extent.last ||
        !IsInTimeRange(filter, FromTimestamp(run.receive_time()))) {
      return;
    }
    const auto builder = open.try_emplace(key, key, filter.selector).first;
    builder->second.Add(run, samples);
    if (sequence < extent.last) return;
    take(key, std::move(builder->second).Finish());
    open.erase(builder);
    finished.insert(key);
  };
  for (const Stretch& stretch : JoinStretches(std::move(stretches))) {
    RETURN_IF_ERROR(ReadSamples(store, stretch.Narrow(selector), alive, add));
  }
  for (const auto& [key, extent] : wanted) {
    if (finished.contains(key)) continue;
    CohortBuilder& builder =
        open.try_emplace(key, key, filter.selector).first->second;
    take(key, std::move(builder).Finish());
    open.erase(key);
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<std::string> Summaries::VariantOf(const Selector& selector) {
  Selector rest;
  for (const Matcher& matcher : selector.matchers) {
    if (IsCohortLabel(matcher.label)) continue;
    if (matcher.label != "method" && matcher.label != "backend")
      return std::nullopt;
    rest.matchers.push_back(matcher);
  }
  return rest.ToString();
}

absl::StatusOr<OperatorPools> Summaries::PoolOperators(
    const v1::ListOperatorsRequest& request, const RunFilter& filter,
    const AliveCheck& alive) {
  const std::optional<std::string> variant = VariantOf(filter.selector);
  const auto& splits = request.split_by();
  if (!variant || catalog_.starting() ||
      !std::all_of(splits.begin(), splits.end(), [](const std::string& label) {
        return label == "method" || IsCohortLabel(label);
      })) {
    return ScanIntoPools(store_, request, filter, options_.window, alive);
  }
  ASSIGN_OR_RETURN(const Catalog::Selection selection,
                   catalog_.Select(filter.selector, alive));
  OperatorPools pools(request);
  std::vector<DigestGap> gaps;
  std::vector<const CohortKey*> keys;
  for (const Slice& slice : selection.slices) {
    RETURN_IF_ERROR(alive());
    if (!Reaches(slice.extent, filter)) continue;
    std::optional<KeptDigest> kept;
    if (slice.extent.IsWithin(filter))
      kept = digests_.Get({slice.key, *variant});
    if (!kept || kept->generation != slice.extent.generation) {
      gaps.push_back({.slice = &slice});
    } else if (kept->last < slice.extent.last) {
      gaps.push_back(
          {.slice = &slice, .after = kept->last, .digest = *kept->digest});
    } else {
      RETURN_IF_ERROR(pools.Add(LabelsOf(slice.key.cohort), *kept->digest));
      continue;
    }
    keys.push_back(&slice.key.cohort);
  }
  const auto take = [&](const Slice& slice, Sequence last,
                        OperatorDigest made) {
    const auto digest = std::make_shared<const OperatorDigest>(std::move(made));
    if (slice.extent.IsWithin(filter)) {
      digests_.Put({slice.key, *variant},
                   {slice.extent.generation, last, digest}, digest->Bytes());
    }
    return pools.Add(LabelsOf(slice.key.cohort), *digest);
  };
  RunFilter narrowed = filter;
  narrowed.selector = Narrowed(filter.selector, keys);
  RETURN_IF_ERROR(ScanIntoDigests(
      store_, narrowed, std::move(gaps),
      {.window = options_.window, .max_open_bytes = options_.max_open_bytes},
      alive, take));
  return pools;
}

absl::StatusOr<History> Summaries::ReadHistory(const RunFilter& filter,
                                               const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const Catalog::Selection selection,
                   catalog_.Select(filter.selector, alive));
  CohortExtents missing;
  for (const Slice& slice : selection.slices) {
    CohortExtent& extent =
        missing.try_emplace(missing.end(), slice.key.cohort)->second;
    extent.whole.Merge(slice.extent);
    if (Reaches(slice.extent, filter)) {
      extent.stretches.push_back({slice.extent.first - 1, slice.extent.last});
      extent.last = std::max(extent.last, slice.extent.last);
    }
    extent.generations = absl::Hash<std::pair<uint64_t, uint64_t>>()(
        {extent.generations, slice.extent.generation});
  }
  const std::optional<std::string> variant = VariantOf(filter.selector);
  const auto can_keep = [&](const CohortExtent& extent) {
    return variant && extent.whole.IsWithin(filter);
  };
  std::vector<std::shared_ptr<const Cohort>> cohorts;
  std::erase_if(missing, [&](const auto& entry) {
    const auto& [key, extent] = entry;
    if (!can_keep(extent)) return extent.stretches.empty();
    const std::optional<KeptCohort> kept = cohorts_.Get({key, *variant});
    if (!kept || kept->version != extent.version()) return false;
    cohorts.push_back(kept->cohort);
    return true;
  });
  const auto take = [&](const CohortKey& key,
                        std::shared_ptr<const Cohort> cohort) {
    if (const CohortExtent& extent = missing.at(key); can_keep(extent)) {
      cohorts_.Put({key, *variant}, {extent.version(), cohort},
                   cohort->Bytes());
    }
    cohorts.push_back(std::move(cohort));
  };
  RETURN_IF_ERROR(ReadCohorts(store_, filter, missing, alive, take));
  ASSIGN_OR_RETURN(std::vector<Build> builds, store_.Builds());
  return History(cohorts, BuildOrder(std::move(builds)));
}

}  // namespace fleetprof
