#ifndef FLEETPROF_AGENT_MONITOR_RING_READER_H_
#define FLEETPROF_AGENT_MONITOR_RING_READER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/monitor/target_memory.h"
#include "schema/event_recorder/record.h"

namespace fleetprof::monitor {

// The firmware's EventRecorderInfo: a constant that says where the ring is.
struct RecorderInfo {
  bool operator==(const RecorderInfo&) const = default;

  uint8_t protocol_type;
  uint8_t reserved;
  uint16_t protocol_version;
  uint32_t record_count;
  uint32_t ring_address;
  uint32_t filter_address;
  uint32_t status_address;
  std::array<uint8_t, 4> clock;
};
static_assert(sizeof(RecorderInfo) == 24);

// Its EventStatus. It is garbage until `signature` and `info_crc` are right.
struct RecorderStatus {
  bool operator==(const RecorderStatus&) const = default;

  uint8_t recording;
  uint8_t context;
  uint16_t info_crc;
  uint32_t record_index;  // The next to be taken. It runs ahead of the data.
  uint32_t records_written;
  uint32_t records_dumped;
  uint32_t clock_wraps;
  uint32_t clock_hz;
  uint32_t last_timestamp;
  uint32_t init_count;
  uint32_t signature;
};
static_assert(sizeof(RecorderStatus) == 36);

inline constexpr uint32_t kRecorderSignature = 0xE1A5276B;
uint16_t CrcOf(const RecorderInfo& info);

struct RecorderLocation {
  uint32_t info_address = 0;
  // What an ELF file has at that address, and the file's name.
  std::optional<RecorderInfo> expected;
  std::string elf_path;
};

// A record and its index. While the ring holds it there, the firmware has not
// started afresh.
struct RingSlot {
  bool operator==(const RingSlot&) const = default;

  uint32_t index;
  event_recorder::Record record;
};

// What one look at the ring found.
struct Poll {
  std::vector<event_recorder::Record> records;  // Whole, and each seen once.
  uint64_t lost = 0;       // Overwritten before they could be read.
  bool gap = false;        // `records` do not follow on from the last poll's.
  bool restarted = false;  // The recorder was initialised since the last poll.
  size_t repeated = 0;     // How many of `records` an earlier reader had.
};

// Follows an Event Recorder's ring while the firmware writes it. It keeps its
// place across failures, so `memory` may be a new connection each time.
class RingReader {
 public:
  // With `only_new`, what the ring holds at the first poll is passed over.
  // `last_read` is that of an earlier reader.
  explicit RingReader(RecorderLocation location, bool only_new = false,
                      std::optional<RingSlot> last_read = std::nullopt)
      : location_(std::move(location)),
        only_new_(only_new),
        place_{.last_read = last_read} {}

  // Fails with the codes of TargetMemory.
  absl::StatusOr<Poll> Read(TargetMemory& memory);

  // These are valid after a poll has succeeded.
  uint32_t record_count() const { return info_.record_count; }
  // Indices that were taken but whose records are not whole yet.
  const std::vector<uint32_t>& pending() const { return place_.pending; }
  const std::optional<RingSlot>& last_read() const { return place_.last_read; }

 private:
  using Slot = RingSlot;

  // How far the reading has come. Indices count modulo 2^32.
  struct Place {
    uint32_t cursor = 0;
    std::vector<uint32_t> pending;
    // The record before `cursor`. If it changes in place, the target restarted.
    std::optional<event_recorder::Record> anchor;
    std::optional<RingSlot> last_read;
  };

  absl::StatusOr<Poll> ReadChecked(TargetMemory& memory);
  absl::Status ReadInfo(TargetMemory& memory);
  absl::StatusOr<RecorderStatus> ReadStatus(TargetMemory& memory) const;
  absl::Status ReadSlots(TargetMemory& memory, uint32_t begin, uint32_t end,
                         std::vector<Slot>* slots) const;
  // Reads up to `status` and moves `place`. False if the target has restarted
  // unseen, so that `place` means nothing.
  absl::StatusOr<bool> Advance(TargetMemory& memory,
                               const RecorderStatus& status, Place* place,
                               Poll* poll) const;

  const RecorderLocation location_;
  const bool only_new_;
  RecorderInfo info_ = {};
  bool info_checked_ = false;
  std::optional<RecorderStatus> last_status_;
  Place place_;
};

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_RING_READER_H_
