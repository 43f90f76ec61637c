#ifndef FLEETPROF_SERVER_INGEST_SKELETON_CACHE_H_
#define FLEETPROF_SERVER_INGEST_SKELETON_CACHE_H_

#include <cstddef>
#include <list>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/bytes.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof {

// The skeletons that agents used most recently. Losing one costs an agent one
// more message, so nothing is stored or shared between servers. Thread-safe.
class SkeletonCache {
 public:
  explicit SkeletonCache(size_t max_bytes) : max_bytes_(max_bytes) {}

  bool Knows(const std::string& sha256) { return !Find(sha256).empty(); }

  // The payload that `split` stands for. Remembers its skeleton if it brings
  // one, and is NOT_FOUND if it only names one that is unknown.
  absl::StatusOr<std::string> Join(const v1::SplitPayload& split)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Entry {
    std::string sha256;
    Bytes skeleton;
  };

  // Empty if it is unknown.
  Bytes Find(const std::string& sha256) ABSL_LOCKS_EXCLUDED(mu_);
  void Keep(Entry entry) ABSL_LOCKS_EXCLUDED(mu_);

  const size_t max_bytes_;
  absl::Mutex mu_;
  size_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
  std::list<Entry> newest_first_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<std::string, std::list<Entry>::iterator> by_hash_
      ABSL_GUARDED_BY(mu_);
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_INGEST_SKELETON_CACHE_H_
