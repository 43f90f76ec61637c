#include "agent/watch/watcher.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "agent/upload/conversions.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "schema/calls/folder.h"

namespace fleetprof {
namespace {

constexpr char kLockName[] = "/lock";
constexpr absl::Duration kStopCheckInterval = absl::Milliseconds(100);
// During a long scan, new files are copied this often.
constexpr absl::Duration kGlanceInterval = absl::Milliseconds(2);
// Whoever deletes the spool gets this long to finish.
constexpr absl::Duration kDeletionTime = absl::Milliseconds(200);

absl::StatusOr<Descriptor> LockLedger(const Ledger& ledger,
                                      const std::string& folder) {
  absl::StatusOr<Descriptor> lock = LockFile(ledger.folder() + kLockName);
  if (!absl::IsFailedPrecondition(lock.status())) return lock;
  return absl::FailedPreconditionError(
      folder + ": another agent is watching it with this spool");
}

bool RemoveTaken(const std::string& path) {
  if (unlink(path.c_str()) == 0) return true;
  LogWarning("a file was taken but not removed",
             {{"reason", ErrnoStatus(path).message()}});
  return false;
}

}  // namespace

absl::StatusOr<std::string> CanonicalPath(const std::string& path) {
  std::error_code error;
  std::string canonical = std::filesystem::canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), path);
  return canonical;
}

Watcher::Watcher(WatchOptions options, Outbox* outbox, const std::string& spool,
                 Ledger ledger, Descriptor lock)
    : options_(std::move(options)),
      outbox_(*outbox),
      spool_prefix_(absl::StartsWith(spool, options_.folder + "/") ? spool + "/"
                                                                   : ""),
      taker_(options_.taking, outbox, std::move(ledger)),
      lock_(std::move(lock)),
      reader_(options_.description, SubmissionReader::Access::kCopy),
      writes_(options_.folder, spool),
      sidecars_(&writes_, options_.settle) {}

absl::StatusOr<std::unique_ptr<Watcher>> Watcher::Open(WatchOptions options,
                                                       Outbox* outbox) {
  ASSIGN_OR_RETURN(options.folder, CanonicalPath(options.folder));
  if (std::error_code ignored;
      std::filesystem::is_other(options.folder, ignored)) {
    return Invalid(options.folder, ": not a folder or a regular file");
  }
  ASSIGN_OR_RETURN(const std::string spool,
                   CanonicalPath(outbox->spool().folder()));
  if (spool == options.folder) {
    return Invalid(spool, ": the spool needs a folder of its own");
  }
  ASSIGN_OR_RETURN(Ledger ledger,
                   Ledger::Open(&outbox->spool().fs(),
                                outbox->spool().folder() + "/watched/" +
                                    Sha256Hex(options.folder).substr(0, 16)));
  ASSIGN_OR_RETURN(Descriptor lock, LockLedger(ledger, options.folder));
  return std::unique_ptr<Watcher>(new Watcher(
      std::move(options), outbox, spool, std::move(ledger), std::move(lock)));
}

// Whether the spool can be used. One that was deleted is made again.
absl::StatusOr<bool> Watcher::KeepSpool() {
  Ledger& ledger = taker_.ledger();
  std::error_code ignored;
  if (!spool_lost_ &&
      std::filesystem::exists(ledger.folder() + kLockName, ignored) &&
      std::filesystem::exists(outbox_.spool().folder() + "/runs", ignored)) {
    return true;
  }
  if (!spool_lost_) spool_lost_ = absl::Now();
  if (absl::Now() < *spool_lost_ + kDeletionTime) return false;
  RETURN_IF_ERROR(ToStatus(outbox_.spool().Remake()));
  RETURN_IF_ERROR(ledger.Rewrite());
  lock_ = Descriptor();
  ASSIGN_OR_RETURN(lock_, LockLedger(ledger, options_.folder));
  ASSIGN_OR_RETURN(const auto paths, FindRuns(options_.folder));
  taker_.Resend({paths.begin(), paths.end()});
  spool_lost_.reset();
  return true;
}

absl::StatusOr<Watcher::Backlog> Watcher::Scan() {
  ASSIGN_OR_RETURN(const bool usable, KeepSpool());
  if (!usable) return Backlog{.settling = 1};
  writes_.Renew();
  Backlog glanced;
  Glance(&glanced);
  const absl::StatusOr<std::vector<std::string>> found =
      FindRuns(options_.folder);
  std::set<std::string> paths;
  if (found.ok()) paths.insert(found->begin(), found->end());
  for (const auto& [path, pending] : pending_) paths.insert(path);

  Backlog backlog;
  absl::Time next_glance = absl::Now() + kGlanceInterval;
  for (const std::string& path : paths) {
    if (StopRequested()) return backlog;
    if (spool_prefix_.empty() || !absl::StartsWith(path, spool_prefix_)) {
      Consider(path, &backlog);
    }
    if (absl::Now() < next_glance) continue;
    Glance(&glanced);
    next_glance = absl::Now() + kGlanceInterval;
  }
  backlog.taken += glanced.taken;
  RemoveSpentSidecars();
  sidecars_.ForgetUnused();
  RETURN_IF_ERROR(found.status());
  RETURN_IF_ERROR(
      About("what was taken could not be noted", taker_.ledger().EndScan()));
  return backlog;
}

