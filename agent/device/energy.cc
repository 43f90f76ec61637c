#include "agent/device/energy.h"

#include <algorithm>
#include <numeric>

#include "agent/device/text.h"

namespace fleetprof::device {
namespace {

// One step is then 5%, which is half the margin by which energy is judged.
constexpr int64_t kFewestBatterySteps = 20;
constexpr double kMicro = 1e-6;
constexpr double kSecondsInHour = 3600;

// -1 unless it is there and not negative.
int64_t CountBeside(const Readings& readings, const std::string& path,
                    const char* name) {
  return std::max<int64_t>(ToInteger(Beside(readings, path, name)).value_or(-1),
                           -1);
}

}  // namespace

const std::vector<std::string>& EnergyMeter::Files() {
  static const auto* const kFiles = new std::vector<std::string>{
      "class/powercap/*/energy_uj",      "class/powercap/*/max_energy_range_uj",
      "class/powercap/*/name",           "class/power_supply/*/charge_counter",
      "class/power_supply/*/charge_now", "class/power_supply/*/scope",
      "class/power_supply/*/status",     "class/power_supply/*/type",
      "class/power_supply/*/voltage_now"};
  return *kFiles;
}

void EnergyMeter::Add(const Readings& readings) {
  for (const auto& [path, text] : readings) {
    // "intel-rapl:0:1" is a part of "intel-rapl:0".
    if (path.ends_with("/energy_uj") &&
        std::count(path.begin(), path.end(), ':') < 2) {
      AddZone(readings, path);
    } else if (path.ends_with("/type") && IsOwnBattery(readings, path)) {
      AddBattery(readings, path);
    }
  }
}

void EnergyMeter::AddZone(const Readings& readings, const std::string& path) {
  const int64_t now = CountBeside(readings, path, "energy_uj");
  if (now < 0) return;
  const std::string name = Beside(readings, path, "name");
  Zone& zone = zones_.try_emplace(path, Zone{name.empty() ? path : name, now})
                   .first->second;
  int64_t used = now - zone.last_uj;
  if (used < 0) {
    const int64_t range = CountBeside(readings, path, "max_energy_range_uj");
    zone.usable = zone.usable && range >= zone.last_uj;
    if (zone.usable) used += range;
  }
  zone.joules += static_cast<double>(used) * kMicro;
  zone.last_uj = now;
}

void EnergyMeter::AddBattery(const Readings& readings,
                             const std::string& path) {
  int64_t now = CountBeside(readings, path, "charge_counter");
  if (now < 0) now = CountBeside(readings, path, "charge_now");
  const double volts =
      static_cast<double>(CountBeside(readings, path, "voltage_now")) * kMicro;
  Battery& battery = batteries_
                         .try_emplace(path, Battery{.first_uah = now,
                                                    .last_uah = now,
                                                    .last_volts = volts})
                         .first->second;
  // In any other state a cable supplies some of the power.
  battery.usable = battery.usable && now >= 0 && volts > 1 &&
                   Beside(readings, path, "status") == "Discharging";
  if (!battery.usable) return;
  battery.joules += static_cast<double>(battery.last_uah - now) * kMicro *
                    kSecondsInHour * (battery.last_volts + volts) / 2;
  battery.step_uah = std::gcd(battery.step_uah, now);
  battery.last_uah = now;
  battery.last_volts = volts;
}

std::optional<double> EnergyMeter::ByPowercap() const {
  // Two drivers may offer one package, and "psys" covers all packages.
  std::map<std::string, double> by_name;
  for (const auto& [path, zone] : zones_) {
    if (!zone.usable) return std::nullopt;
    by_name[zone.name] = std::max(by_name[zone.name], zone.joules);
  }
  if (by_name["psys"] > 0) return by_name["psys"];
  double sum = 0;
  for (const auto& [name, joules] : by_name) sum += joules;
  return sum > 0 ? std::optional(sum) : std::nullopt;
}

std::optional<double> EnergyMeter::ByBattery() const {
  // A phone may list its one battery twice, as charger and as gauge.
  for (const auto& [path, battery] : batteries_) {
    if (battery.usable && battery.step_uah > 0 && battery.joules > 0 &&
        (battery.first_uah - battery.last_uah) / battery.step_uah >=
            kFewestBatterySteps) {
      return battery.joules;
    }
  }
  return std::nullopt;
}

std::optional<double> EnergyMeter::Joules() const {
  const std::optional<double> joules = ByPowercap();
  return joules ? joules : ByBattery();
}

}  // namespace fleetprof::device
