#include "schema/npu/capture.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/event_recorder/semihosting.h"
#include "schema/npu/sample.h"

namespace fleetprof::npu {
namespace {

using event_recorder::Event;
using event_recorder::Record;

constexpr size_t kPieceBytes = 256 * kKiB;
constexpr size_t kTellingBytes = 64 * kKiB;
constexpr absl::string_view kSampleMark = "\"eventConfig\"";

bool LooksLikeRecords(absl::string_view head) {
  // Text has the toggle clear in every word, and never a zero byte.
  if (!absl::StrContains(head, '\0')) return false;
  size_t written = 0;
  size_t whole = 0;
  for (; head.size() >= sizeof(Record); head.remove_prefix(sizeof(Record))) {
    const auto record = event_recorder::Load<Record>(head.data());
    written += record == Record{} ? 0 : 1;
    whole += record.whole() ? 1 : 0;
  }
  return whole > 0 && 2 * whole >= written;
}

bool LooksLikeLog(absl::string_view head) {
  Event event;
  return event_recorder::ParseLoggedEvent(head, &event).value_or(0) > 0;
}

// Decodes a file piece by piece.
class Replayer {
 public:
  Replayer(const CaptureVisitor& visitor, Replay* replay)
      : visitor_(visitor), replay_(*replay) {}

  // Takes the whole items off the front of `bytes`.
  absl::Status Consume(absl::string_view* bytes, bool at_end) {
    absl::Status status;
    if (replay_.kind == CaptureKind::kRecords) ConsumeRecords(bytes);
    if (replay_.kind == CaptureKind::kSemihostingLog)
      status = ConsumeLog(bytes);
    if (replay_.kind == CaptureKind::kJsonLines) {
      status = ConsumeLines(bytes, at_end);
    }
    if (!encoded_.empty()) visitor_.on_records(encoded_);
    encoded_.clear();
    if (at_end) assembler_.AbandonOpenEvents();
    replay_.counts = assembler_.counts();
    return status;
  }

 private:
  void ConsumeRecords(absl::string_view* bytes) {
    const size_t size = bytes->size() - (bytes->size() % sizeof(Record));
    if (visitor_.on_records) visitor_.on_records(bytes->substr(0, size));
    for (size_t at = 0; at < size; at += sizeof(Record)) {
      const std::optional<Event> event =
          assembler_.Add(event_recorder::Load<Record>(bytes->data() + at));
      if (event && visitor_.on_event) visitor_.on_event(*event);
    }
    bytes->remove_prefix(size);
  }

  absl::Status ConsumeLog(absl::string_view* bytes) {
    for (Event event;;) {
      const absl::StatusOr<size_t> size =
          event_recorder::ParseLoggedEvent(*bytes, &event);
      if (!size.ok()) {
        return Invalid("at byte ", position_, " ", size.status().message(),
                       "; an interrupt that records while another event is "
                       "being written damages a semihosting log");
      }
      if (*size == 0) return absl::OkStatus();
      HandOn(event);
      bytes->remove_prefix(*size);
      position_ += *size;
    }
  }

  // A line with no brace is no sample: a message, or empty.
  absl::Status ConsumeLines(absl::string_view* bytes, bool at_end) {
    while (!bytes->empty()) {
      const size_t end = std::min(bytes->find_first_of("\r\n"), bytes->size());
      const absl::string_view line = bytes->substr(0, end);
      const bool unended = end == bytes->size();
      if (unended && !at_end && line.size() < kPieceBytes) break;
      if (const size_t brace = line.find('{'); brace != line.npos) {
        const absl::StatusOr<Sample> sample = ParseJsonLine(line.substr(brace));
        if (!sample.ok() && unended && at_end) break;
        RETURN_IF_ERROR(
            About(absl::StrCat("line ", position_ + 1), sample.status()));
        HandOn(ToEvent(*sample, &storage_));
      }
      position_ += !unended && (*bytes)[end] == '\n' ? 1 : 0;
      bytes->remove_prefix(unended ? end : end + 1);
    }
    return absl::OkStatus();
  }

  void HandOn(const Event& event) {
    if (visitor_.on_event) visitor_.on_event(event);
    if (visitor_.on_records) event_recorder::AppendRecords(event, &encoded_);
  }

  const CaptureVisitor& visitor_;
  Replay& replay_;
  event_recorder::Assembler assembler_;
  uint64_t position_ = 0;  // Bytes of a log, or lines.
  std::string storage_;
  std::string encoded_;
};

// Appends the stream's next piece. Returns whether there may be more.
absl::StatusOr<bool> ReadPiece(ByteStream& stream, std::string* buffer) {
  const size_t kept = buffer->size();
  buffer->resize(kept + kPieceBytes);
  const absl::StatusOr<size_t> size =
      stream.Read(&(*buffer)[kept], kPieceBytes);
  buffer->resize(kept + size.value_or(0));
  if (!size.ok()) return size.status();
  return *size > 0;
}

}  // namespace

CaptureKind KindOfCapture(absl::string_view head) {
  head = head.substr(0, kTellingBytes);
  if (LooksLikeLog(head)) return CaptureKind::kSemihostingLog;
  if (LooksLikeRecords(head)) return CaptureKind::kRecords;
  if (absl::StrContains(head, kSampleMark) &&
      absl::StrContains(head, "\"cycleCount\"")) {
    return CaptureKind::kJsonLines;
  }
  return CaptureKind::kUnknown;
}

Replay ReplayCapture(ByteStream& stream, const CaptureVisitor& visitor) {
  Replay replay;
  Replayer replayer(visitor, &replay);
  std::string buffer;
  for (bool more = true; more && replay.fault.ok();) {
    const absl::StatusOr<bool> read = ReadPiece(stream, &buffer);
    more = read.value_or(false);
    replay.fault = read.status();
    if (replay.kind == CaptureKind::kUnknown) {
      if (buffer.empty() || (more && buffer.size() < kTellingBytes)) continue;
      replay.kind = KindOfCapture(buffer);
    }
    if (replay.kind == CaptureKind::kUnknown) {
      replay.fault.Update(Invalid(
          "it is not Event Recorder records, a semihosting EventRecorder.log "
          "or a monitor's JSON lines"));
      return replay;
    }
    absl::string_view rest = buffer;
    replay.fault.Update(replayer.Consume(&rest, !more));
    buffer.erase(0, buffer.size() - rest.size());
    if (visitor.on_progress) replay.fault.Update(visitor.on_progress());
  }
  if (replay.fault.ok()) replay.trailing_bytes = buffer.size();
  return replay;
}

std::vector<std::string> DescribeDamage(
    const event_recorder::RecordCounts& counts, uint64_t trailing_bytes) {
  std::vector<std::string> warnings;
  if (counts.rejected > 0) {
    warnings.push_back("skipped " +
                       Counted(counts.rejected, "torn or locked record"));
  }
  if (counts.orphaned > 0) {
    warnings.push_back("skipped " + Counted(counts.orphaned, "record") +
                       " of events that lack an earlier part");
  }
  if (counts.abandoned > 0) {
    warnings.push_back("skipped " +
                       Counted(counts.abandoned, "incomplete event"));
  }
  if (trailing_bytes > 0) {
    warnings.push_back("ignored " + Counted(trailing_bytes, "byte") +
                       " at the end, where the file is cut short");
  }
  return warnings;
}

}  // namespace fleetprof::npu
