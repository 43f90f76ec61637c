#include "server/ingest/skeleton_cache.h"

#include <utility>

#include "base/compression.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/skeleton/skeleton.h"

namespace fleetprof {
namespace {

constexpr size_t kEntryOverheadBytes = 512;

}  // namespace

absl::StatusOr<std::string> SkeletonCache::Join(const v1::SplitPayload& split) {
  const std::string& sha256 = split.skeleton_sha256();
  if (const Bytes known = Find(sha256); !known.empty()) {
    return PutInStamps(known.view(), split.stamps());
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
  Keep({sha256, Bytes(*std::move(skeleton))});
  return payload;
}

Bytes SkeletonCache::Find(const std::string& sha256) {
  const absl::MutexLock lock(&mu_);
  const auto found = by_hash_.find(sha256);
  if (found == by_hash_.end()) return {};
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return found->second->skeleton;
}

void SkeletonCache::Keep(Entry entry) {
  const absl::MutexLock lock(&mu_);
  const auto [place, added] = by_hash_.try_emplace(entry.sha256);
  if (!added) return;
  bytes_ += entry.skeleton.size() + kEntryOverheadBytes;
  newest_first_.push_front(std::move(entry));
  place->second = newest_first_.begin();
  while (bytes_ > max_bytes_) {
    const Entry& oldest = newest_first_.back();
    bytes_ -= oldest.skeleton.size() + kEntryOverheadBytes;
    by_hash_.erase(oldest.sha256);
    newest_first_.pop_back();
  }
}

}  // namespace fleetprof
