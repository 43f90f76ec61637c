// What a traced span costs, against the two clock reads that no tracer can
// avoid and, where ExecuTorch is installed, against its ETDumpGen.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include "fleetprof/tracer.h"

#if defined(FLEETPROF_HAVE_EXECUTORCH) && \
    __has_include(<executorch/devtools/etdump/etdump_flatcc.h>)
#define FLEETPROF_HAVE_ETDUMPGEN
#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/runtime/platform/runtime.h>

#include "fleetprof/executorch_tracer.h"
#endif

namespace fleetprof {
namespace {

// One dump is 10 inferences of a model with 100 operators, traced as ExecuTorch
// traces them.
constexpr int kInferences = 10;
constexpr int kOperators = 100;
constexpr int kSpans = kInferences * (1 + (2 * kOperators));
constexpr int kRounds = 2001;
constexpr size_t kMemoryBytes = 1 << 20;
constexpr std::array kKernels = {
    "native_call_convolution.out",
    "native_call__native_batch_norm_legit_no_training.out",
    "native_call_hardtanh.out",
    "native_call_add.out",
    "native_call_mean.out",
    "native_call_view_copy.out",
    "native_call_permute_copy.out",
    "native_call_addmm.out"};

uint64_t SteadyNanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

template <typename Block, typename Begin, typename End>
void TraceModel(Block block, Begin begin, End end) {
  for (int inference = 0; inference < kInferences; ++inference) {
    block("Execute");
    const auto whole = begin("Method::execute", tracer::Location{});
    for (int i = 0; i < kOperators; ++i) {
      const auto call = begin("OPERATOR_CALL", tracer::Location{0, i});
      end(begin(kKernels[i % kKernels.size()], tracer::Location{0, i}));
      end(call);
    }
    end(whole);
  }
}

// Times the steps in turn, round after round, so that all meet the same
// machine. Returns each one's median in nanoseconds a span.
std::vector<double> MedianCosts(
    const std::vector<std::function<void()>>& steps) {
  std::vector<std::vector<uint64_t>> samples(steps.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < steps.size(); ++i) {
      const uint64_t start = SteadyNanoseconds();
      steps[i]();
      samples[i].push_back(SteadyNanoseconds() - start);
    }
  }
  std::vector<double> costs;
  for (std::vector<uint64_t>& times : samples) {
    std::sort(times.begin(), times.end());
    costs.push_back(static_cast<double>(times[kRounds / 2]) / kSpans);
  }
  return costs;
}

void FinalizeWhole(tracer::Tracer& tracer) {
  if (tracer.Finalize().dropped_events > 0)
    std::abort();  // Dropping would look fast.
}

bool Report(const char* what, double cost, double baseline, double limit) {
  std::printf("%s: %.1f ns / %.1f ns = %.2f (limit %.2f)\n", what, cost,
              baseline, cost / baseline, limit);
  return cost <= limit * baseline;
}

bool CompareWithClock() {
  std::vector<uint8_t> memory(kMemoryBytes);
  tracer::Tracer tracer(memory.data(), memory.size(), &SteadyNanoseconds);
  const std::vector<double> costs = MedianCosts({
      [] {
        for (int i = 0; i < 2 * kSpans; ++i) SteadyNanoseconds();
      },
      [&] {
        TraceModel([&](const char* name) { tracer.BeginBlock(name); },
                   [&](const char* name, tracer::Location at) {
                     return tracer.BeginSpan(name, at);
                   },
                   [&](const tracer::Span& span) { tracer.EndSpan(span); });
      },
      [&] { FinalizeWhole(tracer); },
  });
  std::printf("finalizing, after the model has run: %.1f ns a span\n",
              costs[2]);
  return Report("span / two clock reads", costs[1], costs[0], 1.4);
}

#ifdef FLEETPROF_HAVE_ETDUMPGEN
// Through the virtual interface, as the runtime calls it.
[[gnu::noipa]] void TraceThrough(executorch::runtime::EventTracer& events) {
  TraceModel([&](const char* name) { events.create_event_block(name); },
             [&](const char* name, tracer::Location at) {
               events.set_chain_debug_handle(at.chain, at.instruction);
               return events.start_profiling(name);
             },
             [&](const auto& entry) { events.end_profiling(entry); });
}

bool CompareWithEtDumpGen() {
  executorch::runtime::runtime_init();
  std::vector<uint8_t> memory(kMemoryBytes);
  tracer::Tracer tracer(memory.data(), memory.size(), &ExecuTorchTicks);
  ExecuTorchTracer ours(tracer);
  executorch::etdump::ETDumpGen theirs;  // Reused, so that its heap is warm.
  const std::vector<double> costs = MedianCosts({
      [] {
        for (int i = 0; i < 2 * kSpans; ++i) ExecuTorchTicks();
      },
      [&] { TraceThrough(ours); },
      [&] { FinalizeWhole(tracer); },
      [&] { TraceThrough(theirs); },
      [&] { std::free(theirs.get_etdump_data().buf); },
  });
  const double clock = costs[0];
  std::printf(
      "span / ETDumpGen's: %.1f ns / %.1f ns = %.2f (the clock alone is "
      "%.2f)\n",
      costs[1], costs[3], costs[1] / costs[3], clock / costs[3]);
  std::printf("with finalizing: %.1f ns / %.1f ns\n", costs[1] + costs[2],
              costs[3] + costs[4]);
  // Both read the same clock, whose price depends on the machine and not on
  // either of them.
  return Report("beyond the clock reads", costs[1] - clock, costs[3] - clock,
                1.0 / 3);
}
#else
bool CompareWithEtDumpGen() {
  std::puts("ETDumpGen is not installed, so it was not measured");
  return true;
}
#endif

}  // namespace
}  // namespace fleetprof

int main() {
  const bool near_clock = fleetprof::CompareWithClock();
  const bool below_etdumpgen = fleetprof::CompareWithEtDumpGen();
  return near_clock && below_etdumpgen ? 0 : 1;
}
