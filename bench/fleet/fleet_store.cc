// Makes the stores of bench/fleet and bench/history, and lists events for a
// rival.
//
//   fleetprof-fleet-store fill DIR DUMP RUNS
//   fleetprof-fleet-store history DIR DUMP BUILDS
//   fleetprof-fleet-store list DIR
#include <cstdio>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "analysis/blocks.h"
#include "analysis/load_run.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "bench/simulator/model.h"
#include "proto/values.h"
#include "storage/encoded_run.h"
#include "storage/samples.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof {
namespace {

constexpr int64_t kDeviceTypes = 5;
constexpr int64_t kDevices = 1000;
// Encoding a dump takes far longer than storing it, so timings are reused.
constexpr int64_t kTimings = 2000;
constexpr size_t kMostUnanswered = 2048;
constexpr int64_t kModels = 20;
constexpr int64_t kLaunches = 5;  // Of a build, on each model and device type.
constexpr int64_t kRunsInABuild = kModels * kDeviceTypes * kLaunches;

// What tells one run from another.
struct Plan {
  int64_t model = 0;
  int64_t build = 0;
  int64_t device = 0;
  std::string branch;
};

// One model in 50 builds.
Plan OfOneModel(int64_t run, int64_t runs) {
  return {.build = run * 50 / runs, .device = run % kDevices};
}

// Each model has devices of its own, and every fourth build a branch.
Plan OfHistory(int64_t run, int64_t /*runs*/) {
  const int64_t build = 1 + (run / kRunsInABuild);
  const int64_t device = run % kRunsInABuild;
  return {device / (kDeviceTypes * kLaunches), build, device,
          build % 4 == 1 ? absl::StrCat("change-", build) : "main"};
}

// Timing `i` suits a device of type `i % kDeviceTypes`.
absl::StatusOr<std::vector<EncodedRun>> DrawTimings(const std::string& dump,
                                                    simulator::Random& random) {
  ASSIGN_OR_RETURN(const auto model, simulator::Model::FromFile(dump));
  std::vector<EncodedRun> timings;
  for (int64_t i = 0; i < kTimings; ++i) {
    const simulator::LaunchTruth truth = {
        .factor = 1 + 0.25 * static_cast<double>(i % kDeviceTypes)};
    Submission submission = {
        .payload = Bytes(model.Payload(model.Draw(truth, {}, random)))};
    (*submission.run.mutable_labels())["method"] = "forward";
    submission.run.mutable_context()->mutable_clock()->set_tick(
        v1::Clock::TICK_NANOSECOND);
    ASSIGN_OR_RETURN(const LoadedRun loaded, LoadRun(std::move(submission)));
    timings.push_back(EncodeRun(loaded));
    SetSamples(Measure(loaded), &timings.back());
    // All have the same skeleton, which is most of a run's memory.
    if (i > 0) timings.back().skeleton.data = {};
  }
  return timings;
}

// Each model is a program of its own, and each run a launch. The last is new.
absl::Status Fill(RunStore& store, const std::string& dump, int64_t runs,
                  Plan (*plan_of)(int64_t, int64_t)) {
  const absl::Time end = absl::Now();
  simulator::Random random(runs);
  ASSIGN_OR_RETURN(const std::vector<EncodedRun> timings,
                   DrawTimings(dump, random));
  std::deque<std::future<absl::StatusOr<PutResult>>> unanswered;
  for (int64_t i = 0; i < runs; ++i) {
    const auto [model, build, device, branch] = plan_of(i, runs);
    const uint64_t type = device % kDeviceTypes;
    EncodedRun encoded =
        timings[random() % (kTimings / kDeviceTypes) * kDeviceTypes + type];
    encoded.skeleton = timings[0].skeleton;
    v1::Run& run = encoded.run;
    encoded.content_sha256 = Sha256Hex(absl::StrCat(i));
    run.set_id(encoded.content_sha256.substr(0, run.id().size()));
    run.mutable_context()->set_launch_id(run.id());
    *run.mutable_receive_time() =
        ToTimestamp(end - (absl::Seconds(8) * (runs - i)));
    Labels& labels = *run.mutable_labels();
    labels["model"] = absl::StrCat("model-", model);
    labels["build"] = absl::StrCat(build);
    if (!branch.empty()) labels["branch"] = branch;
    labels["device"] = absl::StrCat("device-", device);
    labels["device_type"] = absl::StrCat("type-", type);
    run.set_program_sha256(Sha256Hex(labels["model"]));
    run.mutable_context()->set_program_sha256(run.program_sha256());
    unanswered.push_back(store.Put(std::move(encoded)));
    for (; unanswered.size() > (i + 1 < runs ? kMostUnanswered : 0);
         unanswered.pop_front()) {
      RETURN_IF_ERROR(unanswered.front().get().status());
    }
  }
  return absl::OkStatus();
}

// CSV of each span's number in its layout, its instruction, its duration, and
// whether `ops` ranks it: an operator in a steady-state inference.
absl::Status PrintSpans(const RunView& view) {
  const Layout& layout = *view.index->layout;
  const std::vector<BlockFacts> facts = DescribeBlocks(view.run, *view.index);
  std::string text;
  for (size_t i = 0; i < facts.size(); ++i) {
    size_t span = layout.blocks[i].first_span;
    for (const Slot& slot : layout.shapes[layout.blocks[i].shape]) {
      const EventKey& key = layout.keys[slot.key];
      const bool ranked =
          key.role == Role::kOperator && facts[i].phase == v1::PHASE_STEADY;
      absl::StrAppend(&text, slot.key, ",", key.instruction, ",",
                      view.durations[span++], ranked ? ",1\n" : ",0\n");
    }
  }
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size()) {
    return absl::OkStatus();
  }
  return absl::DataLossError("cannot write to standard output");
}

absl::Status Run(const std::vector<std::string>& words) {
  int64_t count = 0;
  const bool fills = words.size() == 4 && absl::SimpleAtoi(words[3], &count);
  if (!fills && (words.size() != 2 || words[0] != "list")) {
    return Invalid(
        "usage: fill DIR DUMP RUNS | history DIR DUMP BUILDS | list DIR");
  }
  ASSIGN_OR_RETURN(const auto store, OpenSqliteStore({.folder = words[1]}));
  if (!fills) return store->Scan({}, PrintSpans);
  return words[0] == "history"
             ? Fill(*store, words[2], count * kRunsInABuild, OfHistory)
             : Fill(*store, words[2], count, OfOneModel);
}

}  // namespace
}  // namespace fleetprof

int main(int argc, char** argv) {
  const absl::Status status = fleetprof::Run({argv + 1, argv + argc});
  if (!status.ok()) fleetprof::PrintError(status.message());
  return status.ok() ? 0 : 2;
}
