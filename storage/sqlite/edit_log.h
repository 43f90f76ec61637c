#ifndef FLEETPROF_STORAGE_SQLITE_EDIT_LOG_H_
#define FLEETPROF_STORAGE_SQLITE_EDIT_LOG_H_

#include <cstdint>
#include <deque>

#include "absl/synchronization/mutex.h"
#include "storage/run_store.h"

namespace fleetprof::sqlite {

// The latest transactions' edits. One process has the database, so they need
// not outlive it. Safe to call from any thread.
class EditLog {
 public:
  // Takes one transaction's edits, once readers can see them.
  void Append(Edits edits) ABSL_LOCKS_EXCLUDED(mu_);
  // As RunStore::EditsSince.
  Edits Since(uint64_t mark) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::Mutex mu_;
  std::deque<Edits> kept_ ABSL_GUARDED_BY(mu_);
  uint64_t count_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_EDIT_LOG_H_
