#ifndef FLEETPROF_SCHEMA_NPU_SAMPLE_H_
#define FLEETPROF_SCHEMA_NPU_SAMPLE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/event_recorder/record.h"

namespace fleetprof::npu {

struct PmuReading {
  uint32_t event = 0;  // In the driver's numbering; 0 if the counter is unused.
  uint32_t count = 0;  // Since the job began. It wraps.

  bool operator==(const PmuReading&) const = default;
};

// One look that the firmware took at an Ethos-U.
struct Sample {
  bool running() const { return (status & 1) != 0; }
  // Whether the NPU has reached the end of its command stream.
  bool finished() const { return !running() && (status & 0x20) != 0; }
  // A bus, parse, weight, ECC or branch fault.
  bool faulted() const { return (status & 0x394) != 0; }

  bool operator==(const Sample&) const = default;

  uint64_t timestamp = 0;  // Of the CPU's timer, which may stand still.
  uint64_t cycles = 0;     // NPU cycles since the job began.
  uint32_t qread = 0;      // The byte offset of the executing command.
  uint32_t status = 0;
  bool from_interrupt = false;
  absl::InlinedVector<PmuReading, 8> readings;
};

// The sample that `event` is, if it is one.
std::optional<Sample> ToSample(const event_recorder::Event& event);

// The event for `sample`. Its data lives in `storage`.
event_recorder::Event ToEvent(const Sample& sample, std::string* storage);

// Appends the line that Arm's ethosu_monitor.py prints for `sample`.
void AppendJsonLine(const Sample& sample, std::string* out);

// Reads such a line back.
absl::StatusOr<Sample> ParseJsonLine(absl::string_view line);

}  // namespace fleetprof::npu

#endif  // FLEETPROF_SCHEMA_NPU_SAMPLE_H_
