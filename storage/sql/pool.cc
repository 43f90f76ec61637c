#include "storage/sql/pool.h"

#include "absl/time/time.h"
#include "base/status.h"

namespace fleetprof::sql {
namespace {

constexpr absl::Duration kLongestWait = absl::Seconds(20);
constexpr size_t kMaxIdle = 8;

}  // namespace

absl::StatusOr<Pool::Lease> Pool::Begin() {
  while (true) {
    bool is_new = false;
    ASSIGN_OR_RETURN(Lease lease, Take(&is_new));
    const absl::Status begun = lease->Begin();
    if (begun.ok()) return lease;
    // An idle connection may have died with a database that is back by now.
    if (is_new || lease->RollBack()) return begun;
  }
}

absl::StatusOr<Pool::Lease> Pool::Take(bool* is_new) {
  {
    const absl::MutexLock lock(&mu_);
    if (!mu_.AwaitWithTimeout(absl::Condition(this, &Pool::HasFree),
                              kLongestWait)) {
      return absl::UnavailableError("every connection to the store is busy");
    }
    --free_;
    if (!idle_.empty()) {
      Lease lease(idle_.back().release(), {this});
      idle_.pop_back();
      return lease;
    }
  }
  *is_new = true;
  absl::StatusOr<std::unique_ptr<Connection>> made = connect_();
  if (made.ok()) return Lease(made->release(), {this});
  Return(nullptr);
  return made.status();
}

void Pool::Return(Connection* returned) {
  std::unique_ptr<Connection> connection(returned);
  const bool usable = connection != nullptr && connection->RollBack();
  const absl::MutexLock lock(&mu_);
  ++free_;
  if (usable && idle_.size() < kMaxIdle) idle_.push_back(std::move(connection));
}

}  // namespace fleetprof::sql
