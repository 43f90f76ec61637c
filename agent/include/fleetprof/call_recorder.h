#ifndef FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_RECORDER_H_
#define FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_RECORDER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fleetprof/call_value.h"

// Records a model's calls, with their arguments and results, as a folder in
// IREE's call-trace layout.
//
//   fleetprof::CallRecorder recorder;  // On if FLEETPROF_SAVE_CALLS is set.
//   fleetprof::CallContext context = recorder.NewContext();
//   context.LoadModule("model", program_bytes);
//
//   fleetprof::PendingCall call = context.BeginCall("model.forward");
//   if (call) call.SetArguments({fleetprof::CallValue::Tensor(...)});
//   Run();
//   if (call) call.Finish({fleetprof::CallValue::Tensor(...)});
//
// A recording holds the model and its real inputs and outputs. Nothing here
// uploads it. No failure reaches the caller: the recorder warns and stops.
namespace fleetprof {

struct CallRecorderOptions {
  // Where to record; created if missing. If empty, FLEETPROF_SAVE_CALLS says,
  // and without that the recorder is off.
  std::string folder;
  // Records each context's first call and then one in this many. If 0,
  // FLEETPROF_SAVE_CALLS_EVERY says, or else every call is recorded.
  uint64_t sample_every = 0;
  // Recording stops before the folder's streams and modules, those of earlier
  // recordings too, would pass this size. If 0, FLEETPROF_SAVE_CALLS_MAX_SIZE
  // says, or else it is 250 MiB.
  uint64_t max_bytes = 0;
  // Without it a frame survives the death of the process; with it also a loss
  // of power, and each recorded call waits for the disk.
  bool sync = false;
  // Told why recording stopped or a call was left out. Default: standard error.
  std::function<void(const std::string&)> on_warning;
};

struct CallRecorderStats {
  uint64_t recorded_calls = 0;
  uint64_t unrecordable_calls = 0;  // Left out because of a bad value.
  uint64_t folder_bytes = 0;        // What counts against `max_bytes`.
  std::string stop_reason;          // Empty unless recording has stopped.
};

// A call in progress, for one thread. It is false if the call is not being
// recorded, and its methods then do nothing. If it is destroyed before Finish
// or Fail, it is recorded as failed.
class PendingCall {
 public:
  PendingCall() = default;
  PendingCall(PendingCall&&) noexcept = default;
  PendingCall& operator=(PendingCall&&) noexcept = default;

  explicit operator bool() const { return state_ != nullptr; }

  // Copies the arguments, which the call may then overwrite, and starts the
  // call's clock again.
  void SetArguments(const std::vector<CallValue>& arguments);

  // Both stop the clock and return once the whole frame is in the file.
  void Finish(const std::vector<CallValue>& results);
  void Fail(std::string_view error);

 private:
  friend class CallContext;
  struct State;
  struct Abandon {
    void operator()(State* state) const;
  };
  std::unique_ptr<State, Abandon> state_;
};

// One stream of frames: the modules that are loaded together, and their calls.
// Safe to call from any thread. Copies share the stream, and may outlive the
// recorder.
class CallContext {
 public:
  CallContext() = default;  // Records nothing.

  // False if the recorder is off.
  explicit operator bool() const { return stream_ != nullptr; }

  // Saves the module's bytes, unless the folder has them already: as NAME.pte
  // if they are an ExecuTorch program, else as NAME.vmfb.
  void LoadModule(std::string_view name, std::string_view bytes);
  // For a module that is part of the runtime.
  void LoadBuiltinModule(std::string_view name);

  // `function` is "MODULE.FUNCTION". With the recorder off this is one branch.
  PendingCall BeginCall(std::string_view function) {
    return stream_ == nullptr ? PendingCall() : Begin(function);
  }

 private:
  friend class CallRecorder;
  friend class PendingCall;
  struct Stream;
  PendingCall Begin(std::string_view function);
  std::shared_ptr<Stream> stream_;
};

// Safe to call from any thread. Many recorders and processes may share a
// folder: none overwrites a file.
class CallRecorder {
 public:
  explicit CallRecorder(CallRecorderOptions options = {});

  // Whether a folder was given, by the option or the environment.
  bool enabled() const { return folder_ != nullptr; }

  // Starts calls.yaml or, if that exists, the next calls__N.yaml.
  CallContext NewContext();

  CallRecorderStats stats() const;

 private:
  std::shared_ptr<class RecorderFolder> folder_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_RECORDER_H_
