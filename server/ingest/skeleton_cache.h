#ifndef FLEETPROF_SERVER_INGEST_SKELETON_CACHE_H_
#define FLEETPROF_SERVER_INGEST_SKELETON_CACHE_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "base/cache.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof {

// The skeletons that agents used most recently. Losing one costs an agent one
// more message, so nothing is stored or shared between servers. Thread-safe.
class SkeletonCache {
 public:
  bool Knows(const std::string& sha256) {
    return known_.Find(sha256) != nullptr;
  }

  // The payload that `split` stands for. Remembers its skeleton if it brings
  // one, and is NOT_FOUND if it only names one that is unknown.
  absl::StatusOr<std::string> Join(const v1::SplitPayload& split);

 private:
  Cache<std::string> known_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_INGEST_SKELETON_CACHE_H_
