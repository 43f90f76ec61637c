#ifndef FLEETPROF_AGENT_DEVICE_DEVICE_H_
#define FLEETPROF_AGENT_DEVICE_DEVICE_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

// What a device says about itself in sysfs. Reading the files is apart from
// making sense of them, so that a farm host can read a phone's through a shell.
// Needs only the standard library and POSIX.
namespace fleetprof::device {

inline constexpr char kSysfs[] = "/sys";

// As fleetprof.v1.Conditions.
struct Conditions {
  std::optional<double> temperature_celsius;
  std::vector<double> cpu_hz;
  std::string governor;
  std::optional<double> battery_percent;
  std::optional<bool> charging;
};

// Makes one temperature of a device's sensors: that of the hottest processor,
// or without any the hottest of all. What cannot be a temperature is left out.
class Hottest {
 public:
  void Add(double celsius, bool processor);
  std::optional<double> celsius() const {
    return processor_ ? processor_ : other_;
  }

 private:
  std::optional<double> processor_;
  std::optional<double> other_;
};

// The first line of each file that could be read, by its path below sysfs.
using Readings = std::map<std::string, std::string>;

// The files to read, as shell patterns below sysfs.
const std::vector<std::string>& ConditionFiles();
const std::vector<std::string>& ModelFiles();

Readings ReadFiles(const std::string& sysfs,
                   const std::vector<std::string>& patterns);

// The reading of the file `name` in the same folder as `path`, or "".
std::string Beside(const Readings& readings, const std::string& path,
                   const char* name);
// Whether the power supply that has the file `path` is the device's battery.
bool IsOwnBattery(const Readings& readings, const std::string& path);

Conditions ToConditions(const Readings& readings);
// This machine's.
Conditions ReadConditions(const std::string& sysfs);
// The board's or product's name, or an empty string.
std::string ToModel(const Readings& readings);

std::string HostName();
// This machine's model, or else its architecture.
std::string HostModel(const std::string& sysfs);

}  // namespace fleetprof::device

#endif  // FLEETPROF_AGENT_DEVICE_DEVICE_H_
