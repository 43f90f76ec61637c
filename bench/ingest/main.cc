// Durable ingest over gRPC, with the load generator on the same machine.
//
//   ingest [large|small|full|disk|scaling|queries|agents|models|soak]...
//
// With no argument it runs all but the soak, which takes ten minutes.
//
//   ingest against ADDRESS DUMP
//
// loads a running server, and prints its runs a second and the runs in all.

#include <sys/resource.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "analysis/quantile.h"
#include "bench/ingest/load.h"
#include "bench/ingest/models.h"
#include "bench/ingest/servers.h"
#include "bench/support/must.h"
#include "bench/support/result.h"
#include "fleetprof/v1/operators.pb.h"
#include "fleetprof/v1/regressions.pb.h"
#include "fleetprof/v1/report.pb.h"
#include "fleetprof/v1/runs.pb.h"
#include "fleetprof/v1/trend.pb.h"
#include "proto/rpc/channel.h"

namespace fleetprof::bench {
namespace {

constexpr double kSeconds = 4;
constexpr char kLarge[] = "mobilenet_v2_x10";
constexpr char kSmall[] = "upstream_tutorial";  // 31 events.
constexpr LoadSpec kManyAgents = {.connections = 1000, .window = 1};

double Rate(const ServerProcess& server, const Farm& farm, LoadSpec spec = {}) {
  Load load(server.address(), farm, spec);
  const double rate = load.RunsASecond(kSeconds);
  load.Stop();
  return rate;
}

void ReportRate(const std::string& name, double ours,
                const std::string& baseline_name, double baseline,
                std::optional<double> target,
                const std::string& unit = "runs/s") {
  Report({name, ours, unit, baseline_name, baseline, Goal::kAtLeast, target});
}

std::string Named(const Farm& farm, const std::string& more = "") {
  return absl::StrCat("ingest, ", farm.events_a_run(), " events a run", more);
}

// The mean of each measure. They take turns, since a machine's speed drifts.
std::vector<double> InTurns(
    const std::vector<std::function<double()>>& measures) {
  constexpr int kRounds = 3;
  std::vector<double> means(measures.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < measures.size(); ++i) {
      means[i] += measures[i]() / kRounds;
    }
  }
  return means;
}

void Large() {
  const Farm farm({kLarge});
  const auto rates = InTurns({
      [&] { return Rate(ServerProcess::Ours(), farm); },
      [&] { return Rate(ServerProcess::Discarding(), farm); },
      [&] { return RowPerEventRunsASecond(farm, kSeconds); },
      [&] { return Rate(ServerProcess::Ours(), farm, {.by_skeleton = true}); },
  });
  ReportRate(Named(farm), rates[0], "a server that discards", rates[1], 0.4);
  ReportRate(Named(farm), rates[0], "row-per-event SQLite", rates[2], 10);
  ReportRate(Named(farm, ", by skeleton"), rates[3],
             "discarding them sent whole", rates[1], 0.6);
}

void Small() {
  const Farm farm({kSmall});
  const auto rates = InTurns({
      [&] { return Rate(ServerProcess::Ours(), farm, kManyAgents); },
      [&] { return Rate(ServerProcess::Discarding(), farm, kManyAgents); },
  });
  ReportRate(Named(farm, ", 1,000 connections"), rates[0],
             "a server that discards", rates[1], 0.4);
}

void Store(const ServerProcess& server, const Farm& farm, uint64_t runs,
           uint64_t* stored = nullptr) {
  Load load(server.address(), farm, {.window = 60, .by_skeleton = true});
  load.AwaitRuns(runs);
  load.Stop();
  if (stored != nullptr) *stored = load.acknowledged();
}

void Against(const std::string& address, const std::string& dump) {
  const Farm farm({dump});
  Load load(address, farm, {.window = 60});
  const double rate = load.RunsASecond(kSeconds);
  load.Stop();
  std::cout << rate << " " << load.acknowledged() << "\n";
}

void Full() {
  const Farm farm({kLarge});
  const ServerProcess full = ServerProcess::Ours();
  Store(full, farm, 100'000);
  const auto rates = InTurns({
      [&] { return Rate(full, farm); },
      [&] { return Rate(ServerProcess::Ours(), farm); },
  });
  ReportRate("ingest with 100,000 such runs stored", rates[0], "an empty store",
             rates[1], 0.9);
}

void Disk() {
  for (const auto& [dump, target] : {std::pair(kLarge, std::optional(7.0)),
                                     {"encoder_x10", 5.5},
                                     {kSmall, std::nullopt}}) {
    const Farm farm({dump});
    ServerProcess server = ServerProcess::Ours();
    uint64_t stored = 0;
    Store(server, farm, 5000, &stored);
    // Summaries are made by the first who asks.
    const auto channel = Connect({.address = server.address()});
    Must(channel->Call<v1::GetTrendResponse>("Query/GetTrend",
                                             v1::GetTrendRequest()));
    Must(channel->Call<v1::ListOperatorsResponse>("Query/ListOperators",
                                                  v1::ListOperatorsRequest()));
    Must(channel->Call<v1::ListRegressionsResponse>(
        "Query/ListRegressions", v1::ListRegressionsRequest()));
    server.Stop();
    Report({.name = absl::StrCat("disk, ", dump),
            .ours = server.DiskBytes() / static_cast<double>(stored) /
                    farm.events_a_run(),
            .unit = "bytes/event",
            .goal = Goal::kAtMost,
            .target = target});
  }
}

// Ten times the work may take ten times as long, and no more.
void Scaling() {
  const auto events_a_second = [](const FarmSpec& spec) {
    const Farm farm(spec);
    // A usual window of the largest runs is over a client's bytes in flight.
    return Rate(ServerProcess::Ours(), farm, {.window = 8}) *
           farm.events_a_run();
  };
  const std::string dump = "encoder_x10";
  const double usual = events_a_second({dump});
  const auto row = [&](const char* name, const FarmSpec& spec,
                       std::optional<double> target) {
    ReportRate(name, events_a_second(spec), "the usual farm", usual, target,
               "events/s");
  };
  row("ingest, ten times the run size", {"encoder_x100"}, 0.9);
  row("ingest, ten times the labels", {.dump = dump, .extra_labels = 54}, 0.1);
  row("ingest, ten times the models", {.dump = dump, .programs = 200}, 0.1);
  row("ingest, no skeleton repeats", {.dump = dump, .skeletons_repeat = false},
      std::nullopt);
}

// What someone browsing asks: a page of runs, one of them, and a build's ops.
double QueryP99Milliseconds(Channel& channel) {
  std::vector<double> times;
  const auto timed = [&](const auto& call) {
    const absl::Time start = absl::Now();
    auto answer = Must(call());
    times.push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
    return answer;
  };
  for (int i = 0; i < 300; ++i) {
    v1::ListRunsRequest list;
    list.mutable_selection()->set_selector(
        absl::StrCat("model=model-", i % 20));
    const auto page = timed([&] {
      return channel.Call<v1::ListRunsResponse>("Query/ListRuns", list);
    });
    v1::GetRunRequest get;
    get.set_id(page.runs(0).id());
    timed([&] { return channel.Call<v1::RunReport>("Query/GetRun", get); });
    v1::ListOperatorsRequest ops;
    ops.mutable_selection()->set_selector(
        absl::StrCat(list.selection().selector(),
                     ",build=", page.runs(0).labels().at("build")));
    timed([&] {
      return channel.Call<v1::ListOperatorsResponse>("Query/ListOperators",
                                                     ops);
    });
    absl::SleepFor(absl::Milliseconds(10));
  }
  std::ranges::sort(times);
  return Quantile(times, 0.99);
}

void Queries() {
  const Farm farm({kLarge});
  const ServerProcess server = ServerProcess::Ours();
  const double peak = Rate(server, farm);
  const auto channel = Connect({.address = server.address()});
  QueryP99Milliseconds(*channel);
  const auto times = InTurns({
      [&] {
        const Load load(server.address(), farm, {.runs_a_second = peak / 2});
        return QueryP99Milliseconds(*channel);
      },
      [&] { return QueryP99Milliseconds(*channel); },
  });
  Report({"query p99 at half the peak ingest", times[0], "ms", "an idle server",
          times[1], Goal::kAtMost, 2.5});
}

void Agents() {
  const Farm farm({"convnet_x10"});
  const ServerProcess server = ServerProcess::Ours();
  Load load(server.address(), farm,
            {.connections = 5000, .window = 1, .runs_a_second = 500});
  double threads = 0;
  while (load.acknowledged() < 7500) {
    threads = std::max(threads, server.Status("Threads"));
    absl::SleepFor(absl::Milliseconds(50));
  }
  Report({.name = "5,000 connected agents: server's peak memory",
          .ours = server.Status("VmHWM") * 1024 / 1e6,
          .unit = "MB",
          .goal = Goal::kAtMost,
          .target = 400});
  Report({.name = "5,000 connected agents: server's threads",
          .ours = threads,
          .unit = "threads",
          .goal = Goal::kAtMost,
          .target = 40});
  load.Stop();
}

void Soak() {
  const Farm farm({"convnet_x10"});
  const ServerProcess server = ServerProcess::Ours();
  Load load(server.address(), farm,
            {.connections = 1000, .window = 1, .runs_a_second = 1000});
  double most[5] = {};  // In each two minutes.
  for (int second = 0; second < 600; ++second) {
    absl::SleepFor(absl::Seconds(1));
    most[second / 120] =
        std::max(most[second / 120], server.Status("VmRSS") * 1024 / 1e6);
  }
  load.Stop();
  Report({.name = absl::StrCat("server memory, 1,000 agents for 10 minutes, ",
                               load.acknowledged(), " runs"),
          .ours = *std::ranges::max_element(most),
          .unit = "MB",
          .goal = Goal::kAtMost,
          .target = 500});
  Report({"server memory in the last two minutes", most[4], "MB",
          "the third and fourth", most[1], Goal::kAtMost, 1.05});
}

}  // namespace
}  // namespace fleetprof::bench

int main(int argc, char** argv) {
  namespace bench = fleetprof::bench;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  const std::map<std::string, void (*)()> parts = {
      {"large", bench::Large},        {"small", bench::Small},
      {"full", bench::Full},          {"disk", bench::Disk},
      {"scaling", bench::Scaling},    {"queries", bench::Queries},
      {"soak", bench::Soak},          {"agents", bench::Agents},
      {"models", bench::LargeModels}, {"discard", bench::ServeAndDiscard}};
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.size() == 3 && names[0] == "against") {
    bench::Against(names[1], names[2]);
    return 0;
  }
  if (names.size() == 3 && names[0] == "upload") {
    bench::UploadWhole(names[1], names[2]);
    return 0;
  }
  if (names.empty()) {
    names = {"large",   "small",   "full",   "disk",
             "scaling", "queries", "agents", "models"};
  }
  for (const std::string& name : names) {
    if (!parts.contains(name))
      bench::Abandon("there is no part called " + name);
    parts.at(name)();
  }
}
