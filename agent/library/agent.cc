// All of Agent but its constructor, which each form of the library defines for
// itself.

#include "fleetprof/agent.h"

#include <algorithm>

#include "agent/library/core.h"

namespace fleetprof::agent {

using internal::QueuedRun;

uint64_t Nanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

Agent::Hold::Hold(std::shared_ptr<internal::Core> core)
    : core_(std::move(core)) {
  if (core_ == nullptr) return;
  core_->AddHold(1);
  core_->MarkStart();
}

Agent::Hold::~Hold() {
  if (core_ != nullptr && core_->alive()) core_->AddHold(-1);
}

// After a fork, the absent thread's share keeps the core from being destroyed.
Agent::~Agent() {
  try {
    if (enabled()) core_->Stop();
  } catch (const std::exception&) {
    return;  // Out of memory; the thread goes on by itself.
  }
}

bool Agent::enabled() const { return core_ != nullptr && core_->alive(); }

bool Agent::Submit(const void* data, size_t size, const RunInfo& info) {
  if (!enabled() || data == nullptr || size == 0) return false;
  return core_->Enqueue({static_cast<const char*>(data), size}, info, 0,
                        [](QueuedRun&) {});
}

bool Agent::Submit(tracer::Tracer& tracer, const RunInfo& info) {
  const tracer::Dump dump = enabled() ? tracer.Finalize() : tracer::Dump();
  const auto amend = [&](QueuedRun& run) {
    run.dropped_events = dump.dropped_events;
    if (info.time_unit == TimeUnit::kUnknown && info.clock_hz == 0 &&
        tracer.clock() == &Nanoseconds) {
      run.info.time_unit = TimeUnit::kNanoseconds;
    }
    if (dump.debug_size == 0) return;
    run.info.files.push_back({FileKind::kDebugBuffer, "debug_output.bin",
                              dump.debug_data, dump.debug_size});
  };
  const bool queued =
      dump.data != nullptr &&
      core_->Enqueue({reinterpret_cast<const char*>(dump.data), dump.size},
                     info, dump.debug_size, amend);
  // Its memory was too small for even an empty dump.
  if (dump.data == nullptr && enabled() && tracer.dropped_events() > 0) {
    core_->CountDropped();
  }
  tracer.Reset();
  return queued;
}

bool Agent::SubmitTimes(const std::vector<uint64_t>& nanoseconds,
                        const RunInfo& info) {
  if (!enabled() || nanoseconds.empty()) return false;
  const size_t bytes = nanoseconds.size() * sizeof(uint64_t);
  return core_->Enqueue({}, info, bytes, [&](QueuedRun& run) {
    run.times = nanoseconds;
    run.info.tracing_level = TracingLevel::kNone;
    // `info` may describe a tracer's clock too.
    run.info.time_unit = TimeUnit::kNanoseconds;
    run.info.clock_hz = 0;
    run.info.counter_bits = 0;
  });
}

bool Agent::ReportMetric(const Metric& metric, const RunInfo& info) {
  if (!enabled() || metric.values.empty()) return false;
  return core_->Enqueue(
      {}, info, metric.values.size() * sizeof(double),
      [&](QueuedRun& run) { run.info.metrics.push_back(metric); });
}

bool Agent::ReportFailure(std::string_view reason, const RunInfo& info) {
  if (!enabled()) return false;
  return core_->Enqueue({}, info, reason.size(), [&](QueuedRun& run) {
    run.info.outcome = Outcome{.failed = true, .reason = std::string(reason)};
  });
}

Agent::Hold Agent::HoldUploads() { return Hold(enabled() ? core_ : nullptr); }

FlushResult Agent::Flush(std::chrono::steady_clock::time_point deadline) {
  if (!enabled()) return {};
  deadline = std::min(deadline,
                      internal::Core::After(std::chrono::milliseconds::max()));
  try {
    return core_->Flush(deadline, /*persistent=*/true);
  } catch (const std::exception&) {
    return {.done = false, .problem = "out of memory"};
  }
}

FlushResult Agent::Flush(std::chrono::milliseconds timeout) {
  return Flush(internal::Core::After(timeout));
}

}  // namespace fleetprof::agent
