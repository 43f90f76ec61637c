#ifndef FLEETPROF_STORAGE_SUMMARY_STORE_H_
#define FLEETPROF_STORAGE_SUMMARY_STORE_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/history/cohort_key.h"
#include "storage/run_store.h"

namespace fleetprof {

// How many runs have something in common, and where they are. The counts are
// exact. The bounds stay as they were when runs are deleted.
struct Extent {
  void Merge(const Extent& other) {
    runs += other.runs;
    failed += other.failed;
    first = std::min(first, other.first);
    last = std::max(last, other.last);
    earliest = std::min(earliest, other.earliest);
    latest = std::max(latest, other.latest);
    generation += other.generation;
  }

  int64_t runs = 0;
  int64_t failed = 0;
  Sequence first = INT64_MAX;
  Sequence last = 0;
  absl::Time earliest = absl::InfiniteFuture();  // Of their receipts.
  absl::Time latest = absl::InfinitePast();
  // While this is the same, runs have only been added.
  uint64_t generation = 0;
};

// The runs of one cohort that have one `backend` label.
struct CohortPart {
  CohortKey key;
  std::string backend;
  Extent extent;
};

// The parts that differ only in their builds. Its key names none, and its
// extent has no `first` and no `earliest`.
struct Strand : CohortPart {
  int64_t part_count = 0;
};

// The runs that have one `device` and one `device_type` label.
struct DeviceRuns {
  std::string device;
  std::string device_type;
  int64_t runs = 0;
  int64_t failed = 0;
};

enum class SummaryKind {
  kLaunches = 1,
  kOperators = 2,
  // Of a branch as a whole. Its key has no model and no device type, and may
  // have anything as its build.
  kCheckpoint = 3,
};

// Something that was worked out from runs. The store does not read it, so it
// must say itself which runs it has.
struct Summary {
  CohortKey key;
  std::string data;  // Empty removes the one that is kept.
};

// What spares a query the reading of all runs. Counts and extents are written
// in the transaction that changes their runs. Summaries may be lost at any
// time, and go with the last of their runs.
class SummaryStore {
 public:
  virtual ~SummaryStore() = default;

  // Grows when any server adds, changes or deletes a run.
  virtual absl::StatusOr<uint64_t> RunsRevision() = 0;

  // Those of these branches or, with none, of all, whose `model`, `branch` and
  // `device_type` the selector allows.
  virtual absl::StatusOr<std::vector<Strand>> Strands(
      const std::vector<std::string>& branches, const Selector& selector) = 0;

  // The parts of those of the cohorts that have runs, in no order.
  virtual absl::StatusOr<std::vector<CohortPart>> Parts(
      const std::vector<CohortKey>& cohorts) = 0;

  // Shows the parts whose four labels the selector allows and that may have
  // runs in the time range, the last to get a run first, until `visit` gives
  // false.
  virtual absl::Status ListParts(
      const RunFilter& filter,
      const std::function<bool(const CohortPart&)>& visit) = 0;

  // By name, how often each build of a branch got a run or had one changed.
  virtual absl::StatusOr<std::map<std::string, int64_t>> BuildTouches(
      const std::string& branch) = 0;

  virtual absl::StatusOr<std::vector<DeviceRuns>> RunsByDevice() = 0;

  // Those that are kept, in no order.
  virtual absl::StatusOr<std::vector<Summary>> ReadSummaries(
      SummaryKind kind, const std::vector<CohortKey>& keys) = 0;

  // Writes them soon, unless the store is busy or in trouble.
  virtual void KeepSummaries(SummaryKind kind,
                             std::vector<Summary> summaries) = 0;

  // Counts the stored runs again, and removes every summary. Gives the number
  // of runs.
  virtual absl::StatusOr<int64_t> Recount() = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SUMMARY_STORE_H_
