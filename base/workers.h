#ifndef FLEETPROF_BASE_WORKERS_H_
#define FLEETPROF_BASE_WORKERS_H_

#include <cstddef>
#include <deque>
#include <functional>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace fleetprof {

// Threads that start when there is work for them, and end when there has been
// none for a while. Safe to call from any thread.
class Workers {
 public:
  enum class Manner {
    kPrompt,
    // They keep their share of the CPU, but do not interrupt another thread
    // when they wake. It is only a hint.
    kPatient,
  };

  // Tasks wait their turn while `most` are running.
  Workers(size_t most, Manner manner) : most_(most), manner_(manner) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  // Finishes all tasks.
  ~Workers();

  // If no thread can be started, the task waits for one that could, or else is
  // done at once.
  void Run(std::function<void()> task) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Work() ABSL_LOCKS_EXCLUDED(mu_);
  bool StartThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const size_t most_;
  const Manner manner_;
  absl::Mutex mu_;
  absl::CondVar wanted_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mu_);
  size_t threads_ ABSL_GUARDED_BY(mu_) = 0;
  size_t free_ ABSL_GUARDED_BY(mu_) = 0;  // Those that have no task.
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_WORKERS_H_
