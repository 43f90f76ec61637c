// An app with a small model of its own, which reports to the fleet.
//
//   FLEETPROF_SERVER=127.0.0.1:7470 FLEETPROF_LABELS=build=41 ./embedded
//   FLEETPROF_SPOOL=spool ./embedded_spool_only
//
//   fleetprof experiment --base ./embedded --head './embedded 2' --take-turns
//
// With neither variable it only runs the model. Its argument, 1 by default, is
// how many times the linear layer is applied.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <vector>

#include "fleetprof/agent.h"
#include "fleetprof/turns.h"

namespace {

using fleetprof::tracer::ScopedSpan;
using fleetprof::tracer::Tracer;

constexpr int kInferences = 100;
constexpr size_t kWidth = 128;
using Vector = std::array<float, kWidth>;

// A runtime such as ExecuTorch makes these calls to the tracer by itself.
Vector Forward(const std::vector<Vector>& weights, Vector input, int passes,
               Tracer& tracer) {
  tracer.BeginBlock("Execute");
  const ScopedSpan method(tracer, "Method::execute");
  Vector output = input;
  {
    const ScopedSpan call(tracer, "OPERATOR_CALL", {0, 0});
    const ScopedSpan kernel(tracer, "native_call_linear.out", {0, 0});
    for (int pass = 0; pass < passes; ++pass, input = output) {
      for (size_t i = 0; i < kWidth; ++i) {
        output[i] = std::inner_product(input.begin(), input.end(),
                                       weights[i].begin(), 0.0F);
      }
    }
  }
  const ScopedSpan call(tracer, "OPERATOR_CALL", {0, 1});
  const ScopedSpan kernel(tracer, "native_call_relu.out", {0, 1});
  for (float& value : output) value = std::max(value, 0.0F);
  return output;
}

}  // namespace

int main(int argc, char** argv) {
  const auto passes =
      static_cast<int>(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1);
  Vector row;
  row.fill(1.0F / kWidth);
  const std::vector<Vector> weights(kWidth, row);
  Vector state;
  state.fill(1);

  std::vector<uint8_t> memory(size_t{64} * 1024);
  Tracer tracer(memory.data(), memory.size(), &fleetprof::agent::Nanoseconds);
  fleetprof::agent::Agent agent;
  {
    const auto quiet = agent.HoldUploads();
    fleetprof::agent::Sampler sampler(
        agent, tracer, {{{"model", "tiny"}, {"method", "forward"}}});
    for (fleetprof::Turns turns(kInferences); turns.Next();) {
      const auto inference = sampler.Begin();
      state = Forward(weights, state, passes, tracer);
    }
  }
  std::cout << "output " << state[0] << "\n";

  const auto flushed = agent.Flush(std::chrono::seconds(5));
  if (!flushed.done) {
    std::cout << flushed.spooled << " runs wait: " << flushed.problem << "\n";
  }
}
