#include "agent/runner/executorch/engine.h"

#include <executorch/extension/data_loader/buffer_data_loader.h>
#include <executorch/runtime/core/exec_aten/util/dim_order_util.h>
#include <executorch/runtime/executor/method.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/platform/runtime.h>

#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/strip.h"
#include "agent/runner/workload.h"
#include "base/log.h"
#include "base/status.h"
#include "fleetprof/executorch_tracer.h"
#include "schema/program/fixed_inputs.h"

namespace fleetprof::runner {
namespace {

namespace et = executorch::runtime;

// ExecuTorch returns a bare code and logs the cause, so the first error that it
// logs is kept for the status.
std::mutex log_mutex;
std::string first_logged_error;

void KeepLogMessage(et_timestamp_t /*time*/, et_pal_log_level_t level,
                    const char* /*file*/, const char* /*function*/,
                    size_t /*line*/, const char* message, size_t length) {
  if (level == et_pal_log_level_t::kFatal) PrintError({message, length});
  if (level != et_pal_log_level_t::kError) return;
  const std::lock_guard lock(log_mutex);
  if (first_logged_error.empty()) first_logged_error.assign(message, length);
}

absl::Status Check(et::Error error) {
  const std::lock_guard lock(log_mutex);
  const std::string cause = std::exchange(first_logged_error, {});
  if (error == et::Error::Ok) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(absl::StripSuffix(cause, "."), cause.empty() ? "" : "; ",
                   "ExecuTorch returned ", et::to_string(error)));
}

// Memory that lasts as long as this object.
class Arena final : public et::MemoryAllocator {
 public:
  Arena() : MemoryAllocator(0, nullptr) {}

  void* allocate(size_t size, size_t alignment) override {
    if (size > std::numeric_limits<ptrdiff_t>::max() - alignment)
      return nullptr;
    size_t room = size + alignment;
    void* start = new (std::nothrow) uint8_t[room]();
    if (start == nullptr) return nullptr;
    pieces_.emplace_back(static_cast<uint8_t*>(start));
    return std::align(alignment, size, start, room);
  }

  absl::StatusOr<et::Span<uint8_t>> Buffer(size_t size) {
    void* start = allocate(size, 64);
    if (start == nullptr) {
      return absl::ResourceExhaustedError(
          absl::StrCat("no memory for a buffer of ", size, " bytes"));
    }
    return et::Span<uint8_t>(static_cast<uint8_t*>(start), size);
  }

 private:
  std::vector<std::unique_ptr<uint8_t[]>> pieces_;
};

absl::StatusOr<TensorOrScalar> ScalarOf(const et::EValue& value) {
  if (value.isInt()) return TensorOrScalar(value.toInt());
  if (value.isBool()) return TensorOrScalar(value.toBool());
  if (value.isDouble()) return TensorOrScalar(value.toDouble());
  return Invalid("it is neither a tensor nor a number");
}

absl::StatusOr<TensorOrScalar> ViewOf(const et::EValue& value) {
  if (!value.isTensor()) return ScalarOf(value);
  const executorch::aten::Tensor& tensor = value.toTensor();
  const char* data = tensor.const_data_ptr<char>();
  ASSIGN_OR_RETURN(
      Tensor view,
      Tensor::Create(static_cast<ScalarType>(tensor.scalar_type()),
                     {tensor.sizes().begin(), tensor.sizes().end()},
                     {data, data == nullptr ? 0 : tensor.nbytes()},
                     {tensor.strides().begin(), tensor.strides().end()}));
  return TensorOrScalar(std::move(view));
}

class EtMethod final : public LoadedMethod {
 public:
  explicit EtMethod(FixedInputs inputs) : fixed_inputs_(std::move(inputs)) {}

  absl::Status Load(const et::Program& program, const std::string& name,
                    et::EventTracer* tracer) {
    const et::Result<et::MethodMeta> meta = program.method_meta(name.c_str());
    RETURN_IF_ERROR(Check(meta.error()));
    for (size_t i = 0; i < meta->num_memory_planned_buffers(); ++i) {
      const et::Result<int64_t> size = meta->memory_planned_buffer_size(i);
      RETURN_IF_ERROR(Check(size.error()));
      ASSIGN_OR_RETURN(buffers_.emplace_back(), arena_.Buffer(*size));
    }
    planned_.emplace(et::Span(buffers_.data(), buffers_.size()));
    memory_.emplace(&arena_, &*planned_);
    auto method = program.load_method(name.c_str(), &*memory_, tracer);
    RETURN_IF_ERROR(Check(method.error()));
    method_.emplace(std::move(*method));
    return ProvideUnplannedOutputs();
  }

