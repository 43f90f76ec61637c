#ifndef FLEETPROF_BASE_CACHE_H_
#define FLEETPROF_BASE_CACHE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "base/limits.h"

// What a process keeps so that it need not read or work it out again. All of
// its caches share one budget, and what was used least recently goes first.
//
//   Cache<Layout> layouts;
//   if (auto known = layouts.Find(id)) return known;
//   layouts.Put(id, layout, layout->Bytes());
namespace fleetprof {

inline constexpr size_t kDefaultCacheBytes = 128 * kMiB;

// Drops whatever no longer fits.
void SetCacheBudget(size_t bytes);
size_t CacheBudget();

// The part of a Cache that does not depend on the type of its values.
class CacheKeys {
 public:
  CacheKeys();
  CacheKeys(const CacheKeys&) = delete;
  CacheKeys& operator=(const CacheKeys&) = delete;
  ~CacheKeys();

  void Erase(absl::string_view key);
  void Clear();

  struct Index;

 protected:
  std::shared_ptr<const void> FindAny(absl::string_view key);
  void PutAny(std::string key, std::shared_ptr<const void> value, size_t bytes);

 private:
  const std::unique_ptr<Index> index_;
};

// Safe to call from any thread. A value may be destroyed on any thread that
// puts something in any cache.
template <typename Value>
class Cache : public CacheKeys {
 public:
  // Null if it is not there.
  std::shared_ptr<const Value> Find(absl::string_view key) {
    return std::static_pointer_cast<const Value>(FindAny(key));
  }

  // `bytes` is about what the value takes besides itself. One that is larger
  // than the whole budget is not kept.
  void Put(std::string key, std::shared_ptr<const Value> value, size_t bytes) {
    PutAny(std::move(key), std::move(value), sizeof(Value) + bytes);
  }
};

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_CACHE_H_
