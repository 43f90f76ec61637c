#ifndef FLEETPROF_CLI_EXPERIMENT_FLAGS_H_
#define FLEETPROF_CLI_EXPERIMENT_FLAGS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/farm/device_flags.h"
#include "cli/common/policy_flags.h"
#include "cli/experiment/experiment.h"
#include "schema/source/label_flags.h"

namespace fleetprof {

struct ContenderFlags {
  std::string name;
  std::string command;
  std::string build;
  std::vector<std::string> collect;
  std::vector<std::string> attach;
  // If set, it is applied to the paths that the side collects and attaches.
  std::function<std::string(const std::string&)> expand;
};

struct ExperimentFlags {
  // Adds those that are about neither side, nor about the answer's form.
  void AddTo(Command& command, ClientFlags& client,
             const std::vector<std::string>& more_formats);

  BothSides<ContenderFlags> sides = {{{"base"}, {"head"}}};
  std::string base_branch;
  std::vector<std::string> collect;
  std::string target_spool;
  std::string timeout = "1h";
  std::string budget = "20m";
  int64_t most_pairs = 0;
  bool take_turns = false;
  int64_t turn_length = 0;
  std::string turn_timeout = "1m";
  bool noise = false;
  bool deterministic = false;
  bool all = false;
  bool show_output = false;
  PolicyFlags policy;
  DeviceFlags devices;
  OutboxFlags outbox;
  LabelFlags labels;

  bool stores(const ClientFlags& client) const {
    return !noise && (client.server_given() || !outbox.spool.empty());
  }
};

absl::StatusOr<Experiment> ParseExperiment(const ExperimentFlags& flags,
                                           bool stored);

absl::StatusOr<Scoreboard::Options> ParseRules(const ExperimentFlags& flags,
                                               const Experiment& experiment,
                                               const ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_EXPERIMENT_FLAGS_H_
