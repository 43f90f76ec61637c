#include "schema/formats/decode.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <utility>

#include "base/limits.h"
#include "base/pump.h"
#include "base/status.h"
#include "proto/values.h"
#include "schema/formats/not_a_run.h"
#include "schema/log/parser.h"
#include "schema/name_budget.h"
#include "schema/trace_builder.h"

namespace fleetprof {

#define FLEETPROF_FORMAT(folder, format, description) \
  extern const Format format;
#include "schema/formats/table.inc"
#undef FLEETPROF_FORMAT

namespace {

constexpr std::array kFormats = {
#define FLEETPROF_FORMAT(folder, format, description) &(format),
#include "schema/formats/table.inc"  // NOLINT(readability-duplicate-include)
#undef FLEETPROF_FORMAT
};

absl::StatusOr<std::string> ReadHead(const Bytes& payload) {
  std::string head(kFormatHeadBytes, '\0');
  const absl::StatusOr<size_t> size =
      OpenStream(payload, kMaxStreamedBytes)->Read(head.data(), head.size());
  if (!size.ok()) return Invalid(size.status().message());
  head.resize(*size);
  return head;
}

absl::StatusOr<Trace> FromTimes(const v1::PushRequest& request) {
  TraceBuilder builder("times", RawUnit::kNanoseconds);
  const uint32_t key =
      builder.Intern({.name = "inference", .role = Role::kTotal});
  for (const uint64_t duration : request.inference_times_ns()) {
    builder.AddSpan({.key = key}, 0, duration);
    RETURN_IF_ERROR(
        builder.EndBlock({.name = "Execute", .kind = BlockKind::kInference}));
  }
  return std::move(builder).Finish();
}

// The format that `head` starts a file of, or null if it can only be a log.
const Format* FindFormat(absl::string_view head) {
  // A streamed format is never inflated whole, so it is looked for first.
  for (const bool streamed : {true, false}) {
    for (const Format* format : kFormats) {
      if ((streamed ? format->read_stream != nullptr
                    : format->read != nullptr) &&
          format->recognises(head)) {
        return format;
      }
    }
  }
  return nullptr;
}

absl::StatusOr<Trace> ReadLog(absl::Span<const LogFormat* const> formats,
                              const Bytes& payload,
                              const ReadOptions& options) {
  const auto stream = OpenStream(payload, kMaxStreamedBytes);
  LogParser parser(formats, options);
  const absl::StatusOr<uint64_t> read =
      Pump(*stream, kToTheEnd, [&parser](absl::string_view piece) {
        parser.Feed(piece);
        return parser.status();
      });
  if (!read.ok()) return Invalid(read.status().message());
  return std::move(parser).Finish();
}

// A program may print metric lines among the results of its benchmark tool.
absl::Status AddMetricLines(const Bytes& payload, const ReadOptions& options,
                            Trace* results) {
  absl::StatusOr<Trace> lines =
      ReadLog({kMetricLinesFormat.log}, payload, options);
  if (absl::IsNotFound(lines.status())) return absl::OkStatus();
  absl::Status usable = lines.status();
  const auto is_later = [](const Report& report) { return report.launch > 0; };
  if (usable.ok() && (std::ranges::any_of(results->reports, is_later) ||
                      std::ranges::any_of(lines->reports, is_later))) {
    usable = Invalid(
        "it has FLEETPROF_METRIC lines and the results of several launches, "
        "and nothing shows which line is of which; give each launch a file");
  }
  if (!usable.ok()) {
    if (!options.stored) return usable;
    results->warnings.emplace_back(usable.message());
    return absl::OkStatus();
  }
  std::ranges::move(lines->reports, std::back_inserter(results->reports));
  std::ranges::move(lines->warnings, std::back_inserter(results->warnings));
  return absl::OkStatus();
}

absl::StatusOr<Trace> ReadAnyFormat(const Bytes& payload,
                                    const ReadOptions& options) {
  ASSIGN_OR_RETURN(const std::string head, ReadHead(payload));
  RETURN_IF_ERROR(RefuseKnownMistakes(head));
  const Format* const format = FindFormat(head);
  if (format == nullptr) {
    absl::StatusOr<Trace> trace = ReadLog(LogFormats(), payload, options);
    if (absl::IsNotFound(trace.status())) return RefuseUnrecognised(head);
    return trace;
  }
  if (format->read_stream != nullptr) {
    absl::StatusOr<Trace> trace =
        format->read_stream(*OpenStream(payload, kMaxStreamedBytes), options);
    if (!trace.ok()) return Invalid(trace.status().message());
    if (!trace->reports.empty()) {
      RETURN_IF_ERROR(AddMetricLines(payload, options, &*trace));
    }
    return trace;
  }
  ASSIGN_OR_RETURN(const Bytes content, Unwrap(payload, kMaxRunBytes));
  ASSIGN_OR_RETURN(Trace trace, format->read(content.view(), options));
  if (IsGzip(payload.view())) trace.time_offsets.clear();
  return trace;
}

}  // namespace

std::vector<const LogFormat*> LogFormats() {
  std::vector<const LogFormat*> formats;
  for (const Format* format : kFormats) {
    if (format->log != nullptr) formats.push_back(format->log);
  }
  return formats;
}

bool HoldsLogResults(absl::string_view text) {
  if (IsGzip(text) || FindFormat(text.substr(0, kFormatHeadBytes)) != nullptr) {
    return false;
  }
  const ReadOptions options;
  LogParser parser(LogFormats(), options);
  parser.Feed(text);
  return !absl::IsNotFound(std::move(parser).Finish().status());
}

absl::StatusOr<Trace> DecodePayload(const Bytes& payload,
                                    const ReadOptions& options) {
  ASSIGN_OR_RETURN(Trace trace, ReadAnyFormat(payload, options));
  RETURN_IF_ERROR(NameBudget(options).AddAll(trace));
  return trace;
}

absl::StatusOr<Trace> DecodeRun(const v1::PushRequest& request,
                                const Bytes& payload,
                                const std::vector<Attachment>& attachments,
                                bool stored) {
  if (!request.inference_times_ns().empty()) {
    if (payload.empty()) return FromTimes(request);
    return Invalid(
        "a run has a payload or a list of inference times, not both; traced "
        "and untraced inferences go in separate runs");
  }
  const bool failed =
      request.context().outcome().result() == v1::Outcome::RESULT_FAILED;
  if (payload.empty() && (failed || !request.context().metrics().empty())) {
    return TraceBuilder(failed ? "failure" : "metrics", RawUnit::kNanoseconds)
        .Finish();
  }
  return DecodePayload(payload, {request.context(), attachments,
                                 Label(request.labels(), "method"), stored});
}

}  // namespace fleetprof
