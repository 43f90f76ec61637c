#ifndef FLEETPROF_SERVER_INGEST_KNOWN_DUMPS_H_
#define FLEETPROF_SERVER_INGEST_KNOWN_DUMPS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "analysis/load_run.h"
#include "base/cache.h"
#include "server/access/quotas.h"
#include "storage/encoded_run.h"

namespace fleetprof {

// Decodes and encodes runs, and spares most of the work for a dump that differs
// from an earlier one only in its time stamps.
//
// Where nothing wraps, all that the reader concludes from stamps comes from
// comparing them with each other and with zero. So a dump with the same other
// bytes, whose stamps are in the same order, reads the same. Any other takes
// the long way. Safe to call from any thread.
class KnownDumps {
 public:
  // Decoding takes memory that nothing counts, so only `decoders` run at once.
  explicit KnownDumps(size_t decoders) : decoders_(decoders) {}

  // What LoadRun and EncodeRun give. The run must be normalized.
  absl::StatusOr<std::pair<LoadedRun, EncodedRun>> Read(Submission submission);

 private:
  struct Dump;
  using Dumps = std::vector<std::shared_ptr<const Dump>>;

  std::shared_ptr<const Dump> WithSkeletonOf(absl::string_view payload);
  bool IsWorthLearning(const std::string& skeleton_sha256);
  void Keep(const std::shared_ptr<const Dump>& dump);

  Turnstile decoders_;
  absl::Mutex keeping_;
  Cache<Dumps> by_size_;  // The newest first.
  // How often in a row each skeleton took the long way.
  Cache<uint32_t> misses_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_INGEST_KNOWN_DUMPS_H_
