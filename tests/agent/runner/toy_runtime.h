#ifndef FLEETPROF_TESTS_AGENT_RUNNER_TOY_RUNTIME_H_
#define FLEETPROF_TESTS_AGENT_RUNNER_TOY_RUNTIME_H_

#include <string>
#include <vector>

#include "agent/runner/engine.h"

// A runtime whose methods each take a float[2] and a bool, and give a float[2]:
//
//   twice     doubles the tensor, and negates it if the bool is false
//   sum       adds it to a running total
//   root      takes square roots, and fails on a negative element
//   missing   cannot be loaded
namespace fleetprof::testing {

// Without `traces` it is like ExecuTorch built with no event tracer.
runner::Runtime ToyRuntime(bool traces = true);

std::string ToyProgram();

struct ToyCase {
  std::vector<float> input;
  std::vector<float> expected;  // May be empty.
};

struct ToySuite {
  std::string method;
  std::vector<ToyCase> cases;
};

std::string ToyBundle(const std::vector<ToySuite>& suites);

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_AGENT_RUNNER_TOY_RUNTIME_H_
