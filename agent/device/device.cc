#include "agent/device/device.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "agent/device/text.h"

namespace fleetprof::device {
namespace {

std::optional<double> ToNumber(const std::string& text) {
  const std::optional<int64_t> number = ToInteger(text);
  if (!number) return std::nullopt;
  return static_cast<double>(*number);
}

bool HasAny(const std::string& text, std::initializer_list<const char*> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](const char* part) {
    return text.find(part) != std::string::npos;
  });
}

// Phones also list batteries, modems and fixed trip levels as thermal zones,
// so the others count only where no zone is named for the processor.
std::optional<double> Temperature(const Readings& readings) {
  Hottest hottest;
  for (const auto& [path, text] : readings) {
    if (!path.ends_with("/temp")) continue;
    double celsius = ToNumber(Trimmed(text)).value_or(0);
    // The kernel's unit is millidegrees; some vendors' drivers give degrees.
    if (celsius >= 1000 || celsius <= -1000) celsius /= 1000;
    const std::string type = Lowered(Beside(readings, path, "type"));
    // On Qualcomm's chips some zones hold the battery's state of charge, a
    // current or a voltage.
    if (type == "soc" ||
        HasAny(type, {"trip", "lvl", "ibat", "vbat", "vph", "bcl", "socd"})) {
      continue;
    }
    hottest.Add(celsius, HasAny(type, {"cpu", "soc", "pkg", "core", "big",
                                       "little", "tsens"}));
  }
  return hottest.celsius();
}

void AddClocks(const Readings& readings, Conditions* conditions) {
  // By number, so that policy10 follows policy2.
  std::map<double, std::string> policies;
  for (const auto& [path, text] : readings) {
    const size_t at = path.find("/policy");
    if (at == std::string::npos) continue;
    const std::string number = path.substr(at + 7, path.rfind('/') - at - 7);
    policies[ToNumber(number).value_or(0)] = path;
  }
  std::vector<std::string> governors;
  for (const auto& [number, path] : policies) {
    if (const auto khz = ToNumber(Beside(readings, path, "scaling_cur_freq"))) {
      conditions->cpu_hz.push_back(*khz * 1000);
    }
    const std::string governor = Beside(readings, path, "scaling_governor");
    if (governor.empty() ||
        std::count(governors.begin(), governors.end(), governor) > 0) {
      continue;
    }
    conditions->governor += (governors.empty() ? "" : ",") + governor;
    governors.push_back(governor);
  }
}

void AddBattery(const Readings& readings, Conditions* conditions) {
  for (const auto& [path, text] : readings) {
    if (!path.ends_with("/capacity") || !IsOwnBattery(readings, path)) continue;
    const std::optional<double> percent = ToNumber(Trimmed(text));
    if (!percent || *percent < 0 || *percent > 100) continue;
    conditions->battery_percent = percent;
    const std::string status = Beside(readings, path, "status");
    if (!status.empty() && status != "Unknown") {
      conditions->charging = status == "Charging";
    }
    return;
  }
}

std::optional<std::string> FirstLine(const char* path) {
  const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return std::nullopt;
  std::array<char, 256> buffer = {};
  const ssize_t size = read(fd, buffer.data(), buffer.size() - 1);
  close(fd);
  if (size <= 0) return std::nullopt;
  const std::string text = buffer.data();  // The device tree ends it with NUL.
  return text.substr(0, text.find('\n'));
}

}  // namespace

void Hottest::Add(double celsius, bool processor) {
  const bool plausible = celsius != 0 && celsius > -40 && celsius <= 150;
  if (!plausible) return;
  std::optional<double>& hottest = processor ? processor_ : other_;
  hottest = std::max(hottest.value_or(celsius), celsius);
}

std::string Beside(const Readings& readings, const std::string& path,
                   const char* name) {
  const auto found = readings.find(path.substr(0, path.rfind('/') + 1) + name);
  return found == readings.end() ? "" : Trimmed(found->second);
}

bool IsOwnBattery(const Readings& readings, const std::string& path) {
  // A wireless mouse has a battery too, whose scope is "Device".
  return Beside(readings, path, "type") == "Battery" &&
         Beside(readings, path, "scope") != "Device" &&
         Beside(readings, path, "present") != "0";
}

const std::vector<std::string>& ConditionFiles() {
  static const auto* const kFiles = new std::vector<std::string>{
      "class/thermal/thermal_zone*/temp",
      "class/thermal/thermal_zone*/type",
      "devices/system/cpu/cpufreq/policy*/scaling_cur_freq",
      "devices/system/cpu/cpufreq/policy*/scaling_governor",
      "class/power_supply/*/capacity",
      "class/power_supply/*/present",
      "class/power_supply/*/scope",
      "class/power_supply/*/status",
      "class/power_supply/*/type"};
  return *kFiles;
}

const std::vector<std::string>& ModelFiles() {
  static const auto* const kFiles = new std::vector<std::string>{
      "firmware/devicetree/base/model", "class/dmi/id/product_name"};
  return *kFiles;
}

Readings ReadFiles(const std::string& sysfs,
                   const std::vector<std::string>& patterns) {
  const std::string root = sysfs + "/";
  Readings readings;
  for (const std::string& pattern : patterns) {
    glob_t found = {};
    if (glob((root + pattern).c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
      for (size_t i = 0; i < found.gl_pathc; ++i) {
        const std::string path = found.gl_pathv[i];
        const std::optional<std::string> line = FirstLine(path.c_str());
        if (line)
          readings[path.substr(path.find_first_not_of('/', sysfs.size()))] =
              *line;
      }
    }
    globfree(&found);
  }
  return readings;
}

Conditions ToConditions(const Readings& readings) {
  Conditions conditions = {.temperature_celsius = Temperature(readings)};
  AddClocks(readings, &conditions);
  AddBattery(readings, &conditions);
  return conditions;
}

Conditions ReadConditions(const std::string& sysfs) {
  return ToConditions(ReadFiles(sysfs, ConditionFiles()));
}

std::string ToModel(const Readings& readings) {
  for (const std::string& file : ModelFiles()) {
    const auto found = readings.find(file);
    if (found == readings.end()) continue;
    if (std::string model = Trimmed(found->second); !model.empty())
      return model;
  }
  return "";
}

std::string HostName() {
  utsname system = {};
  uname(&system);
  return system.nodename;
}

std::string HostModel(const std::string& sysfs) {
  std::string model = ToModel(ReadFiles(sysfs, ModelFiles()));
  if (!model.empty()) return model;
  utsname system = {};
  uname(&system);
  return system.machine;
}

}  // namespace fleetprof::device
