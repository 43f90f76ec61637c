#include "server/admin/retention.h"

#include <algorithm>

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr size_t kRunsPerStep = 5000;

// The oldest runs of `filter` that are not pinned: one step's worth, and no
// more than it takes for their payloads to add up to `bytes`. A run takes less
// room than its payload, so that is never too many.
absl::StatusOr<std::vector<Sequence>> Oldest(RunStore& store,
                                             const RetentionPolicy& policy,
                                             const RunFilter& filter,
                                             uint64_t bytes) {
  std::vector<Sequence> runs;
  uint64_t sum = 0;
  RETURN_IF_ERROR(store.List(
      filter, Order::kOldestFirst, [&](Sequence sequence, const v1::Run& run) {
        if (std::any_of(
                policy.pins.begin(), policy.pins.end(),
                [&](const Selector& pin) { return pin.Matches(run); })) {
          return true;
        }
        runs.push_back(sequence);
        sum += run.payload_bytes() + run.ByteSizeLong() +
               run.event_count() * sizeof(uint64_t);
        for (const v1::Artifact& artifact : run.artifacts()) {
          sum += artifact.size_bytes();
        }
        return runs.size() < kRunsPerStep && sum < bytes;
      }));
  return runs;
}

uint64_t Excess(RunStore& store, const RetentionPolicy& policy) {
  if (policy.max_bytes == 0) return 0;
  const uint64_t used = store.Size().live_bytes;
  return used - std::min(used, policy.max_bytes);
}

}  // namespace

absl::StatusOr<size_t> ApplyRetention(RunStore& store,
                                      const RetentionPolicy& policy,
                                      absl::Time now,
                                      const std::function<bool()>& stopping) {
  const absl::Time cutoff = now - policy.max_age;
  size_t deleted = 0;
  RunFilter aged = {.until = cutoff};
  while (cutoff != absl::InfinitePast() && !stopping()) {
    ASSIGN_OR_RETURN(const auto runs, Oldest(store, policy, aged, UINT64_MAX));
    if (runs.empty()) break;
    RETURN_IF_ERROR(store.Delete(runs));
    deleted += runs.size();
    aged.after = runs.back();
  }
  if (deleted > 0) RETURN_IF_ERROR(store.Reclaim(cutoff));
  RunFilter any;
  while (!stopping()) {
    const uint64_t excess = Excess(store, policy);
    if (excess == 0) break;
    ASSIGN_OR_RETURN(const auto runs, Oldest(store, policy, any, excess));
    if (runs.empty()) {
      LogWarning("the store is past its size, and no run may be deleted",
                 {{"excess", FormatBytes(static_cast<double>(excess))}});
      break;
    }
    RETURN_IF_ERROR(store.Delete(runs));
    RETURN_IF_ERROR(store.Reclaim(cutoff));
    deleted += runs.size();
    any.after = runs.back();
  }
  return deleted;
}

}  // namespace fleetprof
