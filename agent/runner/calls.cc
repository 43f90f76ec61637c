#include "agent/runner/calls.h"

#include <map>
#include <memory>
#include <utility>

#include "base/status.h"
#include "schema/program/program.h"

namespace fleetprof::runner {
namespace {

CallValue ToCallValue(bool value) { return CallValue::Bool(value); }
CallValue ToCallValue(int64_t value) { return CallValue::Integer(value); }
CallValue ToCallValue(double value) { return CallValue::Float(value); }
CallValue ToCallValue(const Tensor& tensor) {
  return CallValue::Tensor(static_cast<CallElement>(tensor.type()),
                           tensor.sizes(), tensor.data().data(),
                           tensor.data().size(), tensor.strides());
}

// A recording keeps a bool as a small integer, so `spec` tells them apart.
absl::StatusOr<TensorOrScalar> FromCallValue(const CallValue& value,
                                             const InputSpec& spec) {
  switch (value.kind) {
    case CallValue::Kind::kBool:
    case CallValue::Kind::kInteger:
      if (std::holds_alternative<bool>(spec)) {
        return TensorOrScalar(value.integer != 0);
      }
      return TensorOrScalar(value.integer);
    case CallValue::Kind::kFloat:
      return TensorOrScalar(value.real);
    case CallValue::Kind::kTensor: {
      ASSIGN_OR_RETURN(
          Tensor tensor,
          Tensor::Create(
              static_cast<ScalarType>(value.element), value.shape,
              {static_cast<const char*>(value.data), value.size_bytes},
              value.strides));
      return TensorOrScalar(std::move(tensor));
    }
    default:
      return Invalid("it is neither a tensor nor a number");
  }
}

CallError ErrorOf(const absl::Status& status) {
  if (status.ok()) return std::nullopt;
  return std::string(status.message());
}

class RuntimeExecutor final : public CallExecutor {
 public:
  explicit RuntimeExecutor(const Runtime& runtime) : runtime_(runtime) {}

  void ResetContext() override {
    methods_.clear();
    engines_.clear();
  }

  CallError LoadModule(const ReplayModule& module) override {
    const absl::string_view bytes(module.bytes.data(), module.bytes.size());
    if (module.builtin || !IsProgram(bytes)) {
      return "it is not an ExecuTorch program, and only those can be replayed";
    }
    auto engine = runtime_.open(bytes, nullptr);
    if (!engine.ok()) return ErrorOf(engine.status());
    // A module that is loaded again under its name replaces the earlier one.
    for (const std::string& method : (*engine)->Methods()) {
      methods_[module.name + "." + method] = {engine->get(), method};
    }
    engines_.push_back(*std::move(engine));
    return std::nullopt;
  }

  CallError Call(const std::string& function,
                 const std::vector<CallValue>& arguments,
                 std::vector<CallValue>* results) override {
    return ErrorOf(Run(function, arguments, results));
  }

 private:
  struct Method {
    Engine* engine = nullptr;
    std::string name;
    std::unique_ptr<LoadedMethod> loaded;  // From its first call on.
  };

  absl::Status Run(const std::string& function,
                   const std::vector<CallValue>& arguments,
                   std::vector<CallValue>* results) {
    const auto found = methods_.find(function);
    if (found == methods_.end()) return Invalid("no module has this method");
    auto& [engine, name, method] = found->second;
    if (method == nullptr) {
      ASSIGN_OR_RETURN(method, engine->Load(name));
    }
    ASSIGN_OR_RETURN(const auto specs, method->DescribeInputs());
    if (specs.size() != arguments.size()) {
      return Invalid("the method takes ", specs.size(), " inputs, not ",
                     arguments.size());
    }
    std::vector<TensorOrScalar> inputs;
    for (size_t i = 0; i < specs.size(); ++i) {
      ASSIGN_OR_RETURN(TensorOrScalar input,
                       About(absl::StrCat("input ", i),
                             FromCallValue(arguments[i], specs[i])));
      inputs.push_back(std::move(input));
    }
    RETURN_IF_ERROR(method->SetInputs(inputs));
    RETURN_IF_ERROR(method->Execute());
    ASSIGN_OR_RETURN(const auto outputs, method->Outputs());
    *results = ToCallValues(outputs);
    return absl::OkStatus();
  }

  const Runtime& runtime_;
  std::vector<std::unique_ptr<Engine>> engines_;
  std::map<std::string, Method> methods_;  // By "MODULE.METHOD".
};

}  // namespace

std::vector<CallValue> ToCallValues(absl::Span<const TensorOrScalar> values) {
  std::vector<CallValue> converted;
  for (const TensorOrScalar& value : values) {
    converted.push_back(
        std::visit([](const auto& item) { return ToCallValue(item); }, value));
  }
  return converted;
}

ReplayReport ReplayOn(const Runtime& runtime, const std::string& path,
                      const Tolerance& tolerance) {
  RuntimeExecutor executor(runtime);
  return Replay(path, executor,
                {.rtol = tolerance.relative, .atol = tolerance.absolute});
}

}  // namespace fleetprof::runner
