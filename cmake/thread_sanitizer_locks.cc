// Shows Abseil's locks to ThreadSanitizer. The system's Abseil is built without
// it, so all that an absl::Mutex guards would look like a race.
//
// Each function here takes the place of the library's, calls that, and says
// what it did. gRPC locks with the same functions, so its hand-offs are seen
// too.
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);
}
// NOLINTEND(readability-identifier-naming)

namespace {

// The library's definition of the function that calls this.
[[gnu::noinline]] void* FindReplaced() {
  Dl_info caller = {};
  dladdr(__builtin_return_address(0), &caller);
  return dlsym(RTLD_NEXT, caller.dli_sname);
}

// For the time of a call into the library, which may give up one lock before it
// and hold one after it. Meanwhile it evaluates other threads' conditions,
// under a lock that the sanitizer cannot see.
class Call {
 public:
  Call(const void* released, const void* acquired) : acquired_(acquired) {
    if (released != nullptr) __tsan_release(const_cast<void*>(released));
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    if (acquired_ != nullptr) __tsan_acquire(const_cast<void*>(acquired_));
  }

  template <typename Result, typename... Arguments>
  Result To(void* function, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

 private:
  const void* acquired_;
};

}  // namespace

// A reference is passed as a pointer is.
#define FORWARD(Result, released, acquired, ...) \
  static void* const kReplaced = FindReplaced(); \
  return Call(released, acquired).To<Result>(kReplaced, __VA_ARGS__)

namespace absl {

void Mutex::Lock() { FORWARD(void, nullptr, this, this); }
bool Mutex::TryLock() { FORWARD(bool, nullptr, this, this); }
void Mutex::Unlock() { FORWARD(void, this, nullptr, this); }
void Mutex::ReaderLock() { FORWARD(void, nullptr, this, this); }
void Mutex::ReaderUnlock() { FORWARD(void, this, nullptr, this); }

void Mutex::LockWhen(const Condition& cond) {
  FORWARD(void, nullptr, this, this, &cond);
}
void Mutex::Await(const Condition& cond) {
  FORWARD(void, this, this, this, &cond);
}
bool Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  FORWARD(bool, this, this, this, &cond, timeout);
}
bool Mutex::AwaitWithDeadline(const Condition& cond, Time deadline) {
  FORWARD(bool, this, this, this, &cond, deadline);
}

void CondVar::Wait(Mutex* mu) { FORWARD(void, mu, mu, this, mu); }
bool CondVar::WaitWithTimeout(Mutex* mu, Duration timeout) {
  FORWARD(bool, mu, mu, this, mu, timeout);
}
bool CondVar::WaitWithDeadline(Mutex* mu, Time deadline) {
  FORWARD(bool, mu, mu, this, mu, deadline);
}

// HasBeenNotified is inline, and loads the flag that this stores.
void Notification::Notify() {
  __tsan_release(this);
  FORWARD(void, &notified_yet_, nullptr, this);
}
void Notification::WaitForNotification() const {
  FORWARD(void, nullptr, this, this);
}
bool Notification::WaitForNotificationWithTimeout(Duration timeout) const {
  FORWARD(bool, nullptr, this, this, timeout);
}

}  // namespace absl
