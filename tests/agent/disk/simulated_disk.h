#ifndef FLEETPROF_TESTS_AGENT_DISK_SIMULATED_DISK_H_
#define FLEETPROF_TESTS_AGENT_DISK_SIMULATED_DISK_H_

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/spool/file_system.h"

namespace fleetprof::testing {

// A file system in memory that promises no more than POSIX does: a file's bytes
// are safe once it is synced, and its name once its folder is. Paths are
// absolute. For one thread.
class SimulatedDisk : public spool::FileSystem {
 public:
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  // What a loss of power does to all that was not synced.
  enum class Loss {
    kEverything,
    kContent,  // Names are kept and bytes are not.
    kRandom,   // Any of the names, and torn bytes.
    kNothing,  // As when only the process dies.
  };

  // Steps are changes and syncs. This one and all after it fail with EIO.
  uint64_t dies_at_step = kNever;
  // Only this one does.
  uint64_t fails_at_step = kNever;
  uint64_t capacity_bytes = kNever;
  bool syncs_files = true;
  bool syncs_folders = true;

  uint64_t steps() const { return steps_; }
  // Brings the disk back after a loss of power.
  void Restart(Loss loss, uint32_t seed = 0);
  // The bytes of a file, to read or to damage. It is made if it is missing.
  std::string& Content(const std::string& path);

  spool::Error Open(const std::string& path, Mode mode,
                    std::unique_ptr<spool::File>* file) override;
  spool::Error Size(const std::string& path, uint64_t* size) override;
  spool::Error Rename(const std::string& from, const std::string& to) override;
  spool::Error Remove(const std::string& path) override;
  spool::Error MakeFolder(const std::string& path) override;
  spool::Error SyncFolder(const std::string& path) override;
  spool::Error List(
      const std::string& folder,
      const std::function<void(std::string_view)>& visit) override;

 private:
  class OpenFile;
  struct Node {
    std::string content;
    std::string synced;
  };
  using Names = std::map<std::string, std::shared_ptr<Node>>;
  // Takes a name away, gives one, or both at once.
  struct Change {
    std::string from;
    std::string to;
    std::shared_ptr<Node> node;

    void ApplyTo(Names& names) const;
  };

  spool::Error Step(const std::string& path);
  spool::Error Make(const Change& change);
  bool HasFolder(const std::string& path) const;

  uint64_t steps_ = 0;
  Names names_;
  Names synced_names_;
  std::vector<Change> unsynced_;
};

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_AGENT_DISK_SIMULATED_DISK_H_
