// A whole runtime in one page, with call capture and replay.
//
//   FLEETPROF_SAVE_CALLS=recording call-capture-example run
//   fleetprof calls recording
//   call-capture-example replay recording

#include <cstring>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "fleetprof/call_recorder.h"
#include "fleetprof/call_replay.h"

namespace {

using fleetprof::CallElement;
using fleetprof::CallError;
using fleetprof::CallValue;

constexpr int64_t kInputs = 3;

CallValue Vector(const std::vector<float>& numbers) {
  return CallValue::Tensor(CallElement::kFloat32,
                           {static_cast<int64_t>(numbers.size())},
                           numbers.data(), numbers.size() * sizeof(float));
}

std::vector<float> Floats(const void* data, size_t bytes) {
  std::vector<float> numbers(bytes / sizeof(float));
  if (!numbers.empty()) {
    std::memcpy(numbers.data(), data, numbers.size() * sizeof(float));
  }
  return numbers;
}

// A module is the weights of one dense layer. `forward` gives the layer's
// output and, as state that a replay must rebuild, the number of calls so far.
class DenseRuntime : public fleetprof::CallExecutor {
 public:
  void ResetContext() override {
    weights_.clear();
    calls_ = 0;
  }

  CallError LoadModule(const fleetprof::ReplayModule& module) override {
    weights_ = Floats(module.bytes.data(), module.bytes.size());
    if (!weights_.empty() && weights_.size() % kInputs == 0) return {};
    return "it is not rows of three weights";
  }

  CallError Call(const std::string& function,
                 const std::vector<CallValue>& arguments,
                 std::vector<CallValue>* results) override {
    if (function != "dense.forward") return "there is no " + function;
    if (arguments.size() != 1 ||
        arguments[0].element != CallElement::kFloat32 ||
        arguments[0].shape != std::vector{kInputs}) {
      return "forward takes one tensor of three floats";
    }
    const std::vector<float> input =
        Floats(arguments[0].data, arguments[0].size_bytes);
    output_.assign(weights_.size() / kInputs, 0);
    for (size_t i = 0; i < weights_.size(); ++i) {
      output_[i / kInputs] += weights_[i] * input[i % kInputs];
    }
    *results = {Vector(output_), CallValue::Integer(++calls_)};
    return {};
  }

 private:
  std::vector<float> weights_;
  std::vector<float> output_;
  int64_t calls_ = 0;
};

// The app. Its third input is too short, so that call is recorded as failed.
int Run(DenseRuntime& runtime) {
  const std::vector<float> weights = {1, 2, 3, -1, 0, 0.5};
  const std::string_view bytes(reinterpret_cast<const char*>(weights.data()),
                               weights.size() * sizeof(float));
  if (runtime.LoadModule({.name = "dense", .bytes = bytes})) return 2;

  fleetprof::CallRecorder recorder;
  fleetprof::CallContext context = recorder.NewContext();
  context.LoadModule("dense", bytes);
  for (const std::vector<float>& input :
       {std::vector<float>{1, 0, 0}, {1, 2, 4}, {7}, {0.5, -1, 8}}) {
    const std::vector<CallValue> arguments = {Vector(input)};
    fleetprof::PendingCall call = context.BeginCall("dense.forward");
    call.SetArguments(arguments);
    std::vector<CallValue> results;
    if (const CallError error =
            runtime.Call("dense.forward", arguments, &results)) {
      call.Fail(*error);
    } else {
      call.Finish(results);
    }
  }
  std::cout << "Recorded " << recorder.stats().recorded_calls << " calls.\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  DenseRuntime runtime;
  if (arguments.size() == 1 && arguments[0] == "run") return Run(runtime);
  if (arguments.size() != 2 || arguments[0] != "replay") {
    std::cerr << "usage: call-capture-example run | replay FOLDER\n";
    return 2;
  }
  const fleetprof::ReplayReport report =
      fleetprof::Replay(arguments[1], runtime);
  std::cout << report.ToText();
  return report.ExitStatus();
}
