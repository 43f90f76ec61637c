// Real Google Benchmark output whose verdict does not depend on the machine.
// BM_Step reports $STEP_US microseconds, and BM_Crash ends the process.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

void Step(benchmark::State& state) {
  static int repetition = 0;
  const char* const given = std::getenv("STEP_US");
  const double micros = given == nullptr ? 100 : std::strtod(given, nullptr);
  const double seconds = 1e-6 * micros * (1 + 0.001 * (repetition++ % 3));
  while (state.KeepRunning()) state.SetIterationTime(seconds);
  state.SetItemsProcessed(state.iterations() * state.range(0));
  state.counters["cache misses"] = 7;
  state.counters["undefined"] = NAN;
}

void Add(benchmark::State& state) {
  std::puts("[INFO] {\"adding\": true}");
  int sum = 0;
  while (state.KeepRunning()) benchmark::DoNotOptimize(sum += 1);
}

void Fail(benchmark::State& state) { state.SkipWithError("no such delegate"); }

void Crash(benchmark::State& /*state*/) {
  std::fflush(stdout);
  std::_Exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns
  // them.
  benchmark::RegisterBenchmark("BM_Step", Step)
      ->Arg(8)
      ->Iterations(10)
      ->UseManualTime();
  benchmark::RegisterBenchmark("BM_Add", Add)
      ->Iterations(1000)
      ->Unit(benchmark::kMicrosecond);
  benchmark::RegisterBenchmark("BM_Fail", Fail);
  benchmark::RegisterBenchmark("BM_Crash", Crash);
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
