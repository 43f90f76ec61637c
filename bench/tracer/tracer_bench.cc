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

#include "bench/support/result.h"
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

void Report(const char* name, double cost, const char* baseline_name,
            double baseline, double limit) {
  bench::Report({.name = name,
                 .ours = cost,
                 .unit = "ns",
                 .baseline_name = baseline_name,
                 .baseline = baseline,
                 .goal = bench::Goal::kAtMost,
                 .target = limit});
}

void CompareWithClock() {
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
  Report("traced span", costs[1], "two clock reads", costs[0], 1.4);
  Report("finalizing, for each span", costs[2], "two clock reads", costs[0], 1);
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

// The cheapest clock that a tracer can be given. ETDumpGen takes none.
uint64_t ReadCpuCounter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return ExecuTorchTicks();
#endif
}

void CompareWithEtDumpGen() {
  executorch::runtime::runtime_init();
  std::vector<uint8_t> memory(kMemoryBytes);
  tracer::Tracer tracer(memory.data(), memory.size(), &ExecuTorchTicks);
  ExecuTorchTracer ours(tracer);
  std::vector<uint8_t> more_memory(kMemoryBytes);
  tracer::Tracer counting(more_memory.data(), more_memory.size(),
                          &ReadCpuCounter);
  ExecuTorchTracer ours_counting(counting);
  executorch::etdump::ETDumpGen theirs;  // Reused, so that its heap is warm.
  const std::vector<double> costs = MedianCosts({
      [] {
        for (int i = 0; i < 2 * kSpans; ++i) ExecuTorchTicks();
      },
      [&] { TraceThrough(ours); },
      [&] { FinalizeWhole(tracer); },
      [&] { TraceThrough(theirs); },
      [&] { std::free(theirs.get_etdump_data().buf); },
      [&] { TraceThrough(ours_counting); },
      [&] { FinalizeWhole(counting); },
  });
  Report("span through EventTracer", costs[1], "ETDumpGen", costs[3], 1.0 / 3);
  // Both read the same clock, whose price depends on the machine alone.
  Report("span through EventTracer, less its clock reads", costs[1] - costs[0],
         "ETDumpGen", costs[3] - costs[0], 1.0 / 3);
  Report("span through EventTracer, on the CPU's counter", costs[5],
         "ETDumpGen", costs[3], 1.0 / 3);
  Report("span through EventTracer, finalized", costs[1] + costs[2],
         "ETDumpGen", costs[3] + costs[4], 1);
}
#else
void CompareWithEtDumpGen() {
  std::fputs("ETDumpGen is not installed, so it was not measured\n", stderr);
}
#endif

}  // namespace
}  // namespace fleetprof

int main() {
  fleetprof::CompareWithClock();
  fleetprof::CompareWithEtDumpGen();
}