void Watcher::Follow(absl::Time deadline) {
  while (!StopRequested() && absl::Now() < deadline) {
    writes_.Await(std::min(deadline, absl::Now() + kStopCheckInterval));
    if (!KeepSpool().value_or(false)) {
      WaitForStop(kStopCheckInterval);
      continue;
    }
    Backlog ignored;
    Glance(&ignored);
  }
}

// Looks at the files that were just written, renamed or deleted.
void Watcher::Glance(Backlog* backlog) {
  std::vector<std::string> dumps;
  for (const std::string& path : writes_.TakeChanged()) {
    if (IsSidecarName(path)) {
      sidecars_.Refresh(path);
    } else {
      dumps.push_back(path);
    }
  }
  for (const std::string& path : dumps) {
    sidecars_.NoteDumps(path, writes_.UnreadOf(path).orders);
    if (const auto stamp = Stamp::Of(path)) FollowRename(path, *stamp);
  }
  for (const std::string& path : dumps) Consider(path, backlog);
}

void Watcher::Finish(bool all) {
  Backlog ignored;
  Glance(&ignored);
  for (auto& [path, pending] : pending_) {
    if (!pending.copy) continue;
    Copy& copy = *pending.copy;
    if (const std::optional<Stamp> now = Stamp::Of(path); now != copy.stamp) {
      // A file that is growing is still there for the next start.
      if (all || !now || now->Lineage() != copy.stamp.Lineage() ||
          now->size <= copy.stamp.size) {
        Retire(pending);
      }
      continue;
    }
    Describe(copy, /*settled=*/false);
    if (all || copy.sidecar != sidecars_.Latest(path)) {
      if (Offer(copy, absl::Now() - copy.since, &ignored)) Release(pending);
    }
  }
  std::erase_if(pending_,
                [](const auto& file) { return !Stamp::Of(file.first); });
  RemoveSpentSidecars();
  taker_.ledger().Sync().IgnoreError();
}

void Watcher::Remove(const Copy& copy) {
  writes_.Update();
  if (Stamp::Of(copy.path) != copy.stamp ||
      !writes_.UnreadOf(copy.path).orders.empty()) {
    return;
  }
  if (copy.stamp.folder) {
    // Modules and the sidecar stay, since a later recording may share them.
    for (const std::string& stream :
         calls::FindStreams(copy.path).value_or(std::vector<std::string>())) {
      RemoveTaken(stream);
    }
  } else if (RemoveTaken(copy.path)) {
    taker_.NoteRemoved(copy);
    if (copy.sidecar != nullptr) sidecars_.Spend(copy.path, copy.sidecar);
  }
}

// A sidecar goes with the last of the files that share it.
void Watcher::RemoveSpentSidecars() {
  for (const auto& [path, sidecar] : sidecars_.TakeSpent()) {
    const std::string stem =
        path.substr(0, path.size() - absl::string_view(kSidecarSuffix).size());
    bool shared = false;
    for (auto at = pending_.lower_bound(stem);
         !shared && at != pending_.end() && absl::StartsWith(at->first, stem);
         ++at) {
      shared = FindSidecar(at->first) == path;
    }
    if (!shared) sidecars_.Remove(sidecar);
  }
}

void Watcher::CountMissed(const std::string& path, uint64_t count,
                          absl::string_view reason) {
  if (count == 0) return;
  missed_ += count;
  (void)outbox_.spool().CountDropped(count);
  LogError(
      "dumps were missed",
      {{"file", path}, {"count", absl::StrCat(count)}, {"reason", reason}});
}

void Watcher::CountThoseWithoutRoom() {
  uint64_t count = 0;
  for (auto& [path, pending] : pending_) {
    if (pending.copy && pending.copy->no_room &&
        !std::exchange(pending.copy->counted, true)) {
      ++count;
    }
  }
  if (count == 0) return;
  (void)outbox_.spool().CountDropped(count);
  LogWarning("files wait in the watched folder until there is room",
             {{"files", absl::StrCat(count)}, {"reason", full_.message()}});
}

}  // namespace fleetprof
