#include <atomic>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "agent/calls/frame_writer.h"
#include "agent/calls/recorder_folder.h"
#include "base/hash.h"
#include "fleetprof/call_recorder.h"
#include "schema/calls/problems.h"

namespace fleetprof {
namespace {

using CallClock = std::chrono::steady_clock;

absl::string_view ToAbsl(std::string_view text) {
  return {text.data(), text.size()};
}

absl::Status CheckName(std::string_view name) {
  if (!name.empty() &&
      ToValidUtf8(ToAbsl(name)).size() <= calls::kMaxNameBytes) {
    return absl::OkStatus();
  }
  return Invalid("the name of a module or a function has from 1 to ",
                 calls::kMaxNameBytes, " bytes");
}

calls::FrameWriter ModuleFrame(std::string_view name, absl::string_view type) {
  calls::FrameWriter frame("module_load", /*first=*/false);
  frame.AddMapping("module");
  frame.AddText("  name", ToAbsl(name));
  frame.AddText("  type", type);
  return frame;
}

}  // namespace

struct CallContext::Stream {
  Stream(std::shared_ptr<RecorderFolder> folder, RecorderFolder::File file)
      : folder(std::move(folder)), file(std::move(file)) {}

  bool Append(const calls::FrameWriter& frame) {
    const absl::MutexLock lock(&mutex);
    return folder->Append(file, frame.text());
  }

  bool AcceptsModule(std::string_view name) const {
    if (const absl::Status status = CheckName(name); !status.ok()) {
      folder->Stop(status);
    }
    return !folder->stopped();
  }

  const std::shared_ptr<RecorderFolder> folder;
  std::atomic<uint64_t> call_count = 0;
  absl::Mutex mutex;
  RecorderFolder::File file ABSL_GUARDED_BY(mutex);
};

struct PendingCall::State {
  // Without `results` the call failed.
  void End(const std::vector<CallValue>* results, absl::string_view error) {
    const std::chrono::nanoseconds duration = CallClock::now() - start;
    ended = true;
    stream->folder->Shield([&] { Write(results, error, duration); });
  }

  void Write(const std::vector<CallValue>* results, absl::string_view error,
             std::chrono::nanoseconds duration) {
    if (results == nullptr) {
      constexpr size_t kMaxCharacters = 4000;
      frame.AddText("error",
                    error.empty() ? "failed" : Shorten(error, kMaxCharacters));
    } else if (status.ok()) {
      status = frame.AddValues("results", *results);
    }
    if (!status.ok()) {
      stream->folder->CountUnrecordable(function, status);
      return;
    }
    // Last, so that a reader can tell a whole frame from a cut one.
    frame.AddNumber("duration_ns", duration.count());
    if (stream->Append(frame)) stream->folder->CountRecorded();
  }

  std::shared_ptr<CallContext::Stream> stream;
  std::string function;
  calls::FrameWriter frame = calls::FrameWriter("call", /*first=*/false);
  absl::Status status;
  bool has_arguments = false;
  bool ended = false;
  CallClock::time_point start;
};

void PendingCall::Abandon::operator()(State* state) const {
  if (!state->ended) state->End(nullptr, "the call was abandoned");
  delete state;
}

void PendingCall::SetArguments(const std::vector<CallValue>& arguments) {
  if (state_ == nullptr || !state_->status.ok()) return;
  state_->stream->folder->Shield([&] {
    state_->status = std::exchange(state_->has_arguments, true)
                         ? Invalid("its arguments were set twice")
                         : state_->frame.AddValues("args", arguments);
  });
  state_->start = CallClock::now();
}

void PendingCall::Finish(const std::vector<CallValue>& results) {
  if (state_ != nullptr) state_->End(&results, "");
  state_.reset();
}

void PendingCall::Fail(std::string_view error) {
  if (state_ != nullptr) state_->End(nullptr, ToAbsl(error));
  state_.reset();
}

void CallContext::LoadModule(std::string_view name, std::string_view bytes) {
  if (stream_ == nullptr) return;
  stream_->folder->Shield([&] {
    if (!stream_->AcceptsModule(name)) return;
    const std::string sha256 = Sha256Hex(ToAbsl(bytes));
    const std::optional<std::string> file =
        stream_->folder->SaveModule(ToAbsl(name), ToAbsl(bytes), sha256);
    if (!file) return;
    calls::FrameWriter frame = ModuleFrame(name, "bytecode");
    frame.AddText("  path", *file);
    frame.AddText("  sha256", sha256);
    stream_->Append(frame);
  });
}

void CallContext::LoadBuiltinModule(std::string_view name) {
  if (stream_ == nullptr) return;
  stream_->folder->Shield([&] {
    if (!stream_->AcceptsModule(name)) return;
    stream_->Append(ModuleFrame(name, "builtin"));
  });
}

PendingCall CallContext::Begin(std::string_view function) {
  PendingCall call;
  RecorderFolder& folder = *stream_->folder;
  if (folder.stopped()) return call;
  const uint64_t index =
      stream_->call_count.fetch_add(1, std::memory_order_relaxed);
  if (index % folder.sample_every() != 0) return call;
  folder.Shield([&] {
    call.state_.reset(new PendingCall::State{.stream = stream_,
                                             .function = std::string(function),
                                             .status = CheckName(function)});
    call.state_->frame.AddText("function", ToAbsl(function));
    call.state_->start = CallClock::now();
  });
  return call;
}

CallRecorder::CallRecorder(CallRecorderOptions options) {
  if (options.folder.empty()) {
    const char* folder = std::getenv("FLEETPROF_SAVE_CALLS");
    if (folder == nullptr || *folder == '\0') return;
    options.folder = folder;
  }
  folder_ = std::make_shared<RecorderFolder>(std::move(options));
}

CallContext CallRecorder::NewContext() {
  CallContext context;
  if (folder_ == nullptr) return context;
  folder_->Shield([&] {
    calls::FrameWriter frame("context_load", /*first=*/true);
    frame.AddText("recorder", "fleetprof");
    if (folder_->sample_every() > 1) {
      frame.AddNumber("sample_every", folder_->sample_every());
    }
    if (auto file = folder_->CreateStream(frame.text())) {
      context.stream_ =
          std::make_shared<CallContext::Stream>(folder_, *std::move(file));
    }
  });
  return context;
}

CallRecorderStats CallRecorder::stats() const {
  return folder_ == nullptr ? CallRecorderStats() : folder_->stats();
}

}  // namespace fleetprof
