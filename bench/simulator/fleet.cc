#include "bench/simulator/fleet.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "proto/values.h"

namespace fleetprof::simulator {
namespace {

constexpr absl::Time kFirstBuildTime = absl::FromUnixSeconds(1'767'225'600);
constexpr double kSlowerPerType = 0.4;
constexpr double kOddDeviceFactor = 1.3;
constexpr double kUsualCelsius = 42;
constexpr double kHotCelsius = 78;
constexpr double kUsualHz = 2.4e9;

struct Device {
  std::string type;
  std::string name;
  double factor = 1;
  double drift = 0;
  bool hot = false;
};

// "a" to "z", then "aa".
std::string Letters(int64_t number) {
  std::string letters;
  for (; number >= 0; number = number / 26 - 1) {
    letters.insert(letters.begin(), static_cast<char>('a' + number % 26));
  }
  return letters;
}

absl::StatusOr<std::vector<Device>> MakeDevices(const FleetSpec& spec,
                                                Random& random) {
  std::normal_distribution<double> normal;
  std::vector<Device> devices;
  for (int64_t type = 0; type < spec.device_types; ++type) {
    for (int64_t unit = 1; unit <= spec.devices; ++unit) {
      Device device = {.type = "type-" + Letters(type)};
      device.name = absl::StrCat(device.type, "-", unit);
      device.factor = (1 + kSlowerPerType * static_cast<double>(type)) *
                      std::exp(spec.noise.device * normal(random));
      device.drift = spec.noise.drift * normal(random);
      device.hot = device.name == spec.hot_device;
      if (device.hot || device.name == spec.slow_device) {
        device.factor *= kOddDeviceFactor;
      }
      devices.push_back(std::move(device));
    }
  }
  for (const std::string& odd : {spec.slow_device, spec.hot_device}) {
    if (!odd.empty() &&
        std::none_of(devices.begin(), devices.end(), [&](const Device& device) {
          return device.name == odd;
        })) {
      return Invalid("the fleet has no device ", odd,
                     "; devices are named like type-a-1");
    }
  }
  return devices;
}

absl::StatusOr<std::vector<double>> SlowedOperators(const FleetSpec& spec) {
  const Model& model = spec.models.front().model;
  const std::vector<Operator>& operators = model.index()->operators;
  std::vector<double> factors(operators.size(), 1);
  bool found = false;
  const size_t heaviest = model.HeaviestOperator();
  for (size_t i = 0; i < operators.size(); ++i) {
    if (spec.slow_instruction < 0
            ? i == heaviest
            : operators[i].instruction == spec.slow_instruction) {
      factors[i] += spec.slow_by;
      found = true;
    }
  }
  if (found) return factors;
  return Invalid(spec.models.front().name, " has no instruction ",
                 spec.slow_instruction);
}

void SetConditions(const Device& device, Random& random,
                   v1::Conditions* conditions) {
  const double celsius = std::normal_distribution<double>(
      device.hot ? kHotCelsius : kUsualCelsius)(random);
  conditions->set_temperature_celsius(std::round(celsius * 10) / 10);
  conditions->add_cpu_hz(device.hot ? std::round(kUsualHz / kOddDeviceFactor)
                                    : kUsualHz);
  conditions->set_governor("performance");
}

// All of a run but its payload and outcome. `serial` counts the fleet's runs.
v1::PushRequest Describe(const FleetSpec& spec, const std::string& model,
                         const Device& device, int64_t build, int64_t serial,
                         Random& random) {
  v1::PushRequest run;
  Labels& labels = *run.mutable_labels();
  labels["model"] = model;
  labels["method"] = "forward";
  labels["build"] = absl::StrCat(build);
  labels["device_type"] = device.type;
  labels["device"] = device.name;
  v1::Context& context = *run.mutable_context();
  context.set_launch_id(absl::StrCat("simulated-", spec.seed, "-", serial));
  context.mutable_clock()->set_tick(v1::Clock::TICK_NANOSECOND);
  context.set_tracing_level(v1::TRACING_LEVEL_OPERATORS);
  *context.mutable_build_time() =
      ToTimestamp(kFirstBuildTime + absl::Hours(build - 1));
  SetConditions(device, random, context.mutable_conditions_before());
  SetConditions(device, random, context.mutable_conditions_after());
  return run;
}

}  // namespace

absl::Status SimulateFleet(
    const FleetSpec& spec,
    const std::function<absl::Status(v1::PushRequest)>& visit) {
  if (spec.models.empty()) return Invalid("a fleet needs a model");
  Random random(spec.seed);
  ASSIGN_OR_RETURN(const auto devices, MakeDevices(spec, random));
  ASSIGN_OR_RETURN(const auto slowed, SlowedOperators(spec));
  std::bernoulli_distribution fails(spec.failure_rate);
  const int64_t rounds = spec.builds * spec.launches;
  const size_t stride = spec.one_model_a_device ? spec.models.size() : 1;
  int64_t serial = 0;
  for (int64_t round = 0; round < rounds; ++round) {
    const int64_t build = round / spec.launches + 1;
    const double age = static_cast<double>(round) / static_cast<double>(rounds);
    const bool slow = spec.slow_from_build > 0 && build >= spec.slow_from_build;
    for (size_t model = 0; model < spec.models.size(); ++model) {
      const NamedModel& named = spec.models[model];
      LaunchTruth truth;
      if (slow && model == 0) truth.operator_factors = slowed;
      for (size_t at = model % stride; at < devices.size(); at += stride) {
        const Device& device = devices[at];
        v1::PushRequest run =
            Describe(spec, named.name, device, build, ++serial, random);
        truth.factor = device.factor * std::exp(device.drift * age);
        if (fails(random)) {
          v1::Outcome& outcome = *run.mutable_context()->mutable_outcome();
          outcome.set_result(v1::Outcome::RESULT_FAILED);
          outcome.set_reason("simulated crash");
        } else {
          run.set_payload(
              named.model.Payload(named.model.Draw(truth, spec.noise, random)));
        }
        RETURN_IF_ERROR(visit(std::move(run)));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace fleetprof::simulator
