#include "schema/chrome/reader.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/chrome/event_parser.h"
#include "schema/chrome/fvp_trace.h"
#include "schema/chrome/recording.h"
#include "schema/chrome/runtime_trace.h"

namespace fleetprof {
namespace {

bool IsChromeTrace(absl::string_view head) {
  return chrome::FindTraceStart(head).has_value();
}

absl::Status RefuseEmpty(const chrome::Recording& recording) {
  if (recording.warnings.empty()) {
    return Invalid("the trace has ", Counted(recording.events, "event"),
                   " and none with a duration or a value; check that the "
                   "profiler was on while the model ran");
  }
  return Invalid("the trace has no usable event: ",
                 absl::StrJoin(recording.warnings, "; "));
}

absl::StatusOr<Trace> ReadChromeTrace(ByteStream& data,
                                      const ReadOptions& options) {
  ASSIGN_OR_RETURN(chrome::Recording recording,
                   chrome::ReadRecording(data, options));
  if (recording.slices.empty() && recording.counters.empty() &&
      recording.positions.empty()) {
    return RefuseEmpty(recording);
  }
  if (chrome::IsFvpRecording(recording)) {
    return chrome::BuildFvpTrace(recording, options);
  }
  if (FindAttachment(options.attachments, v1::ARTIFACT_KIND_VELA_DATABASE) !=
      nullptr) {
    recording.warnings.emplace_back(
        "the Vela database is not used, since this is not an FVP's PMU trace");
  }
  return chrome::BuildRuntimeTrace(std::move(recording), options);
}

}  // namespace

const Format kChromeFormat = {.recognises = IsChromeTrace,
                              .read_stream = ReadChromeTrace};

}  // namespace fleetprof
