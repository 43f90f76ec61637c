#ifndef FLEETPROF_CLI_EXPERIMENT_EXPERIMENT_H_
#define FLEETPROF_CLI_EXPERIMENT_EXPERIMENT_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/farm/pool.h"
#include "agent/outbox/outbox.h"
#include "cli/experiment/scoreboard.h"

namespace fleetprof {

struct Experiment {
  std::string id;
  BothSides<Contender> contenders;
  std::optional<TurnOptions> turns;
  absl::Duration budget;
};

struct ExperimentEnd {
  bool out_of_time = false;
  std::vector<std::string> errors;  // Why each device that was given up was.
};

// Launches pairs on every device at once, until the scoreboard wants no more,
// the budget is spent or a signal asks to stop. A device is released when its
// type is settled, and `reopen` gives the devices again in case one is needed
// after all. `outbox` may be null.
ExperimentEnd RunExperiment(const Experiment& experiment, DevicePool pool,
                            const std::function<DevicePool()>& reopen,
                            Scoreboard& scoreboard, Outbox* outbox);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_EXPERIMENT_EXPERIMENT_H_
