#ifndef FLEETPROF_SERVER_FLEET_CATALOG_H_
#define FLEETPROF_SERVER_FLEET_CATALOG_H_

#include <atomic>
#include <compare>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/alive.h"
#include "analysis/history/cohort.h"
#include "storage/run_store.h"

namespace fleetprof {

// A slice is the runs of one cohort that were received on one day, in UTC.
struct SliceKey {
  static SliceKey Of(const v1::Run& run);
  auto operator<=>(const SliceKey&) const = default;

  CohortKey cohort;
  int64_t day = 0;
};

// Where some runs are in the store.
struct Extent {
  // Whether `filter`'s time range holds all of the runs.
  bool IsWithin(const RunFilter& filter) const;
  void Merge(const Extent& other);  // All but the generation.

  Sequence first = INT64_MAX;
  Sequence last = 0;
  absl::Time earliest = absl::InfiniteFuture();
  absl::Time latest = absl::InfinitePast();
  uint64_t runs = 0;
  // While this is the same, runs have only been added.
  uint64_t generation = 0;
};

struct Slice {
  SliceKey key;
  Extent extent;
};

// The runs after `after`, up to and with `last`.
struct Stretch {
  RunFilter Narrow(Selector selector) const;

  Sequence after = 0;
  Sequence last = 0;
};

// Joins the stretches that overlap or touch, and sorts them.
std::vector<Stretch> JoinStretches(std::vector<Stretch> stretches);

// Whether the store would find a run of that time in `filter`'s time range.
bool IsInTimeRange(const RunFilter& filter, absl::Time received);

// Knows which slices a store has and when each changed, whichever server made
// the change. That is all it takes to tell whether a summary still holds. Safe
// to call from any thread.
class Catalog {
 public:
  struct Selection {
    // Sorted. Only the four labels of a cohort have been matched.
    std::vector<Slice> slices;
    // Grows when they change. Unlike the store's, it does not count
    // heartbeats, nor runs that are added to other models, builds or branches.
    uint64_t revision = 0;
  };

  explicit Catalog(RunStore& store) : store_(store) {}
  ~Catalog() { stopping_ = true; }

  // Lists the store on a thread of its own, so that the first caller need not.
  // Call it at most once, before any other method.
  void Start();
  // True while that goes on, and Select would wait for it.
  bool starting() const { return starting_; }

  // Catches up with the store first. If that is cut short, the next call goes
  // on from there.
  absl::StatusOr<Selection> Select(const Selector& selector,
                                   const AliveCheck& alive);

 private:
  struct Entry {
    Extent extent;
    std::set<std::string> programs;
    uint64_t revision = 0;
  };
  using Entries = std::map<SliceKey, Entry>;

  absl::Status FollowEdits(const AliveCheck& alive);
  void Note(Sequence sequence, const v1::Run& run, Entry* entry);

  RunStore& store_;
  std::timed_mutex mu_;  // Guards the next five. A waiting caller can give up.
  Entries entries_;
  Sequence newest_ = 0;
  uint64_t edit_mark_ = 0;
  uint64_t changes_ = 0;  // Numbers generations and revisions.
  uint64_t last_edit_ = 0;

  std::atomic<bool> starting_ = false;
  std::atomic<bool> stopping_ = false;
  std::future<void> starter_;  // Last, so that it is joined first.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_CATALOG_H_
