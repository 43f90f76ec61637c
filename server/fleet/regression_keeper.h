#ifndef FLEETPROF_SERVER_FLEET_REGRESSION_KEEPER_H_
#define FLEETPROF_SERVER_FLEET_REGRESSION_KEEPER_H_

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "server/fleet/checkpoints.h"
#include "storage/store.h"

namespace fleetprof {

// Brings the stored records of regressions up to date with the runs: when it is
// asked, and from a thread that works at most a tenth of the time. Safe to call
// from any thread, and beside other servers.
class RegressionKeeper {
 public:
  RegressionKeeper(Store& store, std::shared_ptr<LaunchSummaries> summaries);
  ~RegressionKeeper();

  // As of every run that was acknowledged before.
  absl::StatusOr<StoredRegressions> Current(const AliveCheck& alive);

 private:
  // What changes with runs, policy, builds and records, and the retired
  // devices.
  using Inputs = std::pair<std::array<uint64_t, 4>, std::set<std::string>>;

  // ABORTED if someone else wrote first.
  absl::StatusOr<StoredRegressions> Update(const AliveCheck& alive)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  absl::StatusOr<std::vector<v1::Regression>> Judge(
      const std::vector<Strand>& strands, const CheckpointBasis& basis,
      const std::set<std::string>& retired_devices, const AliveCheck& alive);
  absl::Status Blame(v1::Regression& record, const AliveCheck& alive) const;
  void KeepUp();

  Store& store_;
  const std::shared_ptr<LaunchSummaries> summaries_;
  absl::Mutex mu_;
  Inputs judged_ ABSL_GUARDED_BY(mu_);
  absl::Notification stopping_;
  std::thread thread_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_REGRESSION_KEEPER_H_
