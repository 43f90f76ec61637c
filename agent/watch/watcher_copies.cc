// The life of one file under a Watcher: copied when it is closed, described by
// its sidecar, and offered to the Taker when it has settled or was replaced.

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "agent/watch/watcher.h"
#include "base/limits.h"
#include "base/log.h"
#include "schema/calls/folder.h"

namespace fleetprof {
namespace {

// With this much in memory, further files are read only once they have settled.
constexpr uint64_t kMaxCopiedBytes = 64 * kMiB;
constexpr absl::Duration kLongestRetry = absl::Seconds(30);
// Reading a file that keeps growing takes at most this share of the time.
constexpr int kGrowingReadShare = 50;
constexpr char kReplaced[] = "replaced or deleted before it could be read";

}  // namespace

void Watcher::Consider(const std::string& path, Backlog* backlog) {
  const std::optional<Stamp> stamp = Stamp::Of(path);
  if (!stamp) {
    ConsiderGone(path, backlog);
    return;
  }
  // Two writes may leave one stamp, if they fall in one tick of its clock.
  const bool written = !writes_.UnreadOf(path).orders.empty();
  if (taker_.IsTaken(path, *stamp) && !written && !pending_.contains(path)) {
    return;
  }
  FollowRename(path, *stamp);
  Pending& pending = pending_[path];
  if ((!pending.copy || pending.copy->stamp != *stamp || written) &&
      !Sight(path, *stamp, pending, backlog)) {
    return;
  }
  if (!pending.copy) return;
  Copy& copy = *pending.copy;
  const absl::Duration quiet = absl::Now() - copy.since;
  if (quiet < options_.settle) {
    Describe(copy, /*settled=*/false);
    ++backlog->settling;
  } else if (Offer(copy, quiet, backlog)) {
    Release(pending);
    pending_.erase(path);
  } else if (copied_bytes_ > kMaxCopiedBytes) {
    DropContent(copy);
  }
}

void Watcher::ConsiderGone(const std::string& path, Backlog* backlog) {
  writes_.Update();
  if (Stamp::Of(path)) return;
  const std::vector<uint64_t> unread = writes_.TakeUnread(path).orders;
  writes_.Forget(path);
  sidecars_.NoteDumps(path, unread);
  CountMissed(path, unread.size(), kReplaced);
  const auto found = pending_.find(path);
  if (found == pending_.end()) return;
  // It may yet turn up under another name, or get its sidecar.
  if (std::optional<Copy>& copy = found->second.copy;
      copy && absl::Now() - copy->since < options_.settle &&
      copied_bytes_ <= kMaxCopiedBytes) {
    Describe(*copy, /*settled=*/false);
    ++backlog->settling;
    return;
  }
  Retire(found->second);
  pending_.erase(found);
}

// If the file at `path` was copied under a name that it has lost, brings the
// copy along.
void Watcher::FollowRename(const std::string& path, const Stamp& stamp) {
  const auto known = copied_paths_.find(stamp.Identity());
  if (known == copied_paths_.end() || known->second == path) return;
  const std::string old_path = known->second;
  if (const auto there = Stamp::Of(old_path);
      there && there->inode == stamp.inode) {
    return;
  }
  std::optional<Copy>& copy = pending_[old_path].copy;
  if (!copy || copy->stamp.Lineage() != stamp.Lineage()) return;
  Pending& pending = pending_[path];
  Retire(pending);
  copy->path = copied_paths_[stamp.Identity()] = path;
  copy->stamp = stamp;
  if (copy->content) {
    copy->content->run.set_source_name(std::filesystem::path(path).filename());
  }
  if (copy->run)
    copy->run->run.set_source_name(std::filesystem::path(path).filename());
  pending = {.stamp = stamp,
             .since = copy->since,
             .copy = std::exchange(copy, std::nullopt)};
}

// Copies a file that has changed. False if it is still being written.
bool Watcher::Sight(const std::string& path, const Stamp& stamp,
                    Pending& pending, Backlog* backlog) {
  const absl::Time now = absl::Now();
  if (pending.stamp != stamp) {
    // A change that was seen is dated by this clock, not by a file server's.
    const bool seen = pending.stamp || !writes_.UnreadOf(path).orders.empty();
    pending.since = seen ? now : std::min(now, stamp.changed);
    pending.stamp = stamp;
  }
  writes_.Update();
  const Writer writer = writes_.WriterOf(path);
  const bool grew = pending.copy && stamp.size >= pending.copy->stamp.size &&
                    stamp.Lineage() == pending.copy->stamp.Lineage();
  if (writer == Writer::kOpen ||
      (writer == Writer::kLikely &&
       now - pending.since < options_.taking.patience)) {
    if (!grew) Retire(pending);
    ++backlog->open;
    return false;
  }
  if (grew && now < pending.next_read) {
    ++backlog->settling;
    return false;
  }
  Copy next;
  next.path = next.first_path = path;
  next.stamp = stamp;
  next.writer = writer;
  next.recording = calls::IsRecording(path);
  next.since = pending.since;
  // A recording grows, and its start is no run of its own.
  if (!next.recording && (pending.copy || (copied_bytes_ < kMaxCopiedBytes &&
                                           backlog->no_room == 0))) {
    Read(next);
  }
  writes_.Update();
  if (Stamp::Of(path) != stamp) {
    DropContent(next);
    ++backlog->settling;
    return false;
  }
  next.written = {writes_.OrderOf(path), stamp.changed};
  if (grew && pending.copy && stamp.size > pending.copy->stamp.size &&
      stamp.size > kMiB) {
    pending.next_read = now + std::min(options_.settle,
                                       kGrowingReadShare * (absl::Now() - now));
  }
  Replace(pending, std::move(next), writes_.TakeUnread(path));
  return true;
}

// Puts `next` in the place of the file's last copy, which is retired unless it
// was only the start of `next`.
void Watcher::Replace(Pending& pending, Copy next,
                      const FolderWrites::Unread& unread) {
  const std::string path = next.path;
  sidecars_.NoteDumps(path, unread.orders);
  next.seen_written = !unread.orders.empty();
  const absl::string_view bytes =
      next.content ? next.content->payload.view() : "";
  const size_t overwritten = unread.orders.size() - (next.seen_written ? 1 : 0);
  const bool log = (overwritten > 0 || pending.copy) && IsConsoleLog(bytes);
  bool extends = false;
  if (pending.copy) {
    Copy& last = *pending.copy;
    const bool starts = last.content && next.content &&
                        absl::StartsWith(bytes, last.content->payload.view());
    const bool same_size = next.stamp.size == last.stamp.size;
    extends =
        next.stamp.size > last.stamp.size && last.stamp.size > 0 &&
        (last.content ? starts : next.stamp.Lineage() == last.stamp.Lineage());
    if (starts && same_size && !next.seen_written) {  // It was only touched.
      next.written = last.written;
      next.first_path = last.first_path;
      next.seen_written = last.seen_written;
      Release(pending);
    } else if (next.recording ||
               (extends &&
                (!log || last.sidecar == nullptr ||
                 last.sidecar == sidecars_.Choose(path, next.written)))) {
      Release(pending);
    } else {
      Retire(pending);
    }
  } else {
    extends = log && overwritten > 0 && !taker_.Replaces(path, bytes);
  }
  // Writes that only added to the file lost nothing.
  CountMissed(path,
              extends ? unread.deleted : std::max(unread.deleted, overwritten),
              kReplaced);
  copied_paths_[next.stamp.Identity()] = path;
  Describe(pending.copy.emplace(std::move(next)), /*settled=*/false);
}

void Watcher::Read(Copy& copy) {
  absl::StatusOr<Submission> content = reader_.ReadContent(copy.path);
  copy.problem = content.status();
  if (!content.ok()) return;
  copied_bytes_ += content->payload.size();
  copy.content = *std::move(content);
}

// Chooses the sidecar, and loads the attachments while they are still those of
// this dump.
void Watcher::Describe(Copy& copy, bool settled) {
  const Sidecars::Version before = copy.sidecar;
  const Sidecars::Version latest = sidecars_.Latest(copy.path);
  if (latest != nullptr && taker_.Trailed(copy.path, *latest)) {
    latest->trailed = true;
  }
  if (!copy.sidecar_is_final) {
    copy.sidecar = sidecars_.Choose(copy.path, copy.written);
    if (copy.sidecar == nullptr && copy.first_path != copy.path) {
      copy.sidecar = sidecars_.Choose(copy.first_path, copy.written);
    }
  } else if (copy.failed) {
    copy.sidecar = latest;  // It may have been put right.
  }
  copy.sidecar_is_final |= settled;
  // A runner may write an attachment after its dump.
  const bool again = !copy.run || copy.sidecar != before ||
                     (settled && copy.sidecar == latest);
  if (!copy.content || !again) return;
  absl::StatusOr<Submission> run =
      copy.sidecar != nullptr && !copy.sidecar->said.ok()
          ? copy.sidecar->said.status()
          : reader_.Describe(copy.path, *copy.content,
                             copy.sidecar == nullptr ? RunDescription()
                                                     : *copy.sidecar->said);
  copy.problem = run.status();
  if (run.ok()) {
    copy.run = *std::move(run);
  } else if (copy.sidecar != before) {
    copy.run.reset();
  }
}

// Offers a file that is still there. True if nothing more is to be done.
bool Watcher::Offer(Copy& copy, absl::Duration quiet, Backlog* backlog) {
  const absl::Time now = absl::Now();
  if (now < copy.due &&
      (!copy.failed || copy.failed_with == sidecars_.Latest(copy.path))) {
    ++(copy.failed ? backlog->unreadable : backlog->settling);
    return false;
  }
  if (backlog->no_room > 0) {
    Describe(copy, /*settled=*/true);
    copy.no_room = true;
    ++backlog->no_room;
    return false;
  }
  if (!copy.content) Read(copy);
  if (Stamp::Of(copy.path) != copy.stamp && !copy.run) DropContent(copy);
  if ((!copy.content && copy.problem.ok()) ||
      (!copy.sidecar_is_final && sidecars_.IsBeingWritten(copy.path))) {
    ++backlog->settling;
    return false;
  }
  Describe(copy, /*settled=*/true);
  absl::StatusOr<Taker::Result> result =
      copy.run ? taker_.Take(copy, quiet) : copy.problem;
  if (result.ok()) {
    if (result->spooled) ++backlog->taken;
    if (result->wait) {
      copy.failed = false;
      copy.due = copy.since + *result->wait;
      ++backlog->settling;
    } else if (options_.remove && result->removable) {
      Remove(copy);
    }
    return !result->wait;
  }
  if (absl::IsDataLoss(result.status())) {
    CountMissed(copy.path, 1, result.status().message());
    taker_.Skip(copy);
    return true;
  }
  if (absl::IsResourceExhausted(result.status())) {
    full_ = result.status();
    copy.no_room = true;
    ++backlog->no_room;
    return false;
  }
  const bool no_run = copy.run && absl::IsInvalidArgument(result.status());
  Fail(copy, result.status(),
       no_run ? absl::InfiniteDuration()
              : std::clamp(quiet / 2, absl::Milliseconds(100), kLongestRetry));
  ++backlog->unreadable;
  return false;
}

// The file is tried again after `retry`, or when it or its sidecar changes.
void Watcher::Fail(Copy& copy, const absl::Status& why, absl::Duration retry) {
  const Sidecars::Version latest = sidecars_.Latest(copy.path);
  if (!std::exchange(copy.failed, true) || copy.failed_with != latest) {
    LogError("a file was not taken",
             {{"file", copy.path}, {"reason", why.message()}});
  }
  copy.failed_with = latest;
  copy.due = absl::Now() + retry;
  if (absl::IsOutOfRange(why) && !std::exchange(copy.counted, true)) {
    (void)outbox_.spool().CountDropped(1);
  }
  if (retry == absl::InfiniteDuration()) {
    copy.counted = true;
    DropContent(copy);
  }
}

// Takes the copy of a file that was replaced or deleted, or counts it.
void Watcher::Retire(Pending& pending) {
  if (!pending.copy) return;
  Copy& copy = *pending.copy;
  copy.failed = false;  // The latest sidecar is not its own.
  Describe(copy, /*settled=*/false);
  absl::Status status = copy.problem;
  if (copy.run) {
    status = taker_.Take(copy, absl::InfiniteDuration()).status();
    copy.counted |= absl::IsInvalidArgument(status);  // It was never whole.
  } else if (status.ok()) {
    status = absl::DataLossError(kReplaced);
  }
  if (!status.ok() && !copy.counted && !copy.recording) {
    CountMissed(copy.path, 1, status.message());
  }
  Release(pending);
}

void Watcher::Release(Pending& pending) {
  if (!pending.copy) return;
  DropContent(*pending.copy);
  const auto known = copied_paths_.find(pending.copy->stamp.Identity());
  if (known != copied_paths_.end() && known->second == pending.copy->path) {
    copied_paths_.erase(known);
  }
  pending.copy.reset();
}

void Watcher::DropContent(Copy& copy) {
  if (copy.content) copied_bytes_ -= copy.content->payload.size();
  copy.content.reset();
  copy.run.reset();
}

}  // namespace fleetprof
