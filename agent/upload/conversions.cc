#include "agent/upload/conversions.h"

#include <cerrno>

#include "base/text.h"

namespace fleetprof {

absl::Status ToStatus(const spool::Error& error) {
  if (error.code == EBADMSG) return absl::DataLossError(error.message);
  return {absl::ErrnoToStatusCode(error.code), error.message};
}

v1::Conditions ToProto(const device::Conditions& conditions) {
  v1::Conditions proto;
  if (conditions.temperature_celsius) {
    proto.set_temperature_celsius(*conditions.temperature_celsius);
  }
  for (const double hz : conditions.cpu_hz) proto.add_cpu_hz(hz);
  proto.set_governor(ToValidUtf8(conditions.governor));
  if (conditions.battery_percent) {
    proto.set_battery_percent(*conditions.battery_percent);
  }
  if (conditions.charging) proto.set_charging(*conditions.charging);
  return proto;
}

}  // namespace fleetprof
