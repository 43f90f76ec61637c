#ifndef FLEETPROF_CLI_EXPERIMENT_CONDUCT_H_
#define FLEETPROF_CLI_EXPERIMENT_CONDUCT_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiment/flags.h"

namespace fleetprof {

struct ExperimentResult {
  v1::CompareResponse answer;
  v1::MeasureNoiseResponse noise;  // With --noise.
  // Why each device that could not be used, or was given up, was.
  std::vector<std::string> errors;
  bool base_cannot_run = false;  // Anywhere, so there is no answer.
};

// One whole experiment as the flags describe it, its runs sent if a server is
// named. `adjust` may change what it looks for.
absl::StatusOr<ExperimentResult> Conduct(
    ExperimentFlags flags, const ClientFlags& client,
    const std::function<void(Scoreboard::Options&)>& adjust = {});

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_EXPERIMENT_CONDUCT_H_
