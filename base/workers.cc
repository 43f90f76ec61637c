#include "base/workers.h"

#include <pthread.h>
#include <sched.h>

#include <system_error>
#include <thread>
#include <utility>

namespace fleetprof {
namespace {

constexpr absl::Duration kLongestIdle = absl::Seconds(10);

// Leaves alone any policy that the process was given.
void Schedule(Workers::Manner manner) {
  const sched_param no_priority = {};
  if (manner == Workers::Manner::kPatient &&
      sched_getscheduler(0) == SCHED_OTHER) {
    sched_setscheduler(0, SCHED_BATCH, &no_priority);
  }
}

}  // namespace

Workers::~Workers() {
  const absl::MutexLock lock(&mu_);
  stopping_ = true;
  wanted_.SignalAll();
  mu_.Await(
      absl::Condition(+[](size_t* left) { return *left == 0; }, &threads_));
}

void Workers::Run(std::function<void()> task) {
  {
    const absl::MutexLock lock(&mu_);
    const bool one_is_free = free_ > tasks_.size();
    if (one_is_free) wanted_.Signal();
    if (one_is_free || threads_ == most_ || StartThread() || threads_ > 0) {
      return tasks_.push_back(std::move(task));
    }
  }
  task();
}

bool Workers::StartThread() {
  try {
    std::thread([this] { Work(); }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++threads_;
  ++free_;
  return true;
}

void Workers::Work() {
  // Profilers would else show it under the name of the thread that made it.
  pthread_setname_np(pthread_self(), "worker");
  Schedule(manner_);
  const absl::MutexLock lock(&mu_);
  for (bool waited_long = false;
       !tasks_.empty() || !(stopping_ || waited_long);) {
    if (tasks_.empty()) {
      waited_long = wanted_.WaitWithTimeout(&mu_, kLongestIdle);
      continue;
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --free_;
    mu_.Unlock();
    std::exchange(task, nullptr)();
    mu_.Lock();
    ++free_;
    waited_long = false;
  }
  --free_;
  --threads_;
}

}  // namespace fleetprof
