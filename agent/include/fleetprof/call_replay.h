#ifndef FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_REPLAY_H_
#define FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_REPLAY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleetprof/call_value.h"

// Runs a recording's calls again, and checks their results.
//
//   MyExecutor executor;
//   const fleetprof::ReplayReport report = fleetprof::Replay(folder, executor);
//   std::cout << report.ToText();
//   return report.ExitStatus();
//
// A module is code. Replay only recordings that you trust.
namespace fleetprof {

// Why a step failed, or nothing if it succeeded.
using CallError = std::optional<std::string>;

struct ReplayModule {
  std::string name;
  bool builtin = false;  // It is then known by name alone.
  // Page-aligned, read-only, and valid until Replay returns.
  std::string_view bytes;
};

// What runs the calls: a runtime, behind three steps.
class CallExecutor {
 public:
  virtual ~CallExecutor() = default;

  // Drops every module and its state. Replay also calls it before it returns.
  virtual void ResetContext() = 0;

  // A failure ends the replay.
  virtual CallError LoadModule(const ReplayModule& module) = 0;

  // `function` is "MODULE.FUNCTION". Tensor arguments are row-major, and valid
  // until the results have been checked. The bytes of tensor results must stay
  // valid until the next step, or be owned by the value.
  virtual CallError Call(const std::string& function,
                         const std::vector<CallValue>& arguments,
                         std::vector<CallValue>* results) = 0;
};

struct ReplayOptions {
  // A floating-point element matches if
  // |recorded - replayed| <= atol + rtol * |replayed|.
  double rtol = 1e-3;
  double atol = 1e-5;
  // What a hand-written trace reads with !input.get and its like.
  std::vector<CallValue> inputs;
};

struct ReplayMismatch {
  uint64_t call = 0;  // Its position in the recording, from 0.
  std::string function;
  std::string reason;
};

struct ReplayReport {
  // 0 if all that was checked matched, 1 for a mismatch, 2 for an error, and 3
  // if there was nothing to check.
  int ExitStatus() const;
  // Lines for a terminal: warnings, mismatches, the error and a summary.
  std::string ToText() const;

  uint64_t matched_calls = 0;  // A call that fails as it did before matches.
  uint64_t mismatched_calls = 0;
  uint64_t unchecked_calls = 0;  // The recording holds no results for them.
  std::vector<ReplayMismatch> mismatches;  // The first 100.
  std::vector<std::string> warnings;
  std::string error;  // Why the replay ended early; empty if it did not.
};

// `path` is a recording's folder or one of its streams. Writes nothing there.
ReplayReport Replay(const std::string& path, CallExecutor& executor,
                    const ReplayOptions& options = {});

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_REPLAY_H_
