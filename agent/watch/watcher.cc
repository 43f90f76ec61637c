#include "agent/watch/watcher.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "google/protobuf/text_format.h"
#include "schema/calls/folder.h"
#include "schema/formats/decode.h"

namespace fleetprof {
namespace {

constexpr uint64_t kMaxEarlyBytes = 4 * kMiB;
constexpr absl::Duration kRetryUnreadable = absl::Seconds(30);

// Among runs, only a call recording is.
bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

// A read lease is refused while any process has the file open for writing.
// Where leases are not to be had, as on another user's file, this says no.
bool IsOpenForWriting(const std::string& path) {
  if (IsFolder(path)) return calls::IsBeingRecorded(path);
  const absl::StatusOr<Descriptor> file = OpenFile(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return false;
  // A writer that comes just now breaks the lease; SIGIO would be fatal.
  fcntl(file->get(), F_SETSIG, SIGURG);
  if (fcntl(file->get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(file->get(), F_SETLEASE, F_UNLCK);
  return false;
}

bool RemoveTaken(const std::string& path) {
  if (unlink(path.c_str()) == 0) return true;
  LogWarning("a file was taken but not removed",
             {{"reason", ErrnoStatus(path).message()}});
  return false;
}

absl::Status Decodes(const Submission& submission) {
  return DecodeRun(submission.run, submission.payload, submission.attachments)
      .status();
}

absl::StatusOr<std::string> Canonical(const std::string& path) {
  std::error_code error;
  std::string canonical = std::filesystem::canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), path);
  return canonical;
}

}  // namespace

struct Watcher::Stamp {
  // A recording changes with its streams and modules, not with its neighbours.
  static std::optional<Stamp> Of(const std::string& path) {
    std::optional<Stamp> stamp = OfFile(path);
    if (!stamp || !IsFolder(path)) return stamp;
    *stamp = {stamp->inode, 0, absl::UnixEpoch(), absl::UnixEpoch()};
    for (const std::string& file : calls::FindStreamsAndModules(path)) {
      const Stamp part = OfFile(file).value_or(*stamp);
      stamp->size += part.size;
      stamp->modified = std::max(stamp->modified, part.modified);
      stamp->changed = std::max(stamp->changed, part.changed);
    }
    return stamp;
  }

  static std::optional<Stamp> OfFile(const std::string& path) {
    struct stat info = {};
    if (stat(path.c_str(), &info) != 0) return std::nullopt;
    return Stamp{.inode = info.st_ino,
                 .size = static_cast<uint64_t>(info.st_size),
                 .modified = absl::TimeFromTimespec(info.st_mtim),
                 .changed = absl::TimeFromTimespec(info.st_ctim)};
  }

  // Dumps of one model have one size, and a copy may keep an old modification
  // time, so the time of the last change of any kind is part of it.
  std::string Text() const {
    return absl::StrCat(size, " ", absl::ToUnixNanos(modified), " ",
                        absl::ToUnixNanos(changed));
  }
  // What a rename leaves as it is, in a form that no path has.
  std::string Identity() const {
    return absl::StrCat(inode, " ", size, " ", absl::ToUnixNanos(modified));
  }
  bool operator==(const Stamp&) const = default;

