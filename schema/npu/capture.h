#ifndef FLEETPROF_SCHEMA_NPU_CAPTURE_H_
#define FLEETPROF_SCHEMA_NPU_CAPTURE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"
#include "schema/event_recorder/assembler.h"

// Files of Event Recorder events.
namespace fleetprof::npu {

enum class CaptureKind : uint8_t {
  kUnknown,
  kRecords,         // The ring's records, as `--output-format binary` writes.
  kSemihostingLog,  // EventRecorder.log.
  kJsonLines,       // Samples, as `--output-format json` writes.
};

// Tells the kind by a file's first bytes.
CaptureKind KindOfCapture(absl::string_view head);

// What a replay hands on. Either may be empty.
struct CaptureVisitor {
  std::function<void(const event_recorder::Event&)> on_event;
  // The same in the form of records, many at a time.
  std::function<void(absl::string_view)> on_records;
  // Called between pieces of the file. A failure ends the replay.
  std::function<absl::Status()> on_progress;
};

struct Replay {
  CaptureKind kind = CaptureKind::kUnknown;
  event_recorder::RecordCounts counts;  // Of a file of records.
  uint64_t trailing_bytes = 0;          // After the last whole item.
  // Why it stopped before the end. All that came before was handed on.
  absl::Status fault;
};

// Reads a file of any kind in constant memory.
Replay ReplayCapture(ByteStream& stream, const CaptureVisitor& visitor);

// What could not be used, in words for a warning.
std::vector<std::string> DescribeDamage(
    const event_recorder::RecordCounts& counts, uint64_t trailing_bytes);

}  // namespace fleetprof::npu

#endif  // FLEETPROF_SCHEMA_NPU_CAPTURE_H_
