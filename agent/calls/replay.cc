#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "agent/calls/values.h"
#include "fleetprof/call_replay.h"
#include "schema/calls/compare.h"
#include "schema/calls/folder.h"
#include "schema/calls/reader.h"
#include "schema/calls/unpack.h"

namespace fleetprof {
namespace {

using calls::Frame;
using calls::FrameType;
using calls::SlotUse;
using calls::Value;

constexpr size_t kMaxReported = 100;

// The lists in which a hand-written trace keeps values between calls.
class Slots {
 public:
  void Clear(const std::string& list) { lists_.erase(list); }

  absl::Status Store(const SlotUse& use, Value value) {
    if (!use.writes()) return Invalid("\"", use.operation, "\" stores nothing");
    auto& list = lists_[use.list];
    const size_t index = use.index.value_or(list.size());
    if (index >= calls::kMaxSlots) {
      return Invalid("the ", use.list, " list is longer than the limit of ",
                     calls::kMaxSlots);
    }
    if (index >= list.size()) list.resize(index + 1);
    list[index] = std::move(value);
    return absl::OkStatus();
  }

  // Replaces each slot in `values` with what it holds.
  // NOLINTNEXTLINE(misc-no-recursion): the reader bounds the depth.
  absl::Status Resolve(std::vector<Value>* values) {
    for (Value& value : *values) {
      RETURN_IF_ERROR(Resolve(&value.items));
      if (value.kind != Value::Kind::kSlot) continue;
      ASSIGN_OR_RETURN(value, Load(value));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Value> Load(const Value& slot) {
    const SlotUse& use = slot.slot;
    auto& list = lists_[use.list];
    const size_t index = use.index ? *use.index : list.size() - 1;
    std::optional<Value> found;
    if (!use.writes() && index < list.size()) found = list[index];
    if (!found) return Invalid(slot.Describe(), " finds no value");
    if (use.operation == "take") list[index].reset();
    if (use.operation == "pop") list.pop_back();
    return *std::move(found);
  }

  std::map<std::string, std::vector<std::optional<Value>>> lists_;
};

// Lists made of stored lists could double with each frame.
// NOLINTNEXTLINE(misc-no-recursion): `depth` is bounded.
bool FitsInSlot(const Value& value, int depth, size_t* count) {
  if (depth > calls::kMaxListDepth || ++*count > calls::kMaxSlots) return false;
  for (const Value& item : value.items) {
    if (!FitsInSlot(item, depth + 1, count)) return false;
  }
  return true;
}

class Replayer {
 public:
  Replayer(const calls::Recording& recording, CallExecutor& executor,
           const ReplayOptions& options, ReplayReport* report)
      : recording_(recording),
        reader_(recording.payload),
        executor_(executor),
        options_(options),
        report_(report) {}

  absl::Status Run() {
    absl::Status status = RunFrames();
    // The modules' bytes are about to go.
    executor_.ResetContext();
    report_->warnings.insert(report_->warnings.begin(),
                             reader_.warnings().begin(),
                             reader_.warnings().end());
    return status;
  }

 private:
  absl::Status RunFrames() {
    for (const CallValue& input : options_.inputs) {
      ASSIGN_OR_RETURN(Value value, calls::FromCallValue(input));
      RETURN_IF_ERROR(slots_.Store({"input", "push"}, std::move(value)));
    }
    size_t streams = 0;
    while (true) {
      ASSIGN_OR_RETURN(auto frame, reader_.Next(calls::Data::kKeep));
      if (!frame) return absl::OkStatus();
      const bool new_stream =
          std::exchange(streams, reader_.streams().size()) !=
          reader_.streams().size();
      if (new_stream || frame->type == FrameType::kContextLoad) {
        executor_.ResetContext();
      }
      RETURN_IF_ERROR(About(reader_.streams().back(), RunFrame(*frame)));
    }
  }

  absl::Status RunFrame(Frame& frame) {
    switch (frame.type) {
      case FrameType::kContextLoad:
        if (frame.sample_every > 1) {
          Warn(
              "only a sample of the calls was recorded, so a module that keeps "
              "state may give other results");
        }
        return absl::OkStatus();
      case FrameType::kModuleLoad:
        return LoadModule(frame);
      case FrameType::kCall: {
        const absl::Status status = RunCall(frame);
        return About(absl::StrCat("call ", index_++), status);
      }
      case FrameType::kAssign: {
        std::vector<Value> from =
            frame.arguments.value_or(std::vector<Value>());
        RETURN_IF_ERROR(slots_.Resolve(&from));
        return StoreResults(frame, from);
      }
      case FrameType::kBlackboardClear:
        slots_.Clear("blackboard");
        return absl::OkStatus();
      case FrameType::kNumpySave:
        Warn("numpy_save was passed over: a replay writes no file");
        return absl::OkStatus();
      case FrameType::kRequirements:
        return absl::OkStatus();
      default:
        return Invalid("a frame of type ", calls::Quoted(frame.type_name),
                       " cannot be replayed");
    }
  }

  absl::Status LoadModule(const Frame& frame) {
    ReplayModule module = {.name = frame.name, .builtin = frame.builtin};
    if (!frame.builtin) {
      const auto entry = reader_.manifest().find(frame.path);
      const Attachment* file =
          entry == reader_.manifest().end()
              ? nullptr
              : calls::FindFile(recording_.files, entry->second);
      if (file == nullptr) {
        return Invalid("the module ", calls::Quoted(frame.path),
                       " is not in the recording");
      }
      module.bytes = {file->content.view().data(), file->content.size()};
    }
    const CallError error = executor_.LoadModule(module);
    if (!error) return absl::OkStatus();
    return Invalid("the module ",
                   calls::Quoted(frame.builtin ? frame.name : frame.path),
                   " did not load: ", *error);
  }

  absl::Status RunCall(Frame& call) {
    std::vector<CallValue> arguments;
    if (call.arguments) {
      RETURN_IF_ERROR(slots_.Resolve(&*call.arguments));
      for (const Value& argument : *call.arguments) {
        ASSIGN_OR_RETURN(arguments.emplace_back(),
                         calls::ToCallValue(argument));
      }
    }
    std::vector<CallValue> returned;
    const CallError error = executor_.Call(call.name, arguments, &returned);
    if (error || !call.results) {
      JudgeOutcome(call, error);
      return absl::OkStatus();
    }
    std::vector<Value> results;
    for (const CallValue& result : returned) {
      ASSIGN_OR_RETURN(results.emplace_back(), calls::FromCallValue(result));
    }
    const calls::Comparison comparison = calls::CompareLists(
        "result", *call.results, results, {options_.rtol, options_.atol});
    if (!comparison.mismatch.empty()) {
      Mismatch(call, comparison.mismatch);
    } else if (comparison.skipped && comparison.checks.empty()) {
      ++report_->unchecked_calls;
    } else {
      ++report_->matched_calls;
    }
    return StoreResults(call, results);
  }

  // For a call that has no results on one side or both.
  void JudgeOutcome(const Frame& call, const CallError& error) {
    if (error && call.results) {
      Mismatch(call, "it failed, and did not when it was recorded: " + *error);
    } else if (call.error.empty()) {
      ++report_->unchecked_calls;
      if (error) Warn(absl::StrCat("call ", index_, " failed: ", *error));
    } else if (error) {
      ++report_->matched_calls;
    } else {
      Mismatch(call,
               "it succeeded, and failed when it was recorded: " + call.error);
    }
  }

  absl::Status StoreResults(const Frame& frame,
                            const std::vector<Value>& values) {
    if (!frame.results) return absl::OkStatus();
    const std::vector<Value>& targets = *frame.results;
    for (size_t i = 0; i < std::min(targets.size(), values.size()); ++i) {
      if (targets[i].kind != Value::Kind::kSlot) continue;
      if (size_t count = 0; !FitsInSlot(values[i], 0, &count)) {
        return Invalid("a list is too long or too deep to store");
      }
      RETURN_IF_ERROR(slots_.Store(targets[i].slot, values[i]));
    }
    return absl::OkStatus();
  }

  void Mismatch(const Frame& call, const std::string& reason) {
    if (report_->mismatched_calls++ < kMaxReported) {
      report_->mismatches.push_back({index_, call.name, reason});
    }
  }

  void Warn(const std::string& warning) {
    std::vector<std::string>& warnings = report_->warnings;
    if (warnings.size() < kMaxReported &&
        std::find(warnings.begin(), warnings.end(), warning) ==
            warnings.end()) {
      warnings.push_back(warning);
    }
  }

  const calls::Recording& recording_;
  calls::RecordingReader reader_;
  CallExecutor& executor_;
  const ReplayOptions& options_;
  ReplayReport* report_;
  Slots slots_;
  uint64_t index_ = 0;
};

}  // namespace

int ReplayReport::ExitStatus() const {
  if (!error.empty()) return 2;
  if (mismatched_calls > 0) return 1;
  return matched_calls > 0 ? 0 : 3;
}

std::string ReplayReport::ToText() const {
  std::string text;
  for (const std::string& warning : warnings) {
    absl::StrAppend(&text, "warning: ", Printable(warning), "\n");
  }
  for (const auto& [call, function, reason] : mismatches) {
    absl::StrAppend(&text, "call ", call, " of ", Printable(function), ": ",
                    Printable(reason), "\n");
  }
  if (!error.empty()) absl::StrAppend(&text, "error: ", Printable(error), "\n");
  absl::StrAppend(
      &text, "Replayed ",
      Counted(matched_calls + mismatched_calls + unchecked_calls, "call"), ": ",
      matched_calls, " matched, ", mismatched_calls, " did not, ",
      unchecked_calls, " had no recorded results.\n");
  return text;
}

ReplayReport Replay(const std::string& path, CallExecutor& executor,
                    const ReplayOptions& options) {
  ReplayReport report;
  const absl::StatusOr<calls::Recording> recording =
      calls::PackRecording(path, /*copy_files=*/false);
  const absl::Status status =
      recording.ok()
          ? About(path, Replayer(*recording, executor, options, &report).Run())
          : recording.status();
  report.error = std::string(status.message());
  return report;
}

}  // namespace fleetprof