  uint64_t inode;
  uint64_t size;
  absl::Time modified;
  absl::Time changed;
};

Watcher::Watcher(WatchOptions options, Outbox* outbox, Ledger ledger,
                 Descriptor lock)
    : options_(std::move(options)),
      outbox_(*outbox),
      ledger_(std::move(ledger)),
      lock_(std::move(lock)),
      reader_(options_.description, SubmissionReader::Access::kCopy) {}

absl::StatusOr<std::unique_ptr<Watcher>> Watcher::Open(WatchOptions options,
                                                       Outbox* outbox) {
  ASSIGN_OR_RETURN(options.folder, Canonical(options.folder));
  ASSIGN_OR_RETURN(const std::string spool,
                   Canonical(outbox->spool().folder()));
  if (spool == options.folder) {
    return Invalid(spool, ": the spool needs a folder of its own");
  }
  const std::string state =
      spool + "/watched/" + Sha256Hex(options.folder).substr(0, 16);
  ASSIGN_OR_RETURN(Ledger ledger, Ledger::Open(&outbox->spool().fs(), state));
  absl::StatusOr<Descriptor> lock = LockFile(state + "/lock");
  if (absl::IsFailedPrecondition(lock.status())) {
    return absl::FailedPreconditionError(
        options.folder + ": another agent is watching it with this spool");
  }
  RETURN_IF_ERROR(lock.status());
  const bool holds_spool = absl::StartsWith(spool, options.folder + "/");
  std::unique_ptr<Watcher> watcher(new Watcher(
      std::move(options), outbox, std::move(ledger), *std::move(lock)));
  if (holds_spool) watcher->spool_prefix_ = spool + "/";
  return watcher;
}

absl::StatusOr<Watcher::Backlog> Watcher::Scan() {
  ASSIGN_OR_RETURN(const auto paths, FindRuns(options_.folder));
  Backlog backlog;
  for (const std::string& path : paths) {
    if (StopRequested()) {
      RETURN_IF_ERROR(ledger_.Sync());
      return backlog;
    }
    if (spool_prefix_.empty() || !absl::StartsWith(path, spool_prefix_)) {
      Consider(path, &backlog);
    }
  }
  for (auto at = pending_.begin(); at != pending_.end();) {
    const bool gone = !std::exchange(at->second.seen, false);
    if (gone) SpoolEarly(at->first, "", &at->second);
    at = gone ? pending_.erase(at) : std::next(at);
  }
  RETURN_IF_ERROR(ledger_.EndScan());
  return backlog;
}

void Watcher::Consider(const std::string& path, Backlog* backlog) {
  const std::optional<Stamp> stamp = Stamp::Of(path);
  if (!stamp) return;
  (void)ledger_.Find(stamp->Identity());  // So that the ledger keeps it.
  const Ledger::Entry* taken = ledger_.Find(path);
  if (taken != nullptr && taken->stamp == Ledger::Digest(stamp->Text())) return;

  const absl::Time now = absl::Now();
  std::string state = stamp->Text();
  absl::Time changed = stamp->changed;
  if (const std::optional<Stamp> sidecar = Stamp::Of(FindSidecar(path))) {
    absl::StrAppend(&state, " ", sidecar->Text());
    changed = std::max(changed, sidecar->changed);
  }
  Pending& pending = pending_[path];
  pending.seen = true;
  if (pending.state != state) {
    // A change that was seen is dated by this clock, not by a file server's.
    pending.since = pending.state.empty() ? std::min(now, changed) : now;
    pending.state = state;
    pending.problem = absl::OkStatus();
    pending.retry_at = absl::InfinitePast();
  }
  const absl::Duration quiet = now - pending.since;
  const bool patient = quiet < options_.patience;

  if (now < pending.retry_at) {
    ++backlog->unreadable;
  } else if (backlog->no_room > 0 && quiet >= options_.settle) {
    pending.no_room = true;
    ++backlog->no_room;
  } else if (IsOpenForWriting(path)) {
    ++backlog->open;
  } else if (quiet < options_.settle || (patient && !pending.problem.ok())) {
    if (pending.problem.ok()) ReadEarly(path, *stamp, &pending);
    ++backlog->settling;
  } else if (const absl::Status status = Take(path, *stamp, patient, &pending);
             status.ok()) {
    pending_.erase(path);
    ++backlog->taken;
  } else if (absl::IsResourceExhausted(status)) {
    full_ = status;
    pending.no_room = true;
    ++backlog->no_room;
  } else if (absl::IsAborted(status) || patient) {
    pending.problem = status;
    ++backlog->settling;
  } else {
    if (pending.retry_at == absl::InfinitePast()) {
      LogError("a file was not taken",
               {{"file", path}, {"reason", status.message()}});
      if (absl::IsOutOfRange(status)) (void)outbox_.spool().CountDropped(1);
    }
    pending.retry_at = now + kRetryUnreadable;
    ++backlog->unreadable;
  }
}

// The id follows from the file, so if the agent dies between spooling it and
// noting that, or the file is renamed, the server sees the same run again.
absl::StatusOr<Submission> Watcher::Read(const std::string& path,
                                         const Stamp& stamp,
                                         Ledger::Entry* entry) {
  absl::StatusOr<Submission> submission = reader_.Read(path);
  if (Stamp::Of(path) != stamp) return absl::AbortedError("it is changing");
  RETURN_IF_ERROR(submission.status());
  v1::PushRequest& run = submission->run;
  if (Label(run.labels(), "device").empty()) {
    (*run.mutable_labels())["device"] = outbox_.device();
  }
  const std::string bytes = Sha256Hex(submission->payload.view());
  std::string described;  // Unlike the wire form, this has its labels sorted.
  v1::PushRequest nameless = run;
  nameless.clear_source_name();
  google::protobuf::TextFormat::PrintToString(nameless, &described);
  // After a chmod or a remount only the bytes can say that it is the same file;
  // the flags and the sidecar may have moved on.
  *entry = {.stamp = Ledger::Digest(stamp.Text()),
            .content = Ledger::Digest(absl::StrCat(bytes, " ", run.id(), " ",
                                                   run.context().launch_id()))};
  if (run.id().empty()) {
    run.set_id(Sha256Hex(absl::StrCat(stamp.inode, " ", bytes, " ", described,
                                      " ", absl::ToUnixNanos(stamp.modified)))
                   .substr(0, 32));
    if (!run.context().has_device_time()) {
      *run.mutable_context()->mutable_device_time() =
          ToTimestamp(stamp.modified);
    }
  }
  return submission;
}

void Watcher::ReadEarly(const std::string& path, const Stamp& stamp,
                        Pending* pending) {
  // A recording grows, and its start is no run of its own.
  if (calls::IsRecording(path)) return;
  const bool rewritten = pending->early && pending->early_entry.stamp !=
                                               Ledger::Digest(stamp.Text());
  if (!rewritten &&
      (pending->early || early_bytes_ + stamp.size > kMaxEarlyBytes)) {
    return;
  }
  Ledger::Entry entry;
  absl::StatusOr<Submission> submission = Read(path, stamp, &entry);
  if (!submission.ok() || !Decodes(*submission).ok()) return;
  SpoolEarly(path, submission->payload.view(), pending);
  early_bytes_ += submission->payload.size();
  pending->early = *std::move(submission);
  pending->early_entry = entry;
}

// Spools the dump that was overwritten or deleted before it settled, unless it
// was only the start of its `successor`, as with a log that grows.
void Watcher::SpoolEarly(const std::string& path, absl::string_view successor,
                         Pending* pending) {
  std::optional<Submission> early = std::exchange(pending->early, std::nullopt);
  if (!early) return;
  early_bytes_ -= early->payload.size();
  // A file that vanished may have been renamed, and is taken under that name.
  if (successor.empty() || absl::StartsWith(successor, early->payload.view())) {
    return;
  }
  const absl::Status status =
      Spool(path, *std::move(early), pending->early_entry);
  if (status.ok()) return;
  (void)outbox_.spool().CountDropped(1);
  LogError("a dump was overwritten before it could be taken",
           {{"file", path}, {"reason", status.message()}});
}

absl::Status Watcher::Take(const std::string& path, const Stamp& stamp,
                           bool patient, Pending* pending) {
  Ledger::Entry entry;
  ASSIGN_OR_RETURN(Submission submission, Read(path, stamp, &entry));
  const absl::Status whole = Decodes(submission);
  if (patient) RETURN_IF_ERROR(whole);
  SpoolEarly(path, submission.payload.view(), pending);
  // A dump that was moved may have left its sidecar, or the flags of its day,
  // behind. With other labels the server would not know it again.
  const uint64_t bytes = Ledger::Digest(submission.payload.view());
  const Ledger::Entry* elsewhere = ledger_.Find(stamp.Identity());
  if (elsewhere != nullptr && elsewhere->content == bytes &&
      FindSidecar(path).empty()) {
    ledger_.Record(path, entry);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Spool(path, std::move(submission), entry));
  if (!options_.remove) ledger_.Record(stamp.Identity(), {.content = bytes});
  if (options_.remove && whole.ok() && IsFolder(path)) {
    // Modules and the sidecar stay, since a later recording may share them.
    const auto streams = calls::FindStreams(path);
    if (streams.ok() && Stamp::Of(path) == stamp) {
      for (const std::string& stream : *streams) RemoveTaken(stream);
    }
  } else if (options_.remove && whole.ok() && Stamp::Of(path) == stamp) {
    const std::string sidecar = FindSidecar(path);
    if (RemoveTaken(path) && !sidecar.empty()) unlink(sidecar.c_str());
  }
  return absl::OkStatus();
}

absl::Status Watcher::Spool(const std::string& path, Submission submission,
                            Ledger::Entry entry) {
  // The same bytes under the same name were touched or copied, not measured.
  const Ledger::Entry* before = ledger_.Find(path);
  if (before == nullptr || before->content != entry.content) {
    RETURN_IF_ERROR(outbox_.TryAdd(std::move(submission)));
  }
  ledger_.Record(path, entry);
  // If this fails, the end of the scan tries again and reports it.
  ledger_.Sync().IgnoreError();
  return absl::OkStatus();
}

void Watcher::CountThoseWithoutRoom() {
  uint64_t count = 0;
  for (auto& [path, pending] : pending_) {
    if (pending.no_room && !std::exchange(pending.counted, true)) ++count;
  }
  if (count == 0) return;
  (void)outbox_.spool().CountDropped(count);
  LogWarning("files wait in the watched folder until there is room",
             {{"files", absl::StrCat(count)}, {"reason", full_.message()}});
}

}  // namespace fleetprof
