#include "agent/watch/command.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "agent/outbox/outbox.h"
#include "agent/watch/watcher.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/artifacts/load.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kScanInterval = absl::Milliseconds(100);

struct WatchFlags {
  std::string folder;
  OutboxFlags outbox;
  LabelFlags labels;
  std::string settle = "1s";
  std::string patience = "1m";
  bool once = false;
  bool remove = false;
};

// If a link in the folder's path now leads elsewhere, goes there.
absl::Status FollowLinks(const WatchOptions& options, Outbox& outbox,
                         std::unique_ptr<Watcher>& watcher) {
  const absl::StatusOr<std::string> folder = CanonicalPath(options.folder);
  if (!folder.ok() || *folder == watcher->folder()) return folder.status();
  ASSIGN_OR_RETURN(auto next, Watcher::Open(options, &outbox));
  watcher->Scan().IgnoreError();
  watcher->Finish(/*all=*/true);
  watcher = std::move(next);
  LogInfo("the folder has moved", {{"folder", watcher->folder()}});
  return absl::OkStatus();
}

void WatchUntilStopped(const WatchOptions& options, Outbox& outbox,
                       std::unique_ptr<Watcher>& watcher) {
  absl::Status trouble;
  bool short_of_room = false;
  for (absl::Duration wait; !StopRequested();
       watcher->Follow(absl::Now() + wait)) {
    const absl::Time start = absl::Now();
    spool::Usage before;
    if (short_of_room) (void)outbox.spool().GetUsage(&before);
    absl::Status status = FollowLinks(options, outbox, watcher);
    const absl::StatusOr<Watcher::Backlog> backlog = watcher->Scan();
    status.Update(backlog.status());
    if (!status.ok() && status != trouble) {
      LogError("the folder could not be scanned",
               {{"reason", status.message()}});
    }
    trouble = status;
    wait = kScanInterval;
    if (!backlog.ok()) continue;
    // Uploads make no room if the server is away, or others filled the disk.
    const bool nothing_to_upload =
        short_of_room && before.runs == 0 && backlog->taken == 0;
    short_of_room = backlog->no_room > 0;
    if (short_of_room && (nothing_to_upload || !outbox.draining())) {
      watcher->CountThoseWithoutRoom();
    }
    // Looking at a large folder in vain takes at most 2% of a core, or 20%
    // while a file is about to be ready.
    if (backlog->taken == 0) {
      const int factor = backlog->settling > 0 ? 5 : 50;
      wait =
          std::clamp(factor * (absl::Now() - start), wait, absl::Seconds(10));
    }
  }
}

absl::Status WatchOnce(Watcher& watcher, Outbox& outbox,
                       absl::Duration settle) {
  // Runners that are at work get a moment to finish, but not for ever.
  absl::Time deadline = absl::InfiniteFuture();
  Watcher::Backlog backlog;
  for (bool emptied = false; !StopRequested();) {
    ASSIGN_OR_RETURN(backlog, watcher.Scan());
    deadline = std::min(deadline, absl::Now() + settle + absl::Seconds(3));
    if (backlog.no_room > 0) {
      if (emptied && backlog.taken == 0) break;
      emptied = true;
      if (!outbox.Flush().ok()) break;
    } else if (backlog.settling + backlog.open == 0 || absl::Now() > deadline) {
      break;
    } else {
      watcher.Follow(absl::Now() + kScanInterval / 2);
    }
  }
  if (const int busy = backlog.settling + backlog.open; busy > 0) {
    PrintWarning(Counted(busy, "file") +
                 " still being written, and left for the next time");
  }
  if (backlog.no_room > 0) {
    watcher.CountThoseWithoutRoom();
    return absl::ResourceExhaustedError(
        Counted(backlog.no_room, "file") +
        " not taken, because the spool or its disk is full; see --max-spool");
  }
  const uint64_t lost = backlog.unreadable + watcher.missed();
  if (lost == 0) return absl::OkStatus();
  return Invalid(Counted(lost, "file"), " could not be taken");
}

absl::StatusOr<Exit> Watch(const WatchFlags& flags, const ClientFlags& client) {
  WatchOptions options = {.folder = flags.folder, .remove = flags.remove};
  ASSIGN_OR_RETURN(options.description, flags.labels.Parse());
  ASSIGN_OR_RETURN(options.settle,
                   About("--settle", ParseDuration(flags.settle)));
  ASSIGN_OR_RETURN(options.taking.patience,
                   About("--patience", ParseDuration(flags.patience)));
  options.taking.once = flags.once;
  RETURN_IF_ERROR(FindRuns(flags.folder).status());
  RETURN_IF_ERROR(LoadAttachments(options.description.attach).status());

  CatchStopSignals();
  ASSIGN_OR_RETURN(
      const auto outbox,
      Outbox::Open(flags.outbox, client, options.description.run.labels()));
  ASSIGN_OR_RETURN(auto watcher, Watcher::Open(options, outbox.get()));
  absl::Status watched;
  if (flags.once) {
    watched = WatchOnce(*watcher, *outbox, options.settle);
  } else {
    LogInfo("watching", {{"folder", flags.folder},
                         {"spool", flags.outbox.spool},
                         {"server", client.channel.address}});
    WatchUntilStopped(options, *outbox, watcher);
  }
  watcher->Finish(/*all=*/false);
  if (!watched.ok()) PrintError(watched.message());
  ASSIGN_OR_RETURN(const Exit exit, outbox->Finish());
  return watched.ok() ? exit : Exit::kError;
}

}  // namespace

void AddWatchCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "watch", "Send the dumps that runners write to a folder",
      "fleetprof-agent watch /data/dumps --spool /var/spool/fleetprof "
      "--model mv2 --build 41");
  auto& flags = command.Own<WatchFlags>();
  command.Add("DIR", &flags.folder, "The folder, with all below it").Required();
  flags.outbox.AddTo(command, client).Required();
  command.Add("--once", &flags.once, "Send what is there, then exit");
  command.Add("--remove", &flags.remove,
              "Delete each dump and its sidecar once the spool has them");
  command
      .Add("--settle", &flags.settle,
           "How long a dump must stay unchanged, and how late its sidecar may "
           "be")
      .Shown("DURATION");
  command
      .Add("--patience", &flags.patience,
           "How long to wait for the rest of a half-written file")
      .Shown("DURATION");
  flags.labels.AddTo(command);
  command.OnRun([&] { return Watch(flags, client); });
}

}  // namespace fleetprof
