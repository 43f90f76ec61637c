#include "schema/event_recorder/semihosting.h"

#include <cstdint>

#include "base/status.h"

namespace fleetprof::event_recorder {
namespace {

// The type, the length of what follows these two, the time stamp, the id, and
// the interrupt flag with the length of the data.
constexpr size_t kLoggedHeaderBytes = 16;
constexpr size_t kUncountedBytes = 4;
constexpr uint16_t kLoggedInInterrupt = 0x8000;

constexpr uint16_t kDataType = 1;
constexpr uint16_t kTwoValuesType = 2;
constexpr uint16_t kFourValuesType = 3;

}  // namespace

absl::StatusOr<size_t> ParseLoggedEvent(absl::string_view bytes, Event* event) {
  if (bytes.size() < kLoggedHeaderBytes) return 0;
  const auto type = Load<uint16_t>(bytes.data());
  const auto length = Load<uint16_t>(&bytes[2]);
  const auto flags = Load<uint16_t>(&bytes[14]);
  if (type < kDataType || type > kFourValuesType) {
    return Invalid("an event has the unknown type ", type);
  }
  size_t data_bytes = flags & ~kLoggedInInterrupt;
  if (type == kTwoValuesType) data_bytes = 8;
  if (type == kFourValuesType) data_bytes = 16;
  const size_t size = kLoggedHeaderBytes + data_bytes;
  if (data_bytes > kMaxEventBytes || kUncountedBytes + length != size) {
    return Invalid("an event of type ", type, " has the wrong length ", length);
  }
  if (bytes.size() < size) return 0;
  *event = {.timestamp = Load<uint64_t>(&bytes[4]),
            .id = Load<uint16_t>(&bytes[12]),
            .from_interrupt = (flags & kLoggedInInterrupt) != 0,
            .data = bytes.substr(kLoggedHeaderBytes, data_bytes)};
  return size;
}

}  // namespace fleetprof::event_recorder
