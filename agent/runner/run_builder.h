#ifndef FLEETPROF_AGENT_RUNNER_RUN_BUILDER_H_
#define FLEETPROF_AGENT_RUNNER_RUN_BUILDER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/runner/engine.h"
#include "base/limits.h"
#include "fleetprof/tracer.h"
#include "schema/source/submission.h"

namespace fleetprof::runner {

struct RunBuilderOptions {
  v1::PushRequest base;  // Labels and context that every run gets.
  bool traced = true;
  size_t trace_bytes = 32 * kMiB;  // More gives fewer, larger runs.
  size_t debug_bytes = 0;
};

// Gathers loads and inferences into runs: one, unless the trace outgrows its
// memory, and one more for each failure that the trace does not hold.
class RunBuilder {
 public:
  using Sink = std::function<absl::Status(Submission)>;

  RunBuilder(RunBuilderOptions options, const Runtime& runtime, Sink sink);

  // Null if inferences are only timed.
  tracer::Tracer* tracer() { return options_.traced ? &tracer_ : nullptr; }

  // Call before the runtime loads or executes, then one of the two below.
  absl::Status Begin(const std::string& method,
                     std::optional<int32_t> test_case);
  absl::Status EndLoad(const v1::Outcome& outcome,
                       const std::vector<std::string>& backends);
  absl::Status EndInference(const v1::Outcome& outcome, uint64_t nanoseconds);

  // Hands over what has gathered.
  absl::Status Flush();

  uint64_t dropped_events() const { return dropped_events_; }

 private:
  bool BlockWasTraced();
  absl::Status SubmitFailure(const v1::Outcome& outcome);
  absl::Status Submit(Submission run);

  RunBuilderOptions options_;
  Sink sink_;
  std::vector<uint8_t> memory_;
  std::vector<uint8_t> debug_buffer_;
  tracer::Tracer tracer_;

  v1::PushRequest pending_;  // Only blocks and times.
  v1::BlockContext block_;   // The one that has begun.
  uint32_t blocks_before_ = 0;
  size_t free_before_ = 0;
  size_t largest_block_bytes_ = 0;
  std::map<std::string, uint64_t> inference_counts_;
  std::map<std::string, std::vector<std::string>> backends_;
  uint64_t dropped_events_ = 0;
};

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_RUN_BUILDER_H_
