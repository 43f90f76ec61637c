#include "server/admin/retention.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr size_t kRunsPerStep = 5000;
constexpr uint64_t kRowBytes = 1024;  // What any run takes in the index.
// An upload has one interval, and at least this, for its run to follow it.
constexpr absl::Duration kLeastGrace = absl::Seconds(5);
// A run or a file is large if fewer than this many would fill the store.
constexpr uint64_t kSmallPerStore = 64;

// More than the run takes in the store without its artifacts.
uint64_t MostBytesOf(const v1::Run& run) {
  return kRowBytes + run.payload_bytes() + run.ByteSizeLong() +
         run.event_count() * sizeof(uint64_t);
}

// Names whatever is large in the run, or is empty.
std::string LargeParts(const v1::Run& run, uint64_t large_bytes) {
  std::string parts = MostBytesOf(run) > large_bytes ? run.id() : "";
  for (const v1::Artifact& artifact : run.artifacts()) {
    if (artifact.size_bytes() > large_bytes) parts += " " + artifact.sha256();
  }
  return parts;
}

}  // namespace

std::vector<RunFilter> RetentionPolicy::Pinned() const {
  std::vector<RunFilter> filters;
  filters.reserve(pins.size());
  for (const Selector& pin : pins) filters.push_back({.selector = pin});
  return filters;
}

struct Retention::Candidates {
  // Keeps no more than it takes to free `wanted` bytes.
  void Trim(uint64_t wanted) {
    size_t count = 0;
    for (uint64_t sum = 0; count < runs.size() && sum < wanted; ++count) {
      sum += bytes[count];
    }
    runs.resize(count);
  }

  std::vector<Sequence> runs;
  std::vector<uint64_t> bytes;  // More than deleting each can free.
};

Retention::Retention(Store& store, RetentionPolicy policy,
                     std::function<bool()> stopping)
    : store_(store),
      policy_(std::move(policy)),
      stopping_(std::move(stopping)) {}

bool Retention::IsPinned(const v1::Run& run) const {
  return std::any_of(policy_.pins.begin(), policy_.pins.end(),
                     [&](const Selector& pin) { return pin.Matches(run); });
}

absl::StatusOr<Retention::Candidates> Retention::Oldest(
    const RunFilter& filter) {
  Candidates oldest;
  RETURN_IF_ERROR(store_.List(
      filter, Order::kOldestFirst, [&](Sequence sequence, const v1::Run& run) {
        if (IsPinned(run)) return true;
        uint64_t bytes = MostBytesOf(run);
        for (const v1::Artifact& artifact : run.artifacts()) {
          bytes += artifact.size_bytes();
        }
        oldest.runs.push_back(sequence);
        oldest.bytes.push_back(bytes);
        return oldest.runs.size() < kRunsPerStep;
      }));
  return oldest;
}

absl::StatusOr<uint64_t> Retention::Excess() {
  RETURN_IF_ERROR(store_.Reclaim(now_ - policy_.max_age));
  const uint64_t before = store_.Size().live_bytes;
  if (before <= policy_.max_bytes) return 0;
  ASSIGN_OR_RETURN(
      const UnusedArtifacts unused,
      store_.DropUnusedArtifacts(now_ - std::max(policy_.interval, kLeastGrace),
                                 before - policy_.max_bytes));
  pass_.unused_artifacts += unused.dropped;
  // Files come and go meanwhile, and none of them may cost a run.
  const uint64_t used =
      std::min(before - std::min(before, unused.dropped_bytes),
               store_.Size().live_bytes);
  return used - std::min(used, policy_.max_bytes + unused.kept_bytes);
}

absl::Status Retention::DeleteByAge() {
  RunFilter aged = {.until = now_ - policy_.max_age};
  while (aged.until != absl::InfinitePast() && !stopping_()) {
    ASSIGN_OR_RETURN(const Candidates oldest, Oldest(aged));
    if (oldest.runs.empty()) break;
    RETURN_IF_ERROR(store_.Delete(oldest.runs));
    pass_.runs_by_age += oldest.runs.size();
    aged.after = oldest.runs.back();
  }
  return pass_.runs_by_age > 0 ? store_.Reclaim(aged.until) : absl::OkStatus();
}

// Such a run came before the limit or a pin did. In its turn it would go too,
// but only after every older run had gone for nothing.
absl::Status Retention::DeleteOversized() {
  struct Alike {
    std::string id;  // Of one of them.
    std::vector<Sequence> runs;
  };
  std::map<std::string, Alike> by_large_parts;
  Sequence last = sized_up_;
  RETURN_IF_ERROR(store_.List({.after = sized_up_}, Order::kOldestFirst,
                              [&](Sequence sequence, const v1::Run& run) {
                                last = sequence;
                                const std::string parts = LargeParts(
                                    run, policy_.max_bytes / kSmallPerStore);
                                if (!parts.empty() && !IsPinned(run)) {
                                  Alike& alike = by_large_parts[parts];
                                  alike.id = run.id();
                                  alike.runs.push_back(sequence);
                                }
                                return !stopping_();
                              }));
  for (const auto& [parts, alike] : by_large_parts) {
    std::vector<RunFilter> kept = policy_.Pinned();
    kept.push_back({.id = alike.id});
    ASSIGN_OR_RETURN(const uint64_t bytes, store_.SizeWithOnly(kept));
    if (bytes <= policy_.max_bytes) continue;
    RETURN_IF_ERROR(store_.Delete(alike.runs));
    pass_.runs_by_size += alike.runs.size();
  }
  sized_up_ = last;
  return absl::OkStatus();
}

absl::Status Retention::DeleteBySize() {
  if (policy_.max_bytes == 0 || store_.Size().live_bytes <= policy_.max_bytes) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(uint64_t excess, Excess());
  if (excess == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const uint64_t least, store_.SizeWithOnly(policy_.Pinned()));
  if (least >= policy_.max_bytes) {
    pass_.excess_bytes = excess;
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(DeleteOversized());
  for (RunFilter any; !stopping_();) {
    // The size is taken after the runs are picked. If another server is at work
    // too, this one then deletes the same runs, and not the next ones as well.
    ASSIGN_OR_RETURN(Candidates oldest, Oldest(any));
    ASSIGN_OR_RETURN(excess, Excess());
    if (excess == 0 || oldest.runs.empty()) {
      pass_.excess_bytes = excess;
      break;
    }
    oldest.Trim(excess);
    RETURN_IF_ERROR(store_.Delete(oldest.runs));
    pass_.runs_by_size += oldest.runs.size();
    any.after = oldest.runs.back();
  }
  return absl::OkStatus();
}

RetentionPass Retention::Apply(absl::Time now) {
  now_ = now;
  pass_ = {};
  pass_.status = DeleteByAge();
  if (pass_.status.ok()) pass_.status = DeleteBySize();
  if (pass_.runs_by_age + pass_.runs_by_size + pass_.unused_artifacts > 0) {
    LogInfo("retention deleted",
            {{"runs_by_age", absl::StrCat(pass_.runs_by_age)},
             {"runs_by_size", absl::StrCat(pass_.runs_by_size)},
             {"unused_artifacts", absl::StrCat(pass_.unused_artifacts)}});
  }
  if (pass_.excess_bytes > 0) {
    LogWarning(
        "the store is past its size, and deleting runs cannot mend that; "
        "raise --max-size or pin less",
        {{"excess", FormatBytes(static_cast<double>(pass_.excess_bytes))}});
  }
  return pass_;
}

}  // namespace fleetprof
