#ifndef FLEETPROF_STORAGE_RUN_STORE_H_
#define FLEETPROF_STORAGE_RUN_STORE_H_

#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/run_view.h"
#include "analysis/selector.h"
#include "fleetprof/v1/admin.pb.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof {

struct EncodedRun;

// Runs are numbered from 1 in the order in which they became visible.
using Sequence = int64_t;

struct RunFilter {
  // INVALID_ARGUMENT if the selector is malformed.
  static absl::StatusOr<RunFilter> From(const v1::RunSelection& selection);

  Selector selector;
  absl::Time since = absl::InfinitePast();    // Received at or after.
  absl::Time until = absl::InfiniteFuture();  // Received before.
  Sequence after = 0;
  Sequence before = std::numeric_limits<Sequence>::max();
  std::string id;  // If set, only the run with this whole id.
};

enum class Order { kOldestFirst, kNewestFirst };

// Returns false to stop. The run is valid only during the call.
using RunListener = std::function<bool(Sequence, const v1::Run&)>;

struct PutResult {
  v1::Run run;  // As stored, now or earlier.
  bool duplicate = false;
};

// Receives one artifact. Destroying it before Commit leaves nothing behind.
class ArtifactWriter {
 public:
  virtual ~ArtifactWriter() = default;
  virtual absl::Status Append(absl::string_view data) = 0;
  // Durable after OK. INVALID_ARGUMENT if the bytes have another hash.
  virtual absl::Status Commit(const std::string& sha256) = 0;
};

// Which stored runs were deleted or changed. It may take in others too.
struct Edits {
  struct Range {
    Sequence first = 0;
    Sequence last = 0;
  };

  std::vector<Range> ranges;
  std::vector<std::string> programs;  // Whose runs now get other artifacts.
  uint64_t mark = 0;                  // Asks for the edits after these.
};

struct TokenChanges {
  std::map<std::string, v1::Token> tokens;  // By the SHA-256 of their secrets.
  uint64_t mark = 0;                        // Asks for the changes after these.
};

struct StoreSize {
  uint64_t database_bytes = 0;
  uint64_t artifact_bytes = 0;
  // Both, without free pages and the log, which deleting runs does not shrink.
  uint64_t live_bytes = 0;
  // Both are 0 if the store is on other machines.
  uint64_t free_disk_bytes = 0;
  uint64_t total_disk_bytes = 0;
};

// Where runs are kept. Safe to call from any thread; reads never hold up
// writes. Whatever a call reports as written survives power loss.
class RunStore {
 public:
  virtual ~RunStore() = default;

  // Queues a run, to be committed with others. The same id and content again
  // is a duplicate; other content is ALREADY_EXISTS. An artifact that is not
  // stored is FAILED_PRECONDITION.
  virtual std::future<absl::StatusOr<PutResult>> Put(EncodedRun run) = 0;

  // Replaces what was derived from a stored run's payload: its summary, layout
  // and durations. For when a later artifact changes how the payload is read.
  virtual absl::Status Reindex(EncodedRun run) = 0;

  // Finds a run by its id, or by a prefix that only one id has.
  virtual absl::StatusOr<v1::Run> Find(const std::string& id) = 0;

  // The payload as it was pushed, checked against its hash.
  virtual absl::StatusOr<std::string> ReadPayload(const std::string& id) = 0;

  // Goes through matching runs without reading their durations.
  virtual absl::Status List(const RunFilter& filter, Order order,
                            const RunListener& listener) = 0;

  // Goes through matching runs with their durations, oldest first.
  virtual absl::Status Scan(const RunFilter& filter,
                            const RunVisitor& visitor) = 0;

  // The sorted values of `label` among matching runs or, if `label` is empty,
  // the names of their labels.
  virtual absl::StatusOr<std::vector<std::string>> LabelValues(
      const std::string& label, const Selector& selector) = 0;

  // The newest run's number. Waits up to `timeout` for it to exceed `after`.
  virtual Sequence WaitForRuns(Sequence after, absl::Duration timeout) = 0;

  // The edits by any server since `mark`, which is 0 at first. Later reads see
  // them all. With the runs after a Sequence, it is all that can outdate a
  // summary. An engine that has forgotten some gives a range of every run.
  virtual absl::StatusOr<Edits> EditsSince(uint64_t mark) = 0;

  virtual absl::StatusOr<std::unique_ptr<ArtifactWriter>> NewArtifact() = 0;
  // NOT_FOUND if there is no file with that hash.
  virtual absl::StatusOr<Bytes> ReadArtifact(const std::string& sha256) = 0;
  // Ties stored artifacts to the runs with those ids. One that names a program
  // also serves every run with that program, and gives it to those of
  // `run_ids` that have none.
  virtual absl::Status Attach(const std::vector<v1::Artifact>& artifacts,
                              const std::vector<std::string>& run_ids) = 0;

  // Gives a run that is not yet stored the artifacts that serve its program.
  virtual absl::Status AddProgramArtifacts(v1::Run* run) = 0;

  virtual absl::Status RecordHeartbeat(const v1::HeartbeatRequest& heartbeat,
                                       absl::Time now) = 0;
  // Every device that sent a run or a heartbeat, sorted by name.
  virtual absl::StatusOr<std::vector<v1::DeviceContact>> Devices() = 0;

  // Adds or revokes a token; one that is revoked stays so. ALREADY_EXISTS if
  // another valid one has its name.
  virtual absl::Status PutToken(const std::string& sha256,
                                const v1::Token& token) = 0;
  // What any server added or revoked since `mark`, which is 0 at first.
  virtual absl::StatusOr<TokenChanges> TokensSince(uint64_t mark) = 0;

  // Deletes runs. Those that are gone already are passed over.
  virtual absl::Status Delete(const std::vector<Sequence>& runs) = 0;
  // Removes what no run uses any longer, and devices without runs that were
  // last seen before `forget_before`, and gives the disk space back.
  virtual absl::Status Reclaim(absl::Time forget_before) = 0;
  // Copies the runs that are stored now to a missing or empty folder, which
  // then opens as a SQLite store. Gives the number of runs in it.
  virtual absl::StatusOr<int64_t> BackUp(const std::string& folder) = 0;
  // What is wrong with the engine's own tables and indexes.
  virtual absl::StatusOr<std::vector<std::string>> CheckIndex() = 0;

  virtual StoreSize Size() = 0;
  // Not OK while writes fail.
  virtual absl::Status Health() = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_RUN_STORE_H_
