#ifndef FLEETPROF_SERVER_FLEET_SHELF_H_
#define FLEETPROF_SERVER_FLEET_SHELF_H_

#include <cstddef>
#include <list>
#include <map>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"

namespace fleetprof {

// Keeps values up to a number of bytes, and drops the least recently used.
// Values should be cheap to copy. Safe to call from any thread.
template <typename Key, typename Value>
class Shelf {
 public:
  explicit Shelf(size_t max_bytes) : max_bytes_(max_bytes) {}

  std::optional<Value> Get(const Key& key) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    const auto found = positions_.find(key);
    if (found == positions_.end()) return std::nullopt;
    items_.splice(items_.end(), items_, found->second);
    return found->second->value;
  }

  // `bytes` is what the value takes besides itself.
  void Put(const Key& key, Value value, size_t bytes) ABSL_LOCKS_EXCLUDED(mu_) {
    Items dropped;  // Destroyed after the lock is released.
    const absl::MutexLock lock(&mu_);
    if (const auto old = positions_.find(key); old != positions_.end()) {
      Drop(old->second, &dropped);
    }
    bytes += sizeof(Key) + sizeof(Item);
    if (bytes > max_bytes_) return;
    while (bytes_ + bytes > max_bytes_) Drop(items_.begin(), &dropped);
    bytes_ += bytes;
    positions_[key] =
        items_.insert(items_.end(), {key, std::move(value), bytes});
  }

 private:
  struct Item {
    Key key;
    Value value;
    size_t bytes = 0;
  };
  using Items = std::list<Item>;

  void Drop(typename Items::iterator item, Items* dropped)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    bytes_ -= item->bytes;
    positions_.erase(item->key);
    dropped->splice(dropped->end(), items_, item);
  }

  const size_t max_bytes_;
  absl::Mutex mu_;
  Items items_ ABSL_GUARDED_BY(mu_);  // The least recently used first.
  std::map<Key, typename Items::iterator> positions_ ABSL_GUARDED_BY(mu_);
  size_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_SHELF_H_
