#ifndef FLEETPROF_AGENT_WATCH_SIDECARS_H_
#define FLEETPROF_AGENT_WATCH_SIDECARS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/watch/stamp.h"
#include "agent/watch/writes.h"
#include "schema/source/submission.h"

namespace fleetprof {

// When a file was written. Times are coarse, so they only order the writes
// that FolderWrites did not see.
struct Moment {
  bool operator<(const Moment& other) const {
    return order != other.order ? order < other.order : time < other.time;
  }

  uint64_t order = 0;
  absl::Time time;
};

// One version of a sidecar.
struct Sidecar {
  // Whether it was overwritten before it could be read.
  bool missed() const { return absl::IsDataLoss(said.status()); }

  std::string path;
  Stamp stamp;
  Moment written;
  // NOT_FOUND for the time after its deletion.
  absl::StatusOr<RunDescription> said;
  // It came after the dump that it describes, so its script writes in that
  // order, and the next dump has one coming too.
  bool trailed = false;
};

// Says which version of its sidecar describes a dump. That is the one that was
// there when the dump was written. If there was none, or it trailed an earlier
// dump, it is the one that followed.
class Sidecars {
 public:
  using Version = std::shared_ptr<Sidecar>;

  // `writes` must outlive it.
  Sidecars(FolderWrites* writes, absl::Duration settle)
      : writes_(*writes), settle_(settle) {}

  // Reads a sidecar if it has changed.
  void Refresh(const std::string& path);
  // Says when dumps were written there, whether or not they will be read.
  void NoteDumps(const std::string& dump, const std::vector<uint64_t>& orders);

  // These are null if the dump has no sidecar.
  Version Choose(const std::string& dump, Moment written);
  Version Latest(const std::string& dump);
  bool IsBeingWritten(const std::string& dump);

  // Says that a dump with this sidecar was removed.
  void Spend(const std::string& dump, const Version& sidecar);
  std::map<std::string, Version> TakeSpent();
  // Deletes the sidecar, unless it has changed. Dumps of other names may still
  // come that share it, so what it said is remembered for them.
  void Remove(const Version& sidecar);

  // Bounds the memory.
  void ForgetUnused();

 private:
  struct History {
    std::deque<Version> versions;  // Oldest first.
    std::set<uint64_t> dumps;      // The orders of their writes.
    std::set<std::string> spent_on;
    Version removed;
    bool being_written = false;
    absl::Time used;
  };

  History* Find(const std::string& dump);
  void Add(History& history, Sidecar version) const;
  static bool Describes(const History& history, const Version& version,
                        const std::string& dump);

  FolderWrites& writes_;
  const absl::Duration settle_;
  std::map<std::string, History> histories_;
  std::map<std::string, Moment> last_dumps_;  // By the path of the dump.
  std::map<std::string, Version> spent_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_SIDECARS_H_
