#include "agent/runner/run_builder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "agent/runner/workload.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"

namespace fleetprof::runner {
namespace {

// Keeps a run's context, with a reason for every block, within its limit.
constexpr int kMaxBlocksInRun = 10'000;

Bytes CopyOf(const uint8_t* data, size_t size) {
  return Bytes(std::string(reinterpret_cast<const char*>(data), size));
}

Attachment DebugBufferOf(const tracer::Dump& dump) {
  Attachment buffer = {.content = CopyOf(dump.debug_data, dump.debug_size)};
  buffer.artifact.set_kind(v1::ARTIFACT_KIND_DEBUG_BUFFER);
  buffer.artifact.set_name("debug_output.bin");
  buffer.artifact.set_sha256(Sha256Hex(buffer.content.view()));
  buffer.artifact.set_size_bytes(dump.debug_size);
  return buffer;
}

}  // namespace

// The memory is zeroed here so that no page of it faults during an inference.
RunBuilder::RunBuilder(RunBuilderOptions options, const Runtime& runtime,
                       Sink sink)
    : options_(std::move(options)),
      sink_(std::move(sink)),
      memory_(options_.traced ? options_.trace_bytes : 0),
      debug_buffer_(options_.debug_bytes),
      tracer_(memory_.data(), memory_.size(), runtime.clock) {
  tracer_.SetDebugBuffer(debug_buffer_.data(), debug_buffer_.size());
  v1::Context& context = *options_.base.mutable_context();
  if (!context.has_clock())
    *context.mutable_clock() = runtime.clock_description;
}

absl::Status RunBuilder::Begin(const std::string& method,
                               std::optional<int32_t> test_case) {
  // A method's first inference is of unknown size, so leave it half the memory.
  const size_t needed = inference_counts_[method] == 0
                            ? memory_.size() / 2
                            : 2 * largest_block_bytes_;
  if (tracer_.free_bytes() < needed ||
      pending_.context().blocks_size() >= kMaxBlocksInRun) {
    RETURN_IF_ERROR(Flush());
  }
  block_.Clear();
  block_.set_method(method);
  if (test_case) block_.set_test_case(*test_case);
  tracer_.SetMethod(method.c_str());
  tracer_.SetTestCase(test_case.value_or(-1));
  blocks_before_ = tracer_.block_count();
  free_before_ = tracer_.free_bytes();
  return absl::OkStatus();
}

bool RunBuilder::BlockWasTraced() {
  largest_block_bytes_ =
      std::max(largest_block_bytes_, free_before_ - tracer_.free_bytes());
  block_.set_index(blocks_before_);
  return tracer_.block_count() > blocks_before_;
}

absl::Status RunBuilder::EndLoad(const v1::Outcome& outcome,
                                 const std::vector<std::string>& backends) {
  if (outcome.result() == v1::Outcome::RESULT_FAILED) {
    backends_.erase(block_.method());
  } else {
    backends_[block_.method()] = backends;
  }
  if (BlockWasTraced()) {
    *block_.mutable_outcome() = outcome;
    *pending_.mutable_context()->add_blocks() = block_;
  } else if (outcome.result() == v1::Outcome::RESULT_FAILED) {
    return SubmitFailure(outcome);
  } else if (options_.traced) {
    PrintWarning(
        "the runtime traces nothing, so only whole inferences are timed; build "
        "it with EXECUTORCH_ENABLE_EVENT_TRACER=ON");
    options_.traced = false;
  }
  return absl::OkStatus();
}

absl::Status RunBuilder::EndInference(const v1::Outcome& outcome,
                                      uint64_t nanoseconds) {
  if (!BlockWasTraced()) {
    if (outcome.result() == v1::Outcome::RESULT_FAILED) {
      return SubmitFailure(outcome);
    }
    block_.set_index(pending_.inference_times_ns_size());
    pending_.add_inference_times_ns(nanoseconds);
  }
  uint64_t& count = inference_counts_[block_.method()];
  block_.set_inference_index(count);
  // One that stopped part way left the rest of the method cold.
  if (outcome.result() != v1::Outcome::RESULT_FAILED) ++count;
  *block_.mutable_outcome() = outcome;
  *pending_.mutable_context()->add_blocks() = block_;
  return absl::OkStatus();
}

absl::Status RunBuilder::Flush() {
  if (pending_.context().blocks().empty()) return absl::OkStatus();
  Submission run = {.run = std::exchange(pending_, {})};
  if (options_.traced) {
    const tracer::Dump dump = tracer_.Finalize();
    run.payload = CopyOf(dump.data, dump.size);
    if (dump.debug_size > 0) run.attachments.push_back(DebugBufferOf(dump));
    dropped_events_ += dump.dropped_events;
    tracer_.Reset();
  }
  return Submit(std::move(run));
}

absl::Status RunBuilder::SubmitFailure(const v1::Outcome& outcome) {
  Submission failure;
  v1::Context& context = *failure.run.mutable_context();
  *context.mutable_outcome() = outcome;
  if (block_.has_test_case()) context.set_test_case(block_.test_case());
  return Submit(std::move(failure));
}

absl::Status RunBuilder::Submit(Submission run) {
  std::set<std::string> methods;
  for (const v1::BlockContext& block : run.run.context().blocks()) {
    methods.insert(block.method());
  }
  if (methods.empty()) methods.insert(block_.method());
  std::vector<std::string> backends;
  bool any_loaded = false;
  for (const auto& [method, names] : backends_) {
    if (!methods.contains(method)) continue;
    any_loaded = true;
    backends.insert(backends.end(), names.begin(), names.end());
  }
  auto& labels = *run.run.mutable_labels();
  if (methods.size() == 1) labels["method"] = *methods.begin();
  if (any_loaded) labels["backend"] = BackendLabel(backends);

  run.run.MergeFrom(options_.base);
  if (!options_.traced) {
    run.run.mutable_context()->set_tracing_level(v1::TRACING_LEVEL_NONE);
    run.run.mutable_context()->clear_clock();
  }
  return sink_(std::move(run));
}

}  // namespace fleetprof::runner
