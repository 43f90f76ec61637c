#ifndef FLEETPROF_AGENT_DEVICE_ENERGY_H_
#define FLEETPROF_AGENT_DEVICE_ENERGY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/device/device.h"

namespace fleetprof::device {

// Adds up what a device's counters say that it has used.
class EnergyMeter {
 public:
  // The files to read, as shell patterns below sysfs.
  static const std::vector<std::string>& Files();

  // Takes readings in the order of time. They must be close enough for a
  // counter to wrap at most once between two, which takes minutes.
  void Add(const Readings& readings);

  // From the first readings to the last: by powercap, or else by a battery that
  // discharged all the while, in steps that are fine enough.
  std::optional<double> Joules() const;

 private:
  struct Zone {
    std::string name;
    int64_t last_uj = 0;
    double joules = 0;
    bool usable = true;
  };
  struct Battery {
    int64_t first_uah = 0;
    int64_t last_uah = 0;
    int64_t step_uah = 0;  // The largest that fits every reading.
    double last_volts = 0;
    double joules = 0;
    bool usable = true;
  };

  void AddZone(const Readings& readings, const std::string& path);
  void AddBattery(const Readings& readings, const std::string& path);
  std::optional<double> ByPowercap() const;
  std::optional<double> ByBattery() const;

  std::map<std::string, Zone> zones_;
  std::map<std::string, Battery> batteries_;
};

}  // namespace fleetprof::device

#endif  // FLEETPROF_AGENT_DEVICE_ENERGY_H_
