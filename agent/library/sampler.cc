#include <algorithm>
#include <new>
#include <utility>

#include "agent/library/core.h"
#include "fleetprof/agent.h"

namespace fleetprof::agent {
namespace {

constexpr auto kBatchAge = std::chrono::nanoseconds(std::chrono::seconds(10));
constexpr size_t kBatchTimes = 4096;
constexpr uint32_t kBatchBlocks = 64;

}  // namespace

Sampler::Sampler(Agent& agent, tracer::Tracer& tracer, RunInfo info)
    : agent_(agent),
      tracer_(tracer),
      enabled_(agent.enabled()),
      traced_(std::move(info)) {
  if (enabled_) trace_every_ = agent_.core_->options().trace_every;
  // Between inferences the tracer runs, so that it sees the method load.
  tracer_.SetPaused(trace_every_ == 0);
  if (!enabled_) return;
  traced_.blocks.clear();
  next_index_ = traced_.first_inference_index.value_or(0);
  traced_.first_inference_index.reset();
  try {
    untraced_ = traced_;
    untraced_.files.clear();
    untraced_.metrics.clear();
    times_.reserve(kBatchTimes);
  } catch (const std::bad_alloc&) {
    enabled_ = false;
    tracer_.SetPaused(true);
  }
}

bool Sampler::Start() {
  if (running_) return false;
  if (!agent_.enabled()) {
    tracer_.SetPaused(true);
    return false;
  }
  running_ = true;
  if (batch_start_ns_ == 0) {
    agent_.core_->MarkStart();
    batch_start_ns_ = Nanoseconds();
  }
  tracing_ = trace_every_ != 0 && until_traced_ == 0;
  until_traced_ = (tracing_ ? trace_every_ : until_traced_) - 1;
  tracer_.SetPaused(!tracing_);
  blocks_before_ = tracer_.block_count();
  free_before_ = tracer_.free_bytes();
  start_ns_ = Nanoseconds();
  return true;
}

void Sampler::Fail(std::string_view reason) {
  failure_ = Outcome{.failed = true};
  try {
    failure_->reason = reason;
  } catch (const std::bad_alloc&) {
    return;  // It is still a failure.
  }
}

void Sampler::End() {
  const uint64_t end_ns = Nanoseconds();
  tracer_.SetPaused(trace_every_ == 0);
  try {
    Record(end_ns);
  } catch (const std::bad_alloc&) {
    if (agent_.enabled()) agent_.core_->CountDropped();
    tracer_.Reset();
    traced_.blocks.clear();
    untraced_.blocks.clear();
    times_.clear();
  }
  ++next_index_;
  running_ = false;

  const size_t free_now = tracer_.free_bytes();
  const size_t used = free_before_ - std::min(free_before_, free_now);
  const bool old =
      std::chrono::nanoseconds(end_ns - batch_start_ns_) >= kBatchAge;
  if (std::exchange(failure_, std::nullopt) || old) {
    Submit();
  } else if (times_.size() >= kBatchTimes) {
    SubmitUntraced();
  } else if (tracing_ &&
             (tracer_.block_count() >= kBatchBlocks ||
              tracer_.dropped_events() > 0 || free_now < 2 * used)) {
    SubmitTraced();
  }
}

void Sampler::Record(uint64_t end_ns) {
  if (tracing_ && tracer_.block_count() > blocks_before_) {
    for (uint32_t i = blocks_before_; i < tracer_.block_count(); ++i) {
      traced_.blocks.push_back({.index = i, .inference_index = next_index_});
    }
    traced_.blocks.back().outcome = failure_;
    return;
  }
  // This includes a runtime that was built without its event tracer.
  if (failure_ || times_.empty() || next_index_ != next_untraced_index_) {
    untraced_.blocks.push_back({.index = static_cast<uint32_t>(times_.size()),
                                .inference_index = next_index_,
                                .outcome = failure_});
  }
  times_.push_back(end_ns - start_ns_);
  next_untraced_index_ = next_index_ + 1;
}

void Sampler::SubmitTraced() {
  agent_.Submit(tracer_, traced_);
  traced_.blocks.clear();
}

void Sampler::SubmitUntraced() {
  agent_.SubmitTimes(times_, untraced_);
  untraced_.blocks.clear();
  times_.clear();
}

void Sampler::Submit() {
  if (!enabled_ || running_) return;
  SubmitTraced();
  SubmitUntraced();
  batch_start_ns_ = 0;
}

}  // namespace fleetprof::agent
