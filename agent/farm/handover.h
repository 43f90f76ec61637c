#ifndef FLEETPROF_AGENT_FARM_HANDOVER_H_
#define FLEETPROF_AGENT_FARM_HANDOVER_H_

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "agent/farm/launcher.h"
#include "agent/outbox/outbox.h"

namespace fleetprof {

// Takes one device's launches to an outbox, and keeps the uploads to the gaps
// between them. A pool has no moment at which nothing is measured, and none of
// its devices is the machine that uploads, so there they simply go on.
class Handover {
 public:
  // Without an outbox, runs are dropped.
  Handover(const LeasedDevice& device, Outbox* outbox)
      : outbox_(outbox), holds_(outbox != nullptr && device.margin().empty()) {}

  // Uploads pause while the device is measured.
  void SetMeasuring(bool measuring);

  // Spools a launch's runs, and then lets `launcher` drop the device's copies.
  absl::Status Store(Launcher& launcher, const LaunchRecord& launch);

  // What is left after `longest` waits for the next gap.
  void UploadInGap(absl::Duration longest);

 private:
  Outbox* const outbox_;
  const bool holds_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_HANDOVER_H_
