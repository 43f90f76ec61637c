#include "schema/calls/format.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "schema/byte_order_mark.h"
#include "schema/calls/reader.h"
#include "schema/trace_builder.h"

namespace fleetprof {
namespace {

// Keeps a run's index small however many calls it has.
constexpr uint32_t kMaxIndexedCalls = 100'000;

// Whether the "type" at `at` is the key of a frame.
bool IsFrameTypeKey(absl::string_view text, size_t at) {
  const absl::string_view before = text.substr(0, at);
  absl::string_view rest = text.substr(at + 4);
  const bool json = absl::ConsumePrefix(&rest, "\"");
  rest = absl::StripLeadingAsciiWhitespace(rest);
  if (!absl::ConsumePrefix(&rest, ":")) return false;
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t'\""), rest.size()));
  const calls::FrameType type =
      calls::FrameTypeNamed(rest.substr(0, rest.find_first_of(" \t\r\n'\",}")));
  if (type == calls::FrameType::kUnknown) return false;
  // Other formats' JSON may well hold "type": "call".
  if (json) return type == calls::FrameType::kContextLoad;
  const size_t last = before.find_last_not_of(' ');
  return last == absl::string_view::npos ||
         absl::StrContains("\r\n{,", before[last]);
}

bool RecognisesCalls(absl::string_view head) {
  if (calls::IsPackedRecording(head)) return true;
  std::string narrowed;
  if (ConsumeUtf16Mark(&head)) {
    // So that the reader can name UTF-16 as the cause.
    narrowed = std::string(head);
    std::erase(narrowed, '\0');
    head = narrowed;
  }
  head = WithoutUtf8Mark(head.substr(0, head.find('\0')));
  for (size_t at = head.find("type"); at != absl::string_view::npos;
       at = head.find("type", at + 1)) {
    if (IsFrameTypeKey(head, at)) return true;
  }
  return false;
}

absl::StatusOr<Trace> ReadCalls(ByteStream& payload, const ReadOptions&) {
  TraceBuilder builder(kCallsFormatName, RawUnit::kNanoseconds);
  calls::RecordingReader reader(payload);
  uint64_t count = 0;
  for (;; ++count) {
    ASSIGN_OR_RETURN(std::optional<calls::Frame> call,
                     reader.NextCall(calls::Data::kCheck));
    if (!call) break;
    if (count >= kMaxIndexedCalls) continue;
    if (call->duration_ns) {
      const uint32_t key = builder.Intern({.name = call->name,
                                           .role = Role::kTotal,
                                           .unit = RawUnit::kNanoseconds});
      builder.AddSpan({.key = key}, 0, *call->duration_ns);
    }
    RETURN_IF_ERROR(builder.EndBlock(
        {.name = std::move(call->name), .failed = !call->error.empty()}));
  }
  builder.trace().warnings = reader.warnings();
  if (count > kMaxIndexedCalls) {
    builder.trace().warnings.push_back(absl::StrCat(
        "statistics cover the first ", FormatCount(kMaxIndexedCalls), " of ",
        Counted(count, "call"), "; 'fleetprof calls' lists them all"));
  }
  return std::move(builder).Finish();
}

}  // namespace

const Format kCallsFormat = {.recognises = RecognisesCalls,
                             .read_stream = ReadCalls};

}  // namespace fleetprof
