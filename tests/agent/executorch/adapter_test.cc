// The adapters under a real ExecuTorch. Built only where one is installed.

#include <executorch/extension/data_loader/buffer_data_loader.h>
#include <executorch/extension/module/module.h>
#include <executorch/runtime/platform/runtime.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "fleetprof/executorch_calls.h"
#include "fleetprof/executorch_tracer.h"
#include "schema/formats/decode.h"
#include "schema/program/bundle.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

namespace et = executorch::runtime;
using executorch::extension::Module;
using ::testing::HasSubstr;

// The sample MLP, with the input of its first test case.
class AdapterTest : public ::testing::Test {
 protected:
  void SetUp() override {
    et::runtime_init();
    ASSERT_OK_AND_ASSIGN(bundle_, ReadBundle(file_.view()));
    const auto& input =
        std::get<Tensor>(bundle_.suites.at(0).cases.at(0).inputs.at(0));
    sizes_ = {static_cast<int32_t>(input.sizes().at(0)),
              static_cast<int32_t>(input.sizes().at(1))};
    strides_ = {sizes_[1], 1};
    input_bytes_ = std::string(input.data());
    input_.emplace(executorch::aten::ScalarType::Float, 2, sizes_.data(),
                   input_bytes_.data(), dim_order_.data(), strides_.data());
    auto adapter = std::make_unique<ExecuTorchTracer>(tracer_);
    events_ = adapter.get();
    module_.emplace(std::make_unique<executorch::extension::BufferDataLoader>(
                        bundle_.program.data(), bundle_.program.size()),
                    nullptr, nullptr, std::move(adapter));
  }

  et::EValue Input() { return executorch::aten::Tensor(&*input_); }

  absl::StatusOr<Trace> Finalized() {
    const tracer::Dump dump = tracer_.Finalize();
    return DecodePayload(Bytes(std::string(dump.data, dump.data + dump.size)));
  }

  Bytes file_{Slurp("examples/samples/mlp.bpte")};
  Bundle bundle_;
  std::array<int32_t, 2> sizes_ = {};
  std::array<int32_t, 2> strides_ = {};
  std::array<uint8_t, 2> dim_order_ = {0, 1};
  std::string input_bytes_;
  std::optional<executorch::aten::TensorImpl> input_;
  std::vector<uint8_t> memory_ = std::vector<uint8_t>(1 << 20);
  tracer::Tracer tracer_{memory_.data(), memory_.size(), &ExecuTorchTicks};
  et::EventTracer* events_ = nullptr;
  std::optional<Module> module_;
};

TEST_F(AdapterTest, AModuleGivesTheEventsThatETDumpGenGave) {
  for (int i = 0; i < 10; ++i) ASSERT_TRUE(module_->forward(Input()).ok());
  ASSERT_OK_AND_ASSIGN(const Trace ours, Finalized());
  ASSERT_OK_AND_ASSIGN(
      const Trace theirs,
      DecodePayload(Bytes(Slurp("examples/samples/mlp_x10.etdp"))));
  EXPECT_EQ(ours.layout->blocks.size(), 11);
  EXPECT_EQ(*ours.layout, *theirs.layout);
}

TEST_F(AdapterTest, OutputsAndTheTestCaseAreLogged) {
  std::string debug(4096, '\0');
  tracer_.SetDebugBuffer(debug.data(), debug.size());
  events_->set_event_tracer_debug_level(
      et::EventTracerDebugLogLevel::kProgramOutputs);
  events_->set_bundled_input_index(3);
  const auto outputs = module_->forward(Input());
  ASSERT_TRUE(outputs.ok());
  const auto& output = outputs->at(0).toTensor();

  ASSERT_OK_AND_ASSIGN(const Trace trace, Finalized());
  EXPECT_EQ(trace.layout->blocks.at(1).input_index, 3);
  ASSERT_EQ(trace.values.size(), 1);
  const auto& logged = std::get<LoggedTensor>(trace.values[0].value);
  EXPECT_EQ(debug.substr(logged.offset, output.nbytes()),
            std::string(output.const_data_ptr<char>(), output.nbytes()));
}

TEST_F(AdapterTest, DelegateEventsTakeTheCurrentInstruction) {
  events_->create_event_block("Execute");
  events_->set_chain_debug_handle(0, 4);
  events_->end_profiling_delegate(events_->start_profiling_delegate("conv", -1),
                                  "npu", 3);
  events_->log_profiling_delegate(nullptr, 7, 10, 30);

  ASSERT_OK_AND_ASSIGN(const Trace trace, Finalized());
  ASSERT_EQ(trace.layout->keys.size(), 2);
  EXPECT_EQ(trace.layout->keys[0].name, "conv");
  EXPECT_EQ(trace.layout->keys[1].delegate_id, DelegateId::kInteger);
  EXPECT_EQ(trace.layout->keys[1].instruction, 4);
  EXPECT_EQ(trace.durations.at(1), 20);
  EXPECT_EQ(trace.metadata.at(0).bytes, "npu");
}

TEST_F(AdapterTest, CallsAreRecordedWithTheProgramAsTheirModule) {
  const std::string folder = NewFolder();
  CallRecorder recorder({.folder = folder});
  ExecuTorchCalls calls(recorder, "mlp",
                        {bundle_.program.data(), bundle_.program.size()});
  EXPECT_FALSE(calls.Execute(*module_, "backward", {Input()}).ok());
  EXPECT_TRUE(calls.Execute(*module_, "forward", {Input()}).ok());
  const auto outputs = calls.Execute(**module_->method("forward"), {Input()});
  ASSERT_TRUE(outputs.ok());
  const auto& output = outputs->at(0).toTensor();

  EXPECT_EQ(recorder.stats().recorded_calls, 3);
  EXPECT_EQ(Slurp(folder + "/mlp.pte"), bundle_.program);
  const std::string stream = Slurp(folder + "/calls.yaml");
  EXPECT_THAT(stream, HasSubstr("mlp.forward"));
  EXPECT_THAT(stream, HasSubstr("ExecuTorch returned error"));
  EXPECT_THAT(stream,
              HasSubstr(absl::Base64Escape(input_bytes_.substr(0, 48))));
  EXPECT_THAT(stream, HasSubstr(absl::Base64Escape(
                          {output.const_data_ptr<char>(), output.nbytes()})));
}

}  // namespace
}  // namespace fleetprof::testing
