#include "server/fleet/operator_summaries.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "base/status.h"

namespace fleetprof {
namespace {

// The digests of more would only push each other out of the cache.
constexpr size_t kMostCohorts = 20'000;
// A stored digest is written again when it lacks this share of the runs.
constexpr int64_t kRewriteShare = 8;

Labels LabelsOf(const CohortKey& key) {
  Labels labels;
  for (const char* label : {"model", "branch", "build", "device_type"}) {
    labels[label] = *key.Find(label);
  }
  return labels;
}

// Whether a count has passed one of kRewriteShare marks in each doubling.
bool HasGrownMuch(uint64_t before, uint64_t now) {
  const uint64_t step =
      std::max<uint64_t>(1, std::bit_floor(now) / kRewriteShare);
  return before / step != now / step;
}

}  // namespace

absl::StatusOr<Extents> OperatorSummaries::CohortsFor(
    const v1::ListOperatorsRequest& request, const RunFilter& filter) {
  const auto is_known = [](const std::string& label) {
    return label == "method" || CohortKey::HasLabel(label);
  };
  Extents cohorts;
  if (!VariantOf(filter.selector) ||
      !std::ranges::all_of(request.split_by(), is_known)) {
    return cohorts;
  }
  int64_t runs = 0;
  // Parts are left out only if all their runs are outside the time range, so
  // an extent is that of all the runs that a digest gets.
  RETURN_IF_ERROR(store_.ListParts(filter, [&](const CohortPart& part) {
    if (!Reaches(part.extent, filter)) return true;
    cohorts[part.key].Merge(part.extent);
    runs += part.extent.runs;
    return cohorts.size() <= kMostCohorts;
  }));
  if (cohorts.size() > kMostCohorts ||
      runs < options_.least_runs * std::ssize(cohorts)) {
    cohorts.clear();
  }
  return cohorts;
}

absl::StatusOr<std::shared_ptr<const OperatorSummaries::Kept>>
OperatorSummaries::Find(const CohortKey& key, const Extent& extent,
                        const std::string& variant) {
  const auto serves = [&extent](const Seal& seal) {
    return seal.generation == extent.generation && seal.last <= extent.last;
  };
  std::shared_ptr<const Kept> kept = cache_.Find(key.ToString() + variant);
  if (kept != nullptr && serves(kept->seal)) return kept;
  if (!variant.empty() || extent.runs < options_.least_stored_runs)
    return nullptr;
  ASSIGN_OR_RETURN(const std::vector<Summary> stored,
                   store_.ReadSummaries(SummaryKind::kOperators, {key}));
  const auto unsealed = stored.empty() ? std::nullopt : Unseal(stored[0].data);
  if (!unsealed || !serves(unsealed->seal)) return nullptr;
  kept = std::make_shared<const Kept>(
      Kept{unsealed->seal, OperatorDigest::Decode(unsealed->content)});
  cache_.Put(key.ToString(), kept, kept->digest.Bytes());
  return kept;
}

absl::StatusOr<OperatorPools> OperatorSummaries::Pool(
    const v1::ListOperatorsRequest& request, const RunFilter& filter,
    const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const Extents cohorts, CohortsFor(request, filter));
  if (cohorts.empty()) {
    return ScanIntoPools(store_, request, filter, options_.window, alive);
  }
  const std::string variant = VariantOf(filter.selector).value_or("");
  OperatorPools pools(request);
  std::vector<DigestGap> gaps;
  std::vector<CohortKey> keys;
  for (const auto& [key, extent] : cohorts) {
    RETURN_IF_ERROR(alive());
    std::shared_ptr<const Kept> kept;
    if (IsWithin(extent, filter)) {
      ASSIGN_OR_RETURN(kept, Find(key, extent, variant));
    }
    if (kept != nullptr && kept->seal.last == extent.last) {
      RETURN_IF_ERROR(pools.Add(LabelsOf(key), kept->digest));
      continue;
    }
    DigestGap& gap = gaps.emplace_back(DigestGap{key, extent});
    if (kept != nullptr) {
      gap.after = kept->seal.last;
      gap.digest = kept->digest;
      gap.runs_before = kept->digest.tally.launches.runs;
    }
    keys.push_back(key);
  }
  const auto take = [&](DigestGap& gap) {
    const Extent& extent = gap.extent;
    const auto kept = std::make_shared<const Kept>(
        Kept{{extent.generation, extent.last}, std::move(gap.digest)});
    if (IsWithin(extent, filter)) {
      cache_.Put(gap.key.ToString() + variant, kept, kept->digest.Bytes());
      if (variant.empty() && extent.runs >= options_.least_stored_runs &&
          HasGrownMuch(gap.runs_before, extent.runs)) {
        store_.KeepSummaries(
            SummaryKind::kOperators,
            {{gap.key, Sealed(kept->seal, kept->digest.Encode())}});
      }
    }
    return pools.Add(LabelsOf(gap.key), kept->digest);
  };
  RunFilter narrowed = filter;
  narrowed.selector = Narrowed(filter.selector, keys);
  RETURN_IF_ERROR(ScanIntoDigests(
      store_, narrowed, std::move(gaps),
      {.window = options_.window, .max_open_bytes = options_.max_open_bytes},
      alive, take));
  return pools;
}

}  // namespace fleetprof
