#include "base/cache.h"

#include <list>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"

namespace fleetprof {
namespace {

// What an item takes in the list, in its index and in its shared pointer.
constexpr size_t kItemBytes = 192;

struct Item {
  CacheKeys::Index* index;
  std::string key;
  std::shared_ptr<const void> value;
  size_t bytes;
};

using Items = std::list<Item>;

}  // namespace

struct CacheKeys::Index {
  absl::flat_hash_map<absl::string_view, Items::iterator> positions;
};

namespace {

// Holds the one lock, and destroys what was dropped after it has let go.
class Budget {
 public:
  Budget() { state_.mu.Lock(); }
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget() { state_.mu.Unlock(); }

  size_t size() const { return state_.size; }

  void Resize(size_t bytes) {
    state_.size = bytes;
    MakeRoom(0);
  }

  void Touch(Items::iterator item) {
    state_.items.splice(state_.items.end(), state_.items, item);
  }

  void Add(Item item) {
    if (item.bytes > state_.size) return dropped_.push_back(std::move(item));
    MakeRoom(item.bytes);
    state_.used += item.bytes;
    const auto added = state_.items.insert(state_.items.end(), std::move(item));
    added->index->positions[added->key] = added;
  }

  void Drop(CacheKeys::Index& index, absl::string_view key) {
    const auto found = index.positions.find(key);
    if (found == index.positions.end()) return;
    const Items::iterator item = found->second;
    index.positions.erase(found);
    Unlink(item);
  }

  void DropAll(CacheKeys::Index& index) {
    for (const auto& [key, item] : index.positions) Unlink(item);
    index.positions.clear();
  }

 private:
  struct State {
    absl::Mutex mu;  // Also guards every index.
    Items items;     // The least recently used first.
    size_t size = kDefaultCacheBytes;
    size_t used = 0;
  };

  static State& Shared() {
    static State& state = *new State;
    return state;
  }

  void Unlink(Items::iterator item) {
    state_.used -= item->bytes;
    dropped_.splice(dropped_.end(), state_.items, item);
  }

  void MakeRoom(size_t bytes) {
    while (state_.used + bytes > state_.size) {
      const Item& oldest = state_.items.front();
      Drop(*oldest.index, oldest.key);
    }
  }

  State& state_ = Shared();
  Items dropped_;
};

}  // namespace

void SetCacheBudget(size_t bytes) { Budget().Resize(bytes); }

size_t CacheBudget() { return Budget().size(); }

CacheKeys::CacheKeys() : index_(std::make_unique<Index>()) {}

CacheKeys::~CacheKeys() { Clear(); }

void CacheKeys::Erase(absl::string_view key) { Budget().Drop(*index_, key); }

void CacheKeys::Clear() { Budget().DropAll(*index_); }

std::shared_ptr<const void> CacheKeys::FindAny(absl::string_view key) {
  Budget budget;
  const auto found = index_->positions.find(key);
  if (found == index_->positions.end()) return nullptr;
  budget.Touch(found->second);
  return found->second->value;
}

void CacheKeys::PutAny(std::string key, std::shared_ptr<const void> value,
                       size_t bytes) {
  bytes += kItemBytes + key.size();
  Budget budget;
  budget.Drop(*index_, key);
  budget.Add({index_.get(), std::move(key), std::move(value), bytes});
}

}  // namespace fleetprof
