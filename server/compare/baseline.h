#ifndef FLEETPROF_SERVER_COMPARE_BASELINE_H_
#define FLEETPROF_SERVER_COMPARE_BASELINE_H_

#include <string>

#include "absl/status/statusor.h"
#include "server/compare/sides.h"
#include "storage/store.h"

namespace fleetprof {

struct Baseline {
  Selector selector;      // It has no matchers if there is no baseline.
  uint32_t distance = 0;  // In commits; 0 if labels chose it.
  std::string why;        // A sentence on which it is, or why there is none.
};

// The head's matchers on cases, which hold for its baseline too.
Selector NarrowingOf(const StoredSide& head);

// The nearest ancestor of the head that has selected runs on the base branch,
// which is main or master if `branch` is empty. A head on that branch whose
// commit is unknown gets the build before it.
absl::StatusOr<Baseline> FindBaseline(Store& store, const RunFilter& selection,
                                      const StoredSide& head,
                                      const std::string& branch);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_COMPARE_BASELINE_H_
