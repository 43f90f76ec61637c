#include "storage/sql/watch.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/log.h"
#include "storage/blobs/blob_store.h"

namespace fleetprof::sql {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(1);
constexpr absl::Duration kLongestSilence = absl::Seconds(10);

}  // namespace

Watch::Watch(std::function<absl::Status()> probe)
    : answered_(absl::Now()),
      thread_([this, probe = std::move(probe)] { Loop(probe); }) {}

Watch::~Watch() {
  stopping_.Notify();
  thread_.join();
}

absl::Status Watch::Health() {
  const absl::MutexLock lock(&mu_);
  if (!health_.ok() || absl::Now() - answered_ < kLongestSilence)
    return health_;
  return absl::UnavailableError(
      "the database or the object store does not answer");
}

void Watch::Loop(const std::function<absl::Status()>& probe) {
  while (!stopping_.WaitForNotificationWithTimeout(kInterval)) {
    const absl::Status status = AsUnavailable(probe());
    const absl::MutexLock lock(&mu_);
    if (!status.ok() && health_.ok()) {
      LogError("the store is out of reach", {{"reason", status.message()}});
    }
    if (status.ok() && !health_.ok()) LogInfo("the store is back");
    health_ = status;
    answered_ = absl::Now();
  }
}

}  // namespace fleetprof::sql
