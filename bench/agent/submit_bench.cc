// What Agent::Submit costs the app's thread, beyond one copy of the buffer.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/limits.h"
#include "bench/support/result.h"
#include "fleetprof/agent.h"

namespace fleetprof::bench {
namespace {

constexpr int kRounds = 500;

// The pause stands for an inference. The agent's thread falls asleep in it, so
// that Submit pays for waking it.
template <typename Work>
double Microseconds(const Work& work) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const uint64_t start = agent::Nanoseconds();
  work();
  return static_cast<double>(agent::Nanoseconds() - start) / 1000;
}

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void Measure(const std::string& sample) {
  const std::string dump =
      ReadFile("examples/samples/" + sample + ".etdp", kMaxRunBytes).value();
  const TempFolder folder = TempFolder::Create().value();
  agent::Agent agent({.spool = folder.path()});
  const agent::RunInfo info = {.labels = {{"model", sample}, {"build", "41"}}};
  std::string copy = dump;
  std::vector<double> submits;
  std::vector<double> copies;
  for (int round = 0; round < kRounds; ++round) {
    bool queued = false;
    submits.push_back(Microseconds(
        [&] { queued = agent.Submit(dump.data(), dump.size(), info); }));
    if (!queued || !agent.Flush(std::chrono::minutes(1)).done) std::abort();
    copies.push_back(Microseconds(
        [&] { std::memcpy(copy.data(), dump.data(), dump.size()); }));
    if (copy != dump) std::abort();
  }
  Report({.name = "Submit of " + sample + ", beyond one copy",
          .ours = Median(submits) - Median(copies),
          .unit = "µs",
          .goal = Goal::kAtMost,
          .target = 20});
}

}  // namespace
}  // namespace fleetprof::bench

int main() {
  fleetprof::bench::Measure("mlp_x10");
  fleetprof::bench::Measure("mobilenet_v2_x10");
}
