#include "server/ingest/skeleton_cache.h"

#include <utility>

#include "base/compression.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/skeleton/split.h"

namespace fleetprof {

absl::StatusOr<std::string> SkeletonCache::Join(const v1::SplitPayload& split) {
  const std::string& sha256 = split.skeleton_sha256();
  if (const auto known = known_.Find(sha256)) {
    return PutInStamps(*known, split.stamps());
  }
  if (split.skeleton().empty()) {
    return absl::NotFoundError(
        "this server does not know the run's skeleton; send it with the run");
  }
  absl::StatusOr<std::string> skeleton =
      ZstdDecompress(split.skeleton(), kMaxSkeletonBytes);
  if (!skeleton.ok()) {
    return Invalid(
        "the skeleton is not one zstd frame that states its size, or is larger "
        "than the limit of ",
        FormatBytes(kMaxSkeletonBytes));
  }
  if (Sha256Hex(*skeleton) != sha256) {
    return Invalid("the skeleton does not have the hash that is given for it");
  }
  ASSIGN_OR_RETURN(std::string payload, PutInStamps(*skeleton, split.stamps()));
  const size_t bytes = skeleton->size();
  known_.Put(sha256, std::make_shared<std::string>(*std::move(skeleton)),
             bytes);
  return payload;
}

}  // namespace fleetprof
