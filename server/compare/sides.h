#ifndef FLEETPROF_SERVER_COMPARE_SIDES_H_
#define FLEETPROF_SERVER_COMPARE_SIDES_H_

#include <string>

#include "absl/status/statusor.h"
#include "fleetprof/v1/compare.pb.h"
#include "storage/store.h"

// Which stored runs are the two sides of a comparison.
namespace fleetprof {

struct StoredSide {
  Selector own;       // As the request gave it, with whole names of builds.
  RunFilter filter;   // With the selection, and narrowed to `build`.
  std::string build;  // Empty if the runs name none.
  std::string branch;
  // There is no baseline, or its selector matches only the head's build and
  // later ones.
  bool none_before_head = false;
};

struct StoredSides {
  StoredSide base;
  StoredSide head;
  // If the request names no base: these are as in Baseline.
  uint32_t base_distance = 0;
  std::string why_base;
};

// A side is the latest build that its selector matches. If the base's matches
// the head's runs too, it is the latest before the head.
absl::StatusOr<StoredSides> ChooseSides(Store& store,
                                        const v1::CompareRequest& request);

// The comparison on the web page of a server that users reach at `public_url`.
std::string PageOf(const std::string& public_url,
                   const v1::CompareRequest& request, const StoredSides& sides);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_COMPARE_SIDES_H_