  absl::StatusOr<std::vector<InputSpec>> DescribeInputs() const override {
    std::vector<InputSpec> specs(method_->inputs_size());
    for (size_t i = 0; i < specs.size(); ++i) {
      ASSIGN_OR_RETURN(specs[i],
                       About(absl::StrCat("input ", i), DescribeInput(i)));
    }
    return specs;
  }

  std::vector<std::string> Backends() const override {
    const et::MethodMeta meta = method_->method_meta();
    std::vector<std::string> names;
    for (size_t i = 0; i < meta.num_backends(); ++i) {
      const et::Result<const char*> name = meta.get_backend_name(i);
      if (name.ok()) names.emplace_back(*name);
    }
    return names;
  }

  absl::Status SetInputs(absl::Span<const TensorOrScalar> inputs) override {
    if (inputs.size() != method_->inputs_size()) {
      return Invalid("the method takes ", method_->inputs_size(),
                     " inputs, not ", inputs.size());
    }
    input_bytes_.clear();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto set = [&](const auto& input) { return SetInput(i, input); };
      RETURN_IF_ERROR(
          About(absl::StrCat("input ", i), std::visit(set, inputs[i])));
    }
    return absl::OkStatus();
  }

  absl::Status Execute() override { return Check(method_->execute()); }

  absl::StatusOr<std::vector<TensorOrScalar>> Outputs() const override {
    std::vector<TensorOrScalar> outputs;
    for (size_t i = 0; i < method_->outputs_size(); ++i) {
      ASSIGN_OR_RETURN(
          TensorOrScalar output,
          About(absl::StrCat("output ", i), ViewOf(method_->get_output(i))));
      outputs.push_back(std::move(output));
    }
    return outputs;
  }

