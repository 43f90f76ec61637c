#include "server/fleet/launch_summaries.h"

#include <map>
#include <utility>

#include "absl/time/clock.h"
#include "analysis/history/cohort_codec.h"
#include "base/status.h"
#include "proto/values.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

constexpr size_t kSummariesAtOnce = 512;
// A larger cohort is not written again with each run, but once it is quiet.
constexpr int64_t kMostRunsWhileBusy = 256;
constexpr absl::Duration kQuiet = absl::Minutes(10);

Seal SealOf(const Extent& extent) { return {extent.generation, extent.last}; }

}  // namespace

class LaunchSummaries::Reading {
 public:
  Reading(LaunchSummaries& owner, Extents wanted, const RunFilter& filter,
          const AliveCheck& alive)
      : store_(owner.store_),
        least_stored_runs_(owner.least_stored_runs_),
        cache_(owner.cache_),
        filter_(filter),
        variant_(VariantOf(filter.selector).value_or("")),
        alive_(alive),
        missing_(std::move(wanted)) {}

  absl::StatusOr<std::vector<std::shared_ptr<const Cohort>>> Finish() && {
    RETURN_IF_ERROR(alive_());
    TakeFromCache();
    if (variant_.empty()) RETURN_IF_ERROR(TakeFromSummaries());
    std::map<std::string, std::vector<CohortKey>> builds;
    for (const auto& [key, extent] : missing_) builds[key.build].push_back(key);
    absl::Status status;
    for (const auto& [build, keys] : builds) {
      if (status.ok()) status = MakeFromRuns(keys);
      if (made_.size() >= kSummariesAtOnce) Write();
    }
    Write();
    RETURN_IF_ERROR(status);
    return std::move(cohorts_);
  }

 private:
  void TakeFromCache() {
    std::erase_if(missing_, [this](const auto& entry) {
      const auto& [key, extent] = entry;
      if (!IsWithin(extent, filter_)) return !Reaches(extent, filter_);
      const auto kept = cache_.Find(key.ToString() + variant_);
      if (kept == nullptr || kept->seal != SealOf(extent)) return false;
      cohorts_.push_back(kept->cohort);
      return true;
    });
  }

  absl::Status TakeFromSummaries() {
    std::vector<std::vector<CohortKey>> batches;
    for (const auto& [key, extent] : missing_) {
      if (!IsWithin(extent, filter_) || extent.runs < least_stored_runs_)
        continue;
      if (batches.empty() || batches.back().size() == kSummariesAtOnce) {
        batches.emplace_back();
      }
      batches.back().push_back(key);
    }
    for (const std::vector<CohortKey>& keys : batches) {
      RETURN_IF_ERROR(alive_());
      ASSIGN_OR_RETURN(const std::vector<Summary> summaries,
                       store_.ReadSummaries(SummaryKind::kLaunches, keys));
      for (const auto& [key, data] : summaries) {
        const auto wanted = missing_.find(key);
        const std::optional<Unsealed> kept = Unseal(data);
        if (!kept || kept->seal != SealOf(wanted->second)) continue;
        Take(DecodeCohort(key, kept->content), wanted->second);
        missing_.erase(wanted);
      }
    }
    return absl::OkStatus();
  }

  // For cohorts of one build, whose runs the store's index finds together.
  absl::Status MakeFromRuns(const std::vector<CohortKey>& keys) {
    Extent all;
    std::map<CohortKey, CohortBuilder> open;
    for (const CohortKey& key : keys) {
      all.Merge(missing_.at(key));
      open.try_emplace(key, key, filter_.selector);
    }
    const RunFilter runs = {.selector = Narrowed(filter_.selector, keys),
                            .after = all.first - 1,
                            .before = all.last + 1};
    RETURN_IF_ERROR(ReadSamples(
        store_, runs, alive_,
        [&](Sequence sequence, const v1::Run& run, const RunSamples& samples) {
          const auto own = open.find(CohortKey::Of(run));
          if (own != open.end() && sequence <= missing_.at(own->first).last &&
              IsInTimeRange(filter_, FromTimestamp(run.receive_time()))) {
            own->second.Add(run, samples);
          }
        }));
    for (auto& [key, builder] : open) {
      const Extent& extent = missing_.at(key);
      const auto cohort = std::move(builder).Finish();
      Take(cohort, extent);
      if (variant_.empty() && IsWithin(extent, filter_) &&
          extent.runs >= least_stored_runs_ &&
          (extent.runs <= kMostRunsWhileBusy ||
           absl::Now() - extent.latest > kQuiet)) {
        made_.push_back({key, Sealed(SealOf(extent), EncodeCohort(*cohort))});
      }
    }
    return absl::OkStatus();
  }

  void Take(const std::shared_ptr<const Cohort>& cohort, const Extent& extent) {
    cohorts_.push_back(cohort);
    if (!IsWithin(extent, filter_)) return;
    cache_.Put(cohort->key.ToString() + variant_,
               std::make_shared<const Kept>(Kept{SealOf(extent), cohort}),
               cohort->Bytes());
  }

  void Write() {
    store_.KeepSummaries(SummaryKind::kLaunches, std::exchange(made_, {}));
  }

  Store& store_;
  const int64_t least_stored_runs_;
  Cache<Kept>& cache_;
  const RunFilter& filter_;
  const std::string variant_;
  const AliveCheck& alive_;
  Extents missing_;
  std::vector<std::shared_ptr<const Cohort>> cohorts_;
  std::vector<Summary> made_;
};

absl::StatusOr<History> LaunchSummaries::Read(std::vector<CohortKey> cohorts,
                                              const RunFilter& filter,
                                              const AliveCheck& alive) {
  ASSIGN_OR_RETURN(Extents wanted, ExtentsOf(store_, std::move(cohorts)));
  ASSIGN_OR_RETURN(const auto read,
                   Reading(*this, std::move(wanted), filter, alive).Finish());
  ASSIGN_OR_RETURN(const auto order, store_.OrderOfBuilds());
  return History(read, *order);
}

absl::StatusOr<History> LaunchSummaries::Scan(const RunFilter& filter,
                                              const AliveCheck& alive) {
  HistoryBuilder builder(filter.selector);
  RETURN_IF_ERROR(ReadSamples(
      store_, filter, alive,
      [&builder](Sequence, const v1::Run& run, const RunSamples& samples) {
        builder.Add(run, samples);
      }));
  ASSIGN_OR_RETURN(const auto order, store_.OrderOfBuilds());
  return std::move(builder).Finish(*order);
}

}  // namespace fleetprof
