#ifndef FLEETPROF_AGENT_SPOOL_SPOOL_H_
#define FLEETPROF_AGENT_SPOOL_SPOOL_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/spool/file_system.h"
#include "agent/spool/run_file.h"

namespace fleetprof::spool {

inline constexpr uint64_t kDefaultMaxBytes = uint64_t{1} << 30;

struct Options {
  std::string folder;
  // For waiting runs and their artifacts, each file counted in whole 4 KiB
  // blocks. Runs that were set aside may take a quarter as much again.
  uint64_t max_bytes = kDefaultMaxBytes;
  bool create = true;
  FileSystem* fs = PosixFileSystem();  // Must outlive the spool.
  // Told, on any thread, that the spool was deleted and has been made again.
  std::function<void(const std::string&)> warn;
};

struct Usage {
  uint64_t runs = 0;   // Waiting for upload.
  uint64_t bytes = 0;  // Theirs and the shared artifacts'.
  uint64_t set_aside_runs = 0;
  uint64_t set_aside_bytes = 0;
  uint64_t dropped_runs = 0;   // Since the spool was made.
  uint64_t last_sequence = 0;  // Rises with each run that is added.
};

struct SetAsideRun {
  std::string path;
  std::string reason;
};

// Where the spool in `folder` keeps a shared artifact.
std::string ArtifactPath(const std::string& folder, const std::string& sha256);

// Runs waiting for upload, oldest first. Any number of threads and processes
// may add to one spool and drain it. It needs only the standard library and
// POSIX. docs/reference/spool.md describes its files.
class Spool {
 public:
  // ENOTSUP if a later release made the spool.
  static Error Open(Options options, std::unique_ptr<Spool>* spool);

  // Makes the spool again after it was deleted, as cleaners of caches do.
  // Adding a run does so by itself.
  Error Remake();

  // After success the run survives power loss. ENOSPC when the spool or the
  // disk is full; the caller then keeps the run or counts it as dropped.
  Error Append(const NewRun& run);
  // The same for the bytes of a run file from another spool. They are checked
  // when the run is read.
  Error Import(std::string_view run_file,
               const std::vector<SharedArtifact>& shared);
  Error CountDropped(uint64_t runs);

  // The names of the `limit` oldest runs that follow the one named `after`.
  Error List(const std::string& after, size_t limit,
             std::vector<std::string>* names);
  // Checks every byte. ENOENT if another process has dealt with the run.
  Error Read(const std::string& name, RunFile* run);
  Error OpenArtifact(const std::string& sha256, std::unique_ptr<File>* file);

  // For runs that the server has acknowledged.
  Error Forget(const std::vector<std::string>& names);
  // Takes a run out of the queue, and keeps it with the reason. Past their
  // share of the space, the oldest such runs are deleted and count as dropped.
  Error SetAside(const std::string& name, std::string_view reason);
  // The `limit` newest, newest first.
  Error ListSetAside(size_t limit, std::vector<SetAsideRun>* runs);
  // Puts all runs that were set aside back in the queue.
  Error Requeue(uint64_t* count);

  // For a damaged copy, so that the next run that has it writes it anew.
  Error RemoveArtifact(const std::string& sha256);
  Error RemoveUnusedArtifacts();

  Error GetUsage(Usage* usage);
  const std::string& folder() const { return options_.folder; }
  FileSystem& fs() const { return *options_.fs; }

 private:
  struct Tally;

  explicit Spool(Options options);

  Error Prepare();
  // Runs `change` while no other thread or process changes the spool. The
  // functions that take a Tally are called only that way.
  Error Locked(const std::function<Error(Tally&)>& change);
  Error Recount(Tally& tally);
  Error MakeRoom(Tally& tally, uint64_t file_size,
                 const std::vector<SharedArtifact>& shared);
  Error Store(uint64_t file_size, const std::vector<SharedArtifact>& shared,
              const std::function<Error(File&)>& write);
  Error StoreLocked(Tally& tally, uint64_t file_size,
                    const std::vector<SharedArtifact>& shared,
                    const std::function<Error(File&)>& write);
  Error Sweep(Tally& tally, const std::vector<std::string>& folders,
              const std::vector<SharedArtifact>& wanted);
  Error TrimSetAside(Tally& tally, const std::string& keep);
  Error CheckFormat();
  bool Holds(const SharedArtifact& artifact);

  const Options options_;
  const std::string runs_;
  const std::string artifacts_;
  const std::string set_aside_;
  // Counting every file is slow, so a full spool does it only now and then.
  std::chrono::steady_clock::time_point next_recount_;
};

}  // namespace fleetprof::spool

#endif  // FLEETPROF_AGENT_SPOOL_SPOOL_H_