 private:
  absl::Status ProvideUnplannedOutputs() {
    for (size_t i = 0; i < method_->outputs_size(); ++i) {
      if (!method_->get_output(i).isTensor()) continue;
      const auto info = method_->method_meta().output_tensor_meta(i);
      RETURN_IF_ERROR(Check(info.error()));
      if (info->is_memory_planned()) continue;
      ASSIGN_OR_RETURN(const auto buffer, arena_.Buffer(info->nbytes()));
      RETURN_IF_ERROR(
          Check(method_->set_output_data_ptr(buffer.data(), buffer.size(), i)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<InputSpec> DescribeInput(size_t index) const {
    if (const auto fixed = fixed_inputs_.find(index);
        fixed != fixed_inputs_.end()) {
      return std::visit([](auto value) { return InputSpec(value); },
                        fixed->second);
    }
    const auto info = method_->method_meta().input_tensor_meta(index);
    RETURN_IF_ERROR(Check(info.error()));
    return TensorSpec{static_cast<ScalarType>(info->scalar_type()),
                      {info->sizes().begin(), info->sizes().end()},
                      {info->dim_order().begin(), info->dim_order().end()}};
  }

  template <typename Scalar>
  absl::Status SetInput(size_t index, Scalar value) {
    return Check(method_->set_input(et::EValue(value), index));
  }

  // ExecuTorch copies bytes without a look at their order, so they are first
  // put in the order that the method wants.
  absl::Status SetInput(size_t index, const Tensor& tensor) {
    ASSIGN_OR_RETURN(InputSpec wanted, DescribeInput(index));
    auto* spec = std::get_if<TensorSpec>(&wanted);
    if (spec == nullptr) return Invalid("a number is expected, not a tensor");
    std::vector<int32_t> sizes(tensor.sizes().begin(), tensor.sizes().end());
    if (spec->type != tensor.type() ||
        !std::equal(tensor.sizes().begin(), tensor.sizes().end(),
                    spec->sizes.begin(), spec->sizes.end(),
                    std::less_equal())) {
      return Invalid(DescribeTensor(spec->type, spec->sizes),
                     " is expected, not ", tensor.Describe());
    }
    std::string& bytes = input_bytes_.emplace_back();
    ASSIGN_OR_RETURN(bytes, PackInOrder(tensor, spec->dim_order));
    bytes.reserve(64);  // On the heap, and so aligned for any element.
    std::vector<int32_t> strides(sizes.size());
    RETURN_IF_ERROR(Check(et::dim_order_to_stride(
        sizes.data(), spec->dim_order.data(), sizes.size(), strides.data())));
    executorch::aten::TensorImpl source(
        static_cast<executorch::aten::ScalarType>(tensor.type()),
        std::ssize(sizes), sizes.data(), bytes.data(), spec->dim_order.data(),
        strides.data());
    return Check(method_->set_input(executorch::aten::Tensor(&source), index));
  }

  Arena arena_;
  std::vector<et::Span<uint8_t>> buffers_;
  std::optional<et::HierarchicalAllocator> planned_;
  std::optional<et::MemoryManager> memory_;
  std::deque<std::string> input_bytes_;  // Unplanned inputs are used in place.
  std::optional<et::Method> method_;
  const FixedInputs fixed_inputs_;
};

class EtEngine final : public Engine {
 public:
  EtEngine(absl::string_view program, tracer::Tracer* tracer)
      : loader_(program.data(), program.size()) {
    if (tracer != nullptr) tracer_.emplace(*tracer);
  }

  absl::Status Open(absl::string_view bytes) {
    auto program = et::Program::load(
        &loader_, et::Program::Verification::InternalConsistency);
    RETURN_IF_ERROR(Check(program.error()));
    program_.emplace(std::move(*program));
    // Here, so that it is no part of the time that loading a method takes.
    for (const std::string& name : Methods()) {
      ASSIGN_OR_RETURN(fixed_inputs_[name], ReadFixedInputs(bytes, name));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Methods() const override {
    std::vector<std::string> names;
    for (size_t i = 0; i < program_->num_methods(); ++i) {
      const et::Result<const char*> name = program_->get_method_name(i);
      if (name.ok()) names.emplace_back(*name);
    }
    return names;
  }

  absl::StatusOr<std::unique_ptr<LoadedMethod>> Load(
      const std::string& name) override {
    auto method = std::make_unique<EtMethod>(fixed_inputs_[name]);
    RETURN_IF_ERROR(
        method->Load(*program_, name, tracer_ ? &*tracer_ : nullptr));
    return method;
  }

  void SetTracingLevel(v1::TracingLevel level) override {
    if (!tracer_) return;
    using Debug = et::EventTracerDebugLogLevel;
    using Profile = et::EventTracerProfilingLevel;
    Debug debug = Debug::kNoLogging;
    if (level == v1::TRACING_LEVEL_OUTPUTS) debug = Debug::kProgramOutputs;
    if (level == v1::TRACING_LEVEL_INTERMEDIATES) {
      debug = Debug::kIntermediateOutputs;
    }
    tracer_->set_event_tracer_debug_level(debug);
    tracer_->set_event_tracer_profiling_level(level == v1::TRACING_LEVEL_METHOD
                                                  ? Profile::kProfileMethodOnly
                                                  : Profile::kProfileAllEvents);
  }

 private:
  executorch::extension::BufferDataLoader loader_;
  std::optional<ExecuTorchTracer> tracer_;
  std::optional<et::Program> program_;
  std::map<std::string, FixedInputs> fixed_inputs_;
};

absl::StatusOr<std::unique_ptr<Engine>> OpenEngine(absl::string_view program,
                                                   tracer::Tracer* tracer) {
  auto engine = std::make_unique<EtEngine>(program, tracer);
  RETURN_IF_ERROR(engine->Open(program));
  return engine;
}

}  // namespace

Runtime StartExecuTorch() {
  et::register_pal(et::PalImpl::create(&KeepLogMessage, __FILE__));
  et::runtime_init();
  Runtime runtime = {.clock = &ExecuTorchTicks, .open = &OpenEngine};
  const et_tick_ratio_t nanoseconds = et::pal_ticks_to_ns_multiplier();
  if (nanoseconds.numerator == nanoseconds.denominator) {
    runtime.clock_description.set_tick(v1::Clock::TICK_NANOSECOND);
  } else {
    runtime.clock_description.set_hz(
        1e9 * static_cast<double>(nanoseconds.denominator) /
        static_cast<double>(nanoseconds.numerator));
  }
  return runtime;
}

}  // namespace fleetprof::runner
