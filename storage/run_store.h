#ifndef FLEETPROF_STORAGE_RUN_STORE_H_
#define FLEETPROF_STORAGE_RUN_STORE_H_

#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/run_view.h"
#include "analysis/selector.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

struct EncodedRun;

// Runs are numbered from 1 in the order in which they became visible.
using Sequence = int64_t;

struct RunFilter {
  // INVALID_ARGUMENT if the selector is malformed.
  static absl::StatusOr<RunFilter> From(const v1::RunSelection& selection);

  bool is_timed() const {
    return since != absl::InfinitePast() || until != absl::InfiniteFuture();
  }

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
  // The duplicate brought new artifacts. They were added and nothing else was
  // changed, so the run is to be read with all of its files and reindexed.
  bool gained_artifacts = false;
};

using PutCallback = std::function<void(absl::StatusOr<PutResult>)>;

struct LabelQuery {
  std::string label;  // Empty asks for the names of labels.
  Selector selector;
  std::string prefix;
  size_t limit = SIZE_MAX;
};

// Runs, with their labels, durations and payloads.
class RunStore {
 public:
  virtual ~RunStore() = default;

  // Queues a run, to be committed with others. The same id and content again
  // is a duplicate; other content is ALREADY_EXISTS. An artifact that is not
  // stored is FAILED_PRECONDITION, and a run that could never fit in the store
  // is INVALID_ARGUMENT.
  // `done` may be called on the thread that writes, and must not wait.
  virtual void StartPut(EncodedRun run, PutCallback done) = 0;
  std::future<absl::StatusOr<PutResult>> Put(EncodedRun run);

  // Replaces what was derived from stored runs' payloads, in one transaction:
  // their summaries, layouts, durations and samples. It passes over a run that
  // was deleted, or gained an artifact, after it was read.
  virtual absl::Status Reindex(std::vector<EncodedRun> runs) = 0;

  // Finds a run by its id, or by a prefix that only one id has.
  virtual absl::StatusOr<v1::Run> Find(const std::string& id) = 0;

  // The run with that whole id, as Put takes it.
  virtual absl::StatusOr<EncodedRun> ReadEncoded(const std::string& id) = 0;
  // Its payload as it was pushed, checked against its hash.
  absl::StatusOr<std::string> ReadPayload(const std::string& id);

  // Goes through matching runs without reading their durations.
  virtual absl::Status List(const RunFilter& filter, Order order,
                            const RunListener& listener) = 0;

  virtual absl::StatusOr<int64_t> Count(const RunFilter& filter) = 0;

  // Goes through matching runs with their durations, oldest first.
  virtual absl::Status Scan(const RunFilter& filter,
                            const RunVisitor& visitor) = 0;

  // The first of the sorted values that matching runs have.
  virtual absl::StatusOr<std::vector<std::string>> LabelValues(
      const LabelQuery& query) = 0;

  // The newest run's number. Waits up to `timeout` for it to exceed `after`.
  virtual Sequence WaitForRuns(Sequence after, absl::Duration timeout) = 0;

  // Deletes runs. Those that are gone already are passed over.
  virtual absl::Status Delete(const std::vector<Sequence>& runs) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_RUN_STORE_H_
