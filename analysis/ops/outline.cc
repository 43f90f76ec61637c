#include "analysis/ops/outline.h"

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/hash.h"

namespace fleetprof {
namespace {

class OutlineRegistry {
 public:
  std::shared_ptr<const Outline> Share(const std::string& hash,
                                       Outline outline) {
    const absl::MutexLock lock(&mu_);
    if (known_.size() > 2 * alive_) {
      std::erase_if(known_,
                    [](const auto& one) { return one.second.expired(); });
      alive_ = known_.size();
    }
    std::shared_ptr<const Outline> shared = known_[hash].lock();
    if (shared != nullptr) return shared;
    shared = std::make_shared<const Outline>(std::move(outline));
    known_[hash] = shared;
    return shared;
  }

 private:
  absl::Mutex mu_;
  std::map<std::string, std::weak_ptr<const Outline>> known_
      ABSL_GUARDED_BY(mu_);
  size_t alive_ ABSL_GUARDED_BY(mu_) = 0;  // At the last sweep.
};

}  // namespace

std::shared_ptr<const Outline> ShareOutline(Outline outline) {
  static OutlineRegistry& registry = *new OutlineRegistry;
  std::string spelled = outline.signature;
  for (const Outline::Row& row : outline.rows) {
    absl::StrAppend(&spelled, " ", row.key.chain, " ", row.key.unit,
                    row.key.on_host ? "h" : "-", row.delegated ? "d" : "-",
                    row.key.track.size(), " ", row.key.track,
                    row.names.ByteSizeLong(), " ");
    row.names.AppendToString(&spelled);
  }
  outline.bytes =
      2 * spelled.size() + outline.rows.size() * sizeof(Outline::Row);
  return registry.Share(Sha256Hex(spelled), std::move(outline));
}

}  // namespace fleetprof
