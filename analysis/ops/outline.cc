#include "analysis/ops/outline.h"

#include <map>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "analysis/ops/digest.pb.h"
#include "base/hash.h"

namespace fleetprof {
namespace {

class OutlineRegistry {
 public:
  std::shared_ptr<const Outline> Share(const std::string& encoded,
                                       absl::FunctionRef<Outline()> make) {
    const std::string hash = Sha256Hex(encoded);
    const absl::MutexLock lock(&mu_);
    if (known_.size() > 2 * alive_) {
      std::erase_if(known_,
                    [](const auto& one) { return one.second.expired(); });
      alive_ = known_.size();
    }
    std::shared_ptr<const Outline> shared = known_[hash].lock();
    if (shared != nullptr) return shared;
    Outline outline = make();
    outline.bytes =
        (2 * encoded.size()) + (outline.rows.size() * sizeof(Outline::Row));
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

std::shared_ptr<const Outline> Share(const std::string& encoded,
                                     absl::FunctionRef<Outline()> make) {
  static OutlineRegistry& registry = *new OutlineRegistry;
  return registry.Share(encoded, make);
}

}  // namespace

std::string EncodeOutline(const Outline& outline) {
  stored::Outline kept;
  kept.set_signature(outline.signature);
  for (const auto& [key, names, delegated] : outline.rows) {
    stored::Outline::Row& row = *kept.add_rows();
    row.set_chain(key.chain);
    row.set_instruction(key.instruction);
    row.set_name(key.name);
    row.set_track(key.track);
    row.set_unit(key.unit);
    row.set_on_host(key.on_host);
    row.set_names(names.SerializeAsString());
    row.set_delegated(delegated);
  }
  return kept.SerializeAsString();
}

std::shared_ptr<const Outline> ShareOutline(Outline outline) {
  return Share(EncodeOutline(outline), [&] { return std::move(outline); });
}

std::shared_ptr<const Outline> DecodeOutline(const std::string& data) {
  return Share(data, [&data] {
    stored::Outline kept;
    kept.ParseFromString(data);
    Outline outline = {.signature = kept.signature()};
    for (const stored::Outline::Row& row : kept.rows()) {
      outline.rows.push_back(
          {.key = {row.chain(), row.instruction(), row.name(), row.track(),
                   static_cast<v1::Unit>(row.unit()), row.on_host()},
           .delegated = row.delegated()});
      outline.rows.back().names.ParseFromString(row.names());
    }
    return outline;
  });
}

}  // namespace fleetprof
