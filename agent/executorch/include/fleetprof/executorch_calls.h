// Records an app's ExecuTorch calls, with the .pte as their module, so that
// `fleetprof-runner --replay` can run them again.
//
//   fleetprof::CallRecorder recorder;  // On if FLEETPROF_SAVE_CALLS is set.
//   fleetprof::ExecuTorchCalls calls(recorder, "model", pte_bytes);
//   auto outputs = calls.Execute(module, "forward", {input});
//
// With the recorder off, Execute only forwards the call.

#ifndef FLEETPROF_EXECUTORCH_CALLS_H_
#define FLEETPROF_EXECUTORCH_CALLS_H_

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/executor/method.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fleetprof/call_recorder.h"

namespace fleetprof {

// One loaded program. As thread-safe as the module or method that it is given.
class ExecuTorchCalls {
 public:
  using Values = std::vector<executorch::runtime::EValue>;
  using Outputs = executorch::runtime::Result<Values>;

  // `program` is the whole .pte. It is read only here, and only if recording.
  ExecuTorchCalls(CallRecorder& recorder, std::string module_name,
                  std::string_view program)
      : module_name_(std::move(module_name)), context_(recorder.NewContext()) {
    context_.LoadModule(module_name_, program);
  }

  // For executorch::extension::Module. Give every input here: those set on the
  // module beforehand are not seen.
  template <typename Module>
  Outputs Execute(Module& module, const std::string& method,
                  const Values& inputs) {
    return Record(method, inputs,
                  [&] { return module.execute(method, inputs); });
  }

  // Sets the inputs, executes the method and gets its outputs.
  Outputs Execute(executorch::runtime::Method& method, const Values& inputs) {
    return Record(method.method_meta().name(), inputs, [&]() -> Outputs {
      using executorch::runtime::Error;
      Values outputs(method.outputs_size());
      Error error = method.set_inputs({inputs.data(), inputs.size()});
      if (error == Error::Ok) error = method.execute();
      if (error == Error::Ok) {
        error = method.get_outputs(outputs.data(), outputs.size());
      }
      if (error != Error::Ok) return error;
      return outputs;
    });
  }

 private:
  template <typename Run>
  Outputs Record(std::string_view method, const Values& inputs,
                 const Run& run) {
    if (!context_) return run();
    PendingCall call =
        context_.BeginCall(module_name_ + "." + std::string(method));
    if (call) call.SetArguments(Convert(inputs));
    Outputs outputs = run();
    if (!outputs.ok()) {
      call.Fail("ExecuTorch returned error " +
                std::to_string(static_cast<unsigned>(outputs.error())));
    } else if (call) {
      call.Finish(Convert(*outputs));
    }
    return outputs;
  }

  static CallValue Convert(const executorch::aten::Tensor& tensor) {
    return CallValue::Tensor(
        static_cast<CallElement>(tensor.scalar_type()),
        {tensor.sizes().begin(), tensor.sizes().end()}, tensor.const_data_ptr(),
        tensor.nbytes(), {tensor.strides().begin(), tensor.strides().end()});
  }

  // A recording has no form for a string or the like; null keeps its place.
  static CallValue Convert(const executorch::runtime::EValue& value) {
    if (value.isTensor()) return Convert(value.toTensor());
    if (value.isTensorList()) {
      std::vector<CallValue> items;
      for (const auto& item : value.toTensorList())
        items.push_back(Convert(item));
      return CallValue::List(std::move(items));
    }
    if (value.isInt()) return CallValue::Integer(value.toInt());
    if (value.isBool()) return CallValue::Bool(value.toBool());
    if (value.isDouble()) return CallValue::Float(value.toDouble());
    return CallValue::Null();
  }

  static std::vector<CallValue> Convert(const Values& values) {
    std::vector<CallValue> converted;
    converted.reserve(values.size());
    for (const auto& value : values) converted.push_back(Convert(value));
    return converted;
  }

  std::string module_name_;
  CallContext context_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_EXECUTORCH_CALLS_H_
