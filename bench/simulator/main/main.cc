// fleetprof-simulate: fills a server with the runs of a simulated fleet.
#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/push/client.h"
#include "base/flags/command.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "bench/simulator/fleet.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof::simulator {
namespace {

constexpr std::array kSampleModels = {"convnet", "mlp", "mobilenet_v2"};
constexpr double kMostOfAnything = 1e6;

// Pushes runs in batches.
class Pusher {
 public:
  explicit Pusher(Channel& channel) : client_(channel) {}

  absl::Status Push(v1::PushRequest run) {
    Bytes payload(std::move(*run.mutable_payload()));
    run.clear_payload();
    batch_.push_back({std::move(run), Content::Of(std::move(payload))});
    ++sent_;
    return batch_.size() < kBatchRuns ? absl::OkStatus() : Finish();
  }

  absl::Status Finish() {
    const auto [answers, ended] = client_.Push(std::exchange(batch_, {}));
    for (const auto& answer : answers) RETURN_IF_ERROR(answer.status());
    return ended;
  }

  int64_t sent() const { return sent_; }

 private:
  PushClient client_;
  std::vector<OutgoingRun> batch_;
  int64_t sent_ = 0;
};

struct Flags {
  ClientFlags client;
  FleetSpec spec;
  int64_t models = 1;
  std::vector<std::string> dumps;
};

absl::StatusOr<std::vector<NamedModel>> LoadModels(const Flags& flags) {
  std::vector<std::string> dumps = flags.dumps;
  for (int64_t i = 0; flags.dumps.empty() && i < flags.models; ++i) {
    const char* const name = kSampleModels.at(i);
    dumps.push_back(
        absl::StrCat(name, "=" FLEETPROF_SAMPLES "/", name, "_x10.etdp"));
  }
  std::vector<NamedModel> models;
  for (const std::string& dump : dumps) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(dump, absl::MaxSplits('=', 1));
    if (parts.first.empty() || parts.second.empty()) {
      return Invalid("--dump takes NAME=FILE, not ", dump);
    }
    ASSIGN_OR_RETURN(Model model, Model::FromFile(parts.second));
    models.push_back({parts.first, std::move(model)});
  }
  return models;
}

absl::StatusOr<Exit> Simulate(Flags& flags) {
  ASSIGN_OR_RETURN(flags.spec.models, LoadModels(flags));
  const std::unique_ptr<Channel> channel = flags.client.Connect();
  Pusher pusher(*channel);
  RETURN_IF_ERROR(SimulateFleet(flags.spec, [&pusher](v1::PushRequest run) {
    return pusher.Push(std::move(run));
  }));
  RETURN_IF_ERROR(pusher.Finish());
  PrintNote("pushed " + Counted(pusher.sent(), "simulated run"));
  return Exit::kSuccess;
}

void Describe(Command& program) {
  Flags& flags = program.Own<Flags>();
  FleetSpec& spec = flags.spec;
  const auto count = [&](const char* name, int64_t* value, const char* help) {
    program.Add(name, value, help).InRange(1, kMostOfAnything);
  };
  const auto fraction = [&](const char* name, double* value, const char* help) {
    program.Add(name, value, help).InRange(0, 1);
  };
  program
      .Add("--server", &flags.client.channel.address,
           "The server's gRPC address (or FLEETPROF_SERVER)")
      .Shown("HOST:PORT");
  program.Add("--seed", &spec.seed, "Equal seeds and flags give equal runs");
  program
      .Add("--models", &flags.models,
           "How many of convnet, mlp and mobilenet_v2 to run")
      .InRange(1, kSampleModels.size());
  program.Add("--dump", &flags.dumps, "An ETDump to re-time in their place")
      .Shown("NAME=FILE");
  count("--builds", &spec.builds, "Builds, named 1, 2...");
  count("--device-types", &spec.device_types, "Named type-a, type-b...");
  count("--devices", &spec.devices,
        "Of each type, named type-a-1, type-a-2...");
  count("--launches", &spec.launches, "For each model, build and device");
  program.Add("--one-model-a-device", &spec.one_model_a_device,
              "Deal the models out, so that each device runs only one");
  program.Add("--slow-from-build", &spec.slow_from_build,
              "From this build on, one operator of the first model is slower");
  program.Add("--slow-instruction", &spec.slow_instruction,
              "That operator; -1 is the one with most time");
  program.Add("--slow-by", &spec.slow_by, "By this fraction")
      .InRange(-1, kMostOfAnything);
  program
      .Add("--hot-device", &spec.hot_device,
           "Runs 30% slower, hot and at a lower clock")
      .Shown("DEVICE");
  program
      .Add("--slow-device", &spec.slow_device,
           "Runs 30% slower for no visible reason")
      .Shown("DEVICE");
  fraction("--failure-rate", &spec.failure_rate, "Launches that crash");
  fraction("--device-noise", &spec.noise.device, "Between devices of a type");
  fraction("--launch-noise", &spec.noise.launch, "Shared by a whole launch");
  fraction("--operator-noise", &spec.noise.operator_own,
           "Each operator's own in a launch");
  fraction("--throttle-rate", &spec.noise.throttle_chance,
           "Launches that slow down part way");
  program.OnRun([&flags] { return Simulate(flags); });
}

}  // namespace
}  // namespace fleetprof::simulator

int main(int argc, char** argv) {
  return fleetprof::Command::Main(
      "fleetprof-simulate",
      "Pushes the runs of a simulated fleet: real dumps with invented times.\n"
      "Example: fleetprof-simulate --builds 6 --slow-from-build 4 "
      "--hot-device type-a-2",
      fleetprof::simulator::Describe, argc, argv);
}
