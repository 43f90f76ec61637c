#ifndef FLEETPROF_SCHEMA_EVENT_RECORDER_RECORD_H_
#define FLEETPROF_SCHEMA_EVENT_RECORDER_RECORD_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "absl/strings/string_view.h"

// The records of Arm's CMSIS Event Recorder, and the events they make up.
namespace fleetprof::event_recorder {

static_assert(std::endian::native == std::endian::little,
              "a target's structures are copied as they are");

// The `T` whose bytes start at `bytes`, which need not be aligned.
template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <typename T>
void Store(const T& value, std::string* out) {
  out->append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline constexpr size_t kMaxEventBytes = 256;
// The id of the event that the recorder writes each time it is initialised.
inline constexpr uint16_t kInitEvent = 0xFF00;

// One slot of the ring, as it lies in the target's memory.
//
// Bit 31 of every word is a toggle that flips with each write of the slot, so
// a reader can tell a torn record. `info` keeps the bits that it displaces.
struct Record {
  static constexpr uint32_t kInterrupt = 1U << 19;
  static constexpr uint32_t kFirst = 1U << 24;
  static constexpr uint32_t kLast = 1U << 25;
  static constexpr uint32_t kLocked = 1U << 26;
  static constexpr uint32_t kValid = 1U << 27;
  static constexpr uint32_t kToggle = 1U << 31;

  // Whether it was written in full and read in one piece.
  bool whole() const {
    const uint32_t disagreement =
        (words[0] ^ info) | (words[1] ^ info) | (words[2] ^ info);
    return (info & (kValid | kLocked)) == kValid &&
           (disagreement & kToggle) == 0;
  }

  // Word `i` with its own bit 31: the time stamp, then two of payload.
  uint32_t value(int i) const {
    return (words[i] & ~kToggle) | ((info << (3 - i)) & kToggle);
  }

  uint16_t id() const { return info & 0xFFFF; }
  // Which lap of the ring wrote it, modulo 16.
  uint32_t sequence() const { return (info >> 20) & 15; }
  bool starts_init_event() const {
    return id() == kInitEvent && (info & kFirst) != 0;
  }

  bool operator==(const Record&) const = default;

  uint32_t words[3];
  uint32_t info;
};
static_assert(sizeof(Record) == 16);

struct Event {
  uint64_t timestamp = 0;  // 32 bits wide, except in a semihosting log.
  uint16_t id = 0;         // The component, then the message number.
  bool from_interrupt = false;
  absl::string_view data;  // At most kMaxEventBytes.
};

// Appends the records that the recorder would write for `event`.
void AppendRecords(const Event& event, std::string* out);

}  // namespace fleetprof::event_recorder

#endif  // FLEETPROF_SCHEMA_EVENT_RECORDER_RECORD_H_
