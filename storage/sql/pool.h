#ifndef FLEETPROF_STORAGE_SQL_POOL_H_
#define FLEETPROF_STORAGE_SQL_POOL_H_

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

using Connector = std::function<absl::StatusOr<std::unique_ptr<Connection>>()>;

// Lends connections, each in a new transaction. Safe to call from any thread.
class Pool {
 public:
  struct GiveBack {
    void operator()(Connection* connection) const { pool->Return(connection); }
    Pool* pool = nullptr;
  };
  // Rolls back what was not committed. The pool must outlive it.
  using Lease = std::unique_ptr<Connection, GiveBack>;

  Pool(Connector connect, size_t most)
      : connect_(std::move(connect)), free_(most) {}

  // Waits a while if all are lent, and then gives UNAVAILABLE.
  absl::StatusOr<Lease> Begin() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::StatusOr<Lease> Take(bool* is_new) ABSL_LOCKS_EXCLUDED(mu_);
  void Return(Connection* returned) ABSL_LOCKS_EXCLUDED(mu_);
  bool HasFree() const ABSL_SHARED_LOCKS_REQUIRED(mu_) { return free_ > 0; }

  const Connector connect_;
  absl::Mutex mu_;
  size_t free_ ABSL_GUARDED_BY(mu_);
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mu_);
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_POOL_H_
