#ifndef FLEETPROF_STORAGE_SQL_WATCH_H_
#define FLEETPROF_STORAGE_SQL_WATCH_H_

#include <functional>
#include <thread>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace fleetprof::sql {

// Tries something across a network again and again, so that a server without
// work also knows whether it could do any. Safe to call from any thread.
class Watch {
 public:
  explicit Watch(std::function<absl::Status()> probe);
  ~Watch();

  // What the last probe gave, or UNAVAILABLE if one hangs.
  absl::Status Health() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Loop(const std::function<absl::Status()>& probe)
      ABSL_LOCKS_EXCLUDED(mu_);

  absl::Mutex mu_;
  absl::Status health_ ABSL_GUARDED_BY(mu_);
  absl::Time answered_ ABSL_GUARDED_BY(mu_);
  absl::Notification stopping_;
  std::thread thread_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_WATCH_H_
