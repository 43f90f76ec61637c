#include "server/admin/retention.h"

#include <algorithm>

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr size_t kRunsPerStep = 5000;
constexpr uint64_t kRowBytes = 1024;  // What any run takes in the index.

struct Candidates {
  std::vector<Sequence> runs;
  // More than each takes in the store, which is less than its payload.
  std::vector<uint64_t> bytes;

  // Keeps no more than it takes to free `wanted` bytes.
  void Trim(uint64_t wanted) {
    size_t count = 0;
    for (uint64_t sum = 0; count < runs.size() && sum < wanted; ++count) {
      sum += bytes[count];
    }
    runs.resize(count);
  }
};

// One step's worth of the oldest runs of `filter` that are not pinned.
absl::StatusOr<Candidates> Oldest(RunStore& store,
                                  const RetentionPolicy& policy,
                                  const RunFilter& filter) {
  Candidates oldest;
  RETURN_IF_ERROR(store.List(
      filter, Order::kOldestFirst, [&](Sequence sequence, const v1::Run& run) {
        if (std::any_of(
                policy.pins.begin(), policy.pins.end(),
                [&](const Selector& pin) { return pin.Matches(run); })) {
          return true;
        }
        uint64_t bytes = kRowBytes + run.payload_bytes() + run.ByteSizeLong() +
                         run.event_count() * sizeof(uint64_t);
        for (const v1::Artifact& artifact : run.artifacts()) {
          bytes += artifact.size_bytes();
        }
        oldest.runs.push_back(sequence);
        oldest.bytes.push_back(bytes);
        return oldest.runs.size() < kRunsPerStep;
      }));
  return oldest;
}

uint64_t Excess(UpkeepStore& store, const RetentionPolicy& policy) {
  if (policy.max_bytes == 0) return 0;
  const uint64_t used = store.Size().live_bytes;
  return used - std::min(used, policy.max_bytes);
}

}  // namespace

absl::StatusOr<size_t> ApplyRetention(Store& store,
                                      const RetentionPolicy& policy,
                                      absl::Time now,
                                      const std::function<bool()>& stopping) {
  const absl::Time cutoff = now - policy.max_age;
  size_t deleted = 0;
  RunFilter aged = {.until = cutoff};
  while (cutoff != absl::InfinitePast() && !stopping()) {
    ASSIGN_OR_RETURN(const Candidates oldest, Oldest(store, policy, aged));
    if (oldest.runs.empty()) break;
    RETURN_IF_ERROR(store.Delete(oldest.runs));
    deleted += oldest.runs.size();
    aged.after = oldest.runs.back();
  }
  if (deleted > 0) RETURN_IF_ERROR(store.Reclaim(cutoff));
  for (RunFilter any; !stopping() && Excess(store, policy) > 0;) {
    // The size is taken after the runs are picked. If another server is at work
    // too, this one then deletes the same runs, and not the next ones as well.
    ASSIGN_OR_RETURN(Candidates oldest, Oldest(store, policy, any));
    RETURN_IF_ERROR(store.Reclaim(cutoff));
    const uint64_t excess = Excess(store, policy);
    if (excess == 0) break;
    if (oldest.runs.empty()) {
      LogWarning("the store is past its size, and no run may be deleted",
                 {{"excess", FormatBytes(static_cast<double>(excess))}});
      break;
    }
    oldest.Trim(excess);
    RETURN_IF_ERROR(store.Delete(oldest.runs));
    RETURN_IF_ERROR(store.Reclaim(cutoff));
    deleted += oldest.runs.size();
    any.after = oldest.runs.back();
  }
  return deleted;
}

}  // namespace fleetprof
