#ifndef FLEETPROF_ANALYSIS_FLEET_DEVICE_SPEED_H_
#define FLEETPROF_ANALYSIS_FLEET_DEVICE_SPEED_H_

#include <cstddef>

#include "analysis/fleet/peers.h"
#include "fleetprof/v1/devices.pb.h"

namespace fleetprof {

// How many of a device's latest launches are judged, at most: those from
// before it last changed speed are left out.
inline constexpr size_t kJudgedLaunches = 100;

struct SpeedOptions {
  double margin = 0;  // As a fraction.
  double alpha = 0;   // The chance of calling this device slow when it is not.
  double peer_variance =
      0;  // Of the logarithm of a peer's launch; 0 if unknown.
};

// Sets `speed`, and `slowdown` with its interval.
void JudgeSpeed(const PeeredDevice& device, const SpeedOptions& options,
                v1::DeviceStatus* status);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_DEVICE_SPEED_H_
