#include "agent/farm/dumpsys.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace fleetprof {
namespace {

// Android's TemperatureType.
enum Sensor {
  kCpu = 0,
  kGpu = 1,
  kVoltage = 6,
  kCurrent = 7,
  kPercentage = 8,
  kNpu = 9,
  kTpu = 10,
  kSoc = 13
};

// Of a key that is repeated, the first value counts.
class Fields {
 public:
  Fields(absl::string_view text, char between, char within) {
    for (const absl::string_view field : absl::StrSplit(text, between)) {
      const std::pair<absl::string_view, absl::string_view> parts =
          absl::StrSplit(field, absl::MaxSplits(within, 1));
      values_.emplace(absl::StripAsciiWhitespace(parts.first),
                      absl::StripAsciiWhitespace(parts.second));
    }
  }

  absl::string_view Text(absl::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? "" : found->second;
  }

  std::optional<int> Integer(absl::string_view key) const {
    int value = 0;
    if (!absl::SimpleAtoi(Text(key), &value)) return std::nullopt;
    return value;
  }

 private:
  std::map<absl::string_view, absl::string_view> values_;
};

}  // namespace

ThermalService ParseThermalService(absl::string_view text) {
  ThermalService service;
  const Fields whole(text, '\n', ':');
  if (whole.Text("HAL Ready") == "false") return service;
  if (whole.Text("IsStatusOverride") != "true") {
    service.status = whole.Integer("Thermal Status");
  }
  device::Hottest hottest;
  bool current = false;  // The cached temperatures may be old.
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (line.empty() || !absl::ascii_isspace(line[0])) {
      current = absl::StartsWith(line, "Current temperatures from HAL:");
    }
    line = absl::StripAsciiWhitespace(line);
    if (!current || !absl::ConsumePrefix(&line, "Temperature{")) continue;
    const Fields sensor(absl::StripSuffix(line, "}"), ',', '=');
    const int type = sensor.Integer("mType").value_or(-1);
    if (type == kVoltage || type == kCurrent || type == kPercentage) continue;
    const bool processor = type == kCpu || type == kSoc;
    // The overall status may follow the skin alone.
    if (processor || type == kGpu || type == kNpu || type == kTpu) {
      service.status = std::max(service.status, sensor.Integer("mStatus"));
    }
    double celsius = 0;
    if (absl::SimpleAtod(sensor.Text("mValue"), &celsius)) {
      hottest.Add(celsius, processor);
    }
  }
  service.temperature_celsius = hottest.celsius();
  return service;
}

void ParseBatteryService(absl::string_view text,
                         device::Conditions* conditions) {
  const Fields battery(text, '\n', ':');
  const int level = battery.Integer("level").value_or(-1);
  const int scale = battery.Integer("scale").value_or(0);
  if (absl::StrContains(text, "UPDATES STOPPED") ||
      battery.Text("present") == "false" || scale <= 0 || level < 0 ||
      level > scale) {
    return;
  }
  conditions->battery_percent = 100.0 * level / scale;
  constexpr int kUnknown = 1;
  constexpr int kCharging = 2;
  const int status = battery.Integer("status").value_or(kUnknown);
  if (status != kUnknown) conditions->charging = status == kCharging;
}

}  // namespace fleetprof
