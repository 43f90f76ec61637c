#ifndef FLEETPROF_AGENT_WATCH_TAKER_H_
#define FLEETPROF_AGENT_WATCH_TAKER_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/outbox/outbox.h"
#include "agent/watch/ledger.h"
#include "agent/watch/sidecars.h"
#include "agent/watch/stamp.h"
#include "agent/watch/writes.h"
#include "schema/source/submission.h"

namespace fleetprof {

// A file in one state.
struct Sighting {
  std::string path;
  Stamp stamp;
  Writer writer = Writer::kUnknown;
  bool seen_written = false;  // As against found, touched or renamed.
  bool recording = false;     // Its payload is an archive, and not the file.
  Sidecars::Version sidecar;
  std::optional<Submission> run;  // All of the file, with its description.
};

bool IsConsoleLog(absl::string_view content);

// The one rule for what makes a run, and the ledger that it rests on:
//
//   A run is the whole bytes of a file that no earlier run holds. An earlier
//   run holds them if it was taken from that name or from that file, unless
//   they have since been written again under another description.
//
// So a file that is touched, copied over itself or renamed gives no run, a log
// that grows gives what was added, and a sidecar alone gives nothing.
class Taker {
 public:
  struct Options {
    // How long a file that is not whole is taken to be half-written.
    absl::Duration patience;
    // No later look will come, so a file that nobody has open is finished.
    bool once = false;
  };

  struct Result {
    bool spooled = false;
    // If set, the file is to be offered again once it was quiet this long.
    std::optional<absl::Duration> wait;
    bool removable = false;  // Runs hold all of it, and no more will come.
  };

  // `outbox` must outlive it.
  Taker(Options options, Outbox* outbox, Ledger ledger);

  // Whether the file needs no reading. The ledger then keeps it.
  bool IsTaken(const std::string& path, const Stamp& stamp);
  // Whether `content` was written over other bytes that were taken there.
  bool Replaces(const std::string& path, absl::string_view content);
  // Whether `sidecar` trailed the dump that was last taken from `path`.
  bool Trailed(const std::string& path, const Sidecar& sidecar);

  // Spools what is new in a file that has been unchanged for `quiet`, which is
  // infinite if it no longer exists. INVALID_ARGUMENT if it is no run.
  absl::StatusOr<Result> Take(const Sighting& file, absl::Duration quiet);
  // Notes that a file is not to be taken in this state.
  void Skip(const Sighting& file);
  void NoteRemoved(const Sighting& file);

  // After the spool was lost: these files are to be spooled again, if they
  // still give the id that they had. The server knows those that it got.
  void Resend(std::set<std::string> paths) { resend_ = std::move(paths); }

  Ledger& ledger() { return ledger_; }

 private:
  struct Candidate;

  std::optional<Ledger::Entry> FindEarlier(const Candidate& candidate);
  bool WasMoved(const Candidate& candidate);
  void Recall(Candidate& candidate);
  bool IsToBeResent(const Candidate& candidate);
  absl::StatusOr<Result> TakeDump(Candidate& candidate, absl::Duration quiet);
  absl::StatusOr<Result> TakeLog(Candidate& candidate, absl::Duration quiet);
  absl::Status Spool(Candidate& candidate, Submission run, size_t held);
  void Record(const Candidate& candidate);

  const Options options_;
  Outbox& outbox_;
  Ledger ledger_;
  std::set<std::string> resend_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_TAKER_H_
