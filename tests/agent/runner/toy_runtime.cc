#include "tests/agent/runner/toy_runtime.h"

#include <array>
#include <cmath>
#include <utility>

#include "base/status.h"
#include "schema/program/bundle_generated.h"
#include "schema/program/program.h"

namespace fleetprof::testing {
namespace {

uint64_t ToyClock() {
  static uint64_t now = 0;
  return now += 10;
}

class ToyMethod final : public runner::LoadedMethod {
 public:
  ToyMethod(std::string name, tracer::Tracer& tracer,
            const v1::TracingLevel& level)
      : name_(std::move(name)), tracer_(tracer), level_(level) {}

  absl::StatusOr<std::vector<runner::InputSpec>> DescribeInputs()
      const override {
    return std::vector<runner::InputSpec>{runner::TensorSpec{.sizes = {2}},
                                          true};
  }
  std::vector<std::string> Backends() const override { return {"ToyBackend"}; }

  absl::Status SetInputs(absl::Span<const TensorOrScalar> inputs) override {
    const auto& tensor = std::get<Tensor>(inputs[0]);
    if (tensor.element_count() != 2) return Invalid("wrong shape");
    for (const int i : {0, 1})
      input_[i] = static_cast<float>(tensor.Element(i));
    sign_ = std::get<bool>(inputs[1]) ? 1 : -1;
    return absl::OkStatus();
  }

  absl::Status Execute() override {
    tracer_.BeginBlock("Execute");
    const tracer::Span whole = tracer_.BeginSpan("Method::execute");
    for (const int i : {0, 1}) {
      const tracer::ScopedSpan call(tracer_, "OPERATOR_CALL", {0, i});
      if (name_ == "root" && input_[i] < 0) return Invalid("negative input");
      if (name_ == "root") output_[i] = std::sqrt(input_[i]);
      if (name_ == "twice") output_[i] = 2 * sign_ * input_[i];
      if (name_ == "sum") output_[i] += input_[i];
      input_[i] = 0;  // As memory planning may.
    }
    tracer_.EndSpan(whole);
    if (level_ >= v1::TRACING_LEVEL_OUTPUTS) {
      const int32_t size = 2;
      const int32_t stride = 1;
      tracer_.LogTensor({.program_output = true},
                        {tracer::ScalarType::kFloat32,
                         1,
                         &size,
                         &stride,
                         {output_.data(), sizeof(output_)}});
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<TensorOrScalar>> Outputs() const override {
    return std::vector<TensorOrScalar>{*Tensor::Create(
        ScalarType::kFloat, {2},
        {reinterpret_cast<const char*>(output_.data()), sizeof(output_)})};
  }

 private:
  std::string name_;
  tracer::Tracer& tracer_;
  const v1::TracingLevel& level_;
  std::array<float, 2> input_ = {};
  std::array<float, 2> output_ = {};
  float sign_ = 1;
};

class ToyEngine final : public runner::Engine {
 public:
  ToyEngine(Program program, tracer::Tracer* tracer)
      : program_(std::move(program)),
        tracer_(tracer == nullptr ? unused_ : *tracer) {}

  std::vector<std::string> Methods() const override {
    std::vector<std::string> names;
    for (const ProgramMethod& method : program_.methods) {
      names.push_back(method.name);
    }
    return names;
  }

  absl::StatusOr<std::unique_ptr<runner::LoadedMethod>> Load(
      const std::string& method) override {
    tracer_.BeginBlock("Default");
    const tracer::ScopedSpan load(tracer_, "Program::load_method");
    if (method == "missing") return Invalid("no such kernel");
    return std::make_unique<ToyMethod>(method, tracer_, level_);
  }

  void SetTracingLevel(v1::TracingLevel level) override { level_ = level; }

 private:
  Program program_;
  tracer::Tracer unused_{nullptr, 0, &ToyClock};
  tracer::Tracer& tracer_;
  v1::TracingLevel level_ = v1::TRACING_LEVEL_NONE;
};

using Builder = flatbuffers::FlatBufferBuilder;

flatbuffers::Offset<bpte::Value> AddTensor(Builder& builder,
                                           const std::vector<float>& values) {
  const std::vector<int32_t> sizes = {static_cast<int32_t>(values.size())};
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  const std::vector<uint8_t> bytes(first,
                                   first + (values.size() * sizeof(float)));
  return bpte::CreateValue(
      builder, bpte::Content::Tensor,
      bpte::CreateTensorDirect(builder, static_cast<int8_t>(ScalarType::kFloat),
                               &sizes, &bytes)
          .Union());
}

flatbuffers::Offset<bpte::Case> AddCase(Builder& builder, const ToyCase& test) {
  const std::vector inputs = {
      AddTensor(builder, test.input),
      bpte::CreateValue(builder, bpte::Content::Bool,
                        bpte::CreateBool(builder, true).Union())};
  std::vector<flatbuffers::Offset<bpte::Value>> outputs;
  if (!test.expected.empty()) outputs = {AddTensor(builder, test.expected)};
  return bpte::CreateCaseDirect(builder, &inputs, &outputs);
}

}  // namespace

runner::Runtime ToyRuntime(bool traces) {
  runner::Runtime runtime = {.clock = &ToyClock};
  runtime.clock_description.set_tick(v1::Clock::TICK_MICROSECOND);
  runtime.open = [traces](absl::string_view bytes, tracer::Tracer* tracer)
      -> absl::StatusOr<std::unique_ptr<runner::Engine>> {
    ASSIGN_OR_RETURN(Program program, ReadProgram(bytes));
    return std::make_unique<ToyEngine>(std::move(program),
                                       traces ? tracer : nullptr);
  };
  return runtime;
}

std::string ToyProgram() {
  return WriteProgramExtract(
      {.methods = {{"twice"}, {"sum"}, {"root"}, {"missing"}}});
}

std::string ToyBundle(const std::vector<ToySuite>& suites) {
  Builder builder;
  std::vector<flatbuffers::Offset<bpte::Suite>> tables;
  for (const ToySuite& suite : suites) {
    std::vector<flatbuffers::Offset<bpte::Case>> cases;
    cases.reserve(suite.cases.size());
    for (const ToyCase& test : suite.cases)
      cases.push_back(AddCase(builder, test));
    tables.push_back(
        bpte::CreateSuiteDirect(builder, suite.method.c_str(), &cases));
  }
  const std::string program = ToyProgram();
  const auto all_suites = builder.CreateVector(tables);
  builder.ForceVectorAlignment(program.size(), 1, 16);
  const auto bytes = builder.CreateVector(
      reinterpret_cast<const uint8_t*>(program.data()), program.size());
  builder.Finish(bpte::CreateBundle(builder, 2, all_suites, bytes), "BP08");
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()),
          builder.GetSize()};
}

}  // namespace fleetprof::testing
