#include "cli/experiment/conduct.h"

#include <memory>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/faults.h"
#include "base/status.h"
#include "base/stop_signal.h"

namespace fleetprof {

absl::StatusOr<ExperimentResult> Conduct(
    ExperimentFlags flags, const ClientFlags& client,
    const std::function<void(Scoreboard::Options&)>& adjust) {
  ASSIGN_OR_RETURN(const Experiment experiment,
                   ParseExperiment(flags, flags.stores(client)));
  ASSIGN_OR_RETURN(Scoreboard::Options rules,
                   ParseRules(flags, experiment, client));
  if (adjust) adjust(rules);
  ASSIGN_OR_RETURN(const RunDescription described, flags.labels.Parse());
  const auto open = [&] {
    return flags.devices.Open(described.run.labels(), flags.outbox.sysfs);
  };
  ASSIGN_OR_RETURN(DevicePool pool, open());
  if (pool.devices.empty()) return Invalid(absl::StrJoin(pool.problems, "\n"));
  ExperimentResult result = {.errors = pool.problems};

  SurviveFailedWrites();
  CatchStopSignals();
  std::unique_ptr<Outbox> outbox;
  if (flags.stores(client)) {
    flags.outbox.for_another_device = flags.devices.remote();
    flags.outbox.no_upload |= !client.server_given();
    ASSIGN_OR_RETURN(
        outbox, Outbox::Open(flags.outbox, client, pool.devices[0]->labels()));
  }
  Scoreboard scoreboard(std::move(rules));
  const ExperimentEnd end = RunExperiment(
      experiment, std::move(pool),
      [&] { return open().value_or(DevicePool()); }, scoreboard, outbox.get());
  ASSIGN_OR_RETURN(result.answer, scoreboard.Answer(flags.all));
  if (flags.noise) result.noise = scoreboard.Noise();
  result.errors.insert(result.errors.end(), end.errors.begin(),
                       end.errors.end());
  result.base_cannot_run = !scoreboard.base_ever_ran() && !end.errors.empty();

  v1::CompareResponse& answer = result.answer;
  const absl::Status sent = outbox ? outbox->Close() : absl::OkStatus();
  if (!sent.ok()) answer.add_warnings(std::string(sent.message()));
  if (end.out_of_time) {
    answer.add_warnings("stopped at the --budget of " + flags.budget);
  }
  if (experiment.turns) {
    answer.add_warnings(
        "no energy is read from the device's counter, which both builds share "
        "while they take turns");
  }
  return result;
}

}  // namespace fleetprof
