#ifndef FLEETPROF_BASE_QUEUE_H_
#define FLEETPROF_BASE_QUEUE_H_

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace fleetprof {

// Hands items from one thread to another, and holds the giver back when the
// taker is slow.
template <typename T>
class Queue {
 public:
  explicit Queue(size_t capacity) : capacity_(capacity) {}

  // Waits for room. False, and the item is dropped, if the queue is closed.
  bool Put(T item) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_, absl::Condition(this, &Queue::CanPut));
    if (!closed_) items_.push_back(std::move(item));
    return !closed_;
  }

  // Waits for an item. Nothing if time runs out, or it is closed and empty.
  std::optional<T> Take(absl::Duration timeout = absl::InfiniteDuration())
      ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    mu_.AwaitWithTimeout(absl::Condition(this, &Queue::CanTake), timeout);
    if (items_.empty()) return std::nullopt;
    std::optional<T> item(std::move(items_.front()));
    items_.pop_front();
    return item;
  }

  // What is in the queue can still be taken.
  void Close() ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    closed_ = true;
  }

  // Closed and empty.
  bool Ended() ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    return closed_ && items_.empty();
  }

 private:
  bool CanPut() const ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return closed_ || items_.size() < capacity_;
  }
  bool CanTake() const ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return closed_ || !items_.empty();
  }

  const size_t capacity_;
  absl::Mutex mu_;
  std::deque<T> items_ ABSL_GUARDED_BY(mu_);
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_QUEUE_H_
