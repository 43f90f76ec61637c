#ifndef FLEETPROF_BENCH_SIMULATOR_FLEET_H_
#define FLEETPROF_BENCH_SIMULATOR_FLEET_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/simulator/model.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof::simulator {

struct NamedModel {
  std::string name;
  Model model;
};

// Every model runs `launches` times in every build on every device. Builds are
// "1", "2" and so on, an hour apart. Device types are "type-a", "type-b" and so
// on, each slower than the last, with the devices "type-a-1", "type-a-2"...
struct FleetSpec {
  int64_t seed = 1;
  std::vector<NamedModel> models;
  int64_t builds = 2;
  int64_t device_types = 2;
  int64_t devices = 3;  // Of each type.
  int64_t launches = 5;
  // Deals the models out to the devices, as on a farm too large to run them
  // all.
  bool one_model_a_device = false;
  // A calm farm, on which five launches a device give clear verdicts.
  Noise noise = {.launch = 0.01, .throttle_chance = 0, .drift = 0.005};

  // From this build on, one operator of the first model is slower; 0 for never.
  int64_t slow_from_build = 0;
  int64_t slow_instruction = -1;  // -1 for the one with most self time.
  double slow_by = 0.5;

  std::string slow_device;  // 30% slower, at the usual temperature and clock.
  std::string hot_device;   // 30% slower, hot and at a lower clock.
  double failure_rate = 0;  // Launches that crash and leave no dump.
};

// Gives each run, with its payload, to `visit`, build after build. Equal specs
// give equal runs.
absl::Status SimulateFleet(
    const FleetSpec& spec,
    const std::function<absl::Status(v1::PushRequest)>& visit);

}  // namespace fleetprof::simulator

#endif  // FLEETPROF_BENCH_SIMULATOR_FLEET_H_
