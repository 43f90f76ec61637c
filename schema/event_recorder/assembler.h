#ifndef FLEETPROF_SCHEMA_EVENT_RECORDER_ASSEMBLER_H_
#define FLEETPROF_SCHEMA_EVENT_RECORDER_ASSEMBLER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "schema/event_recorder/record.h"

namespace fleetprof::event_recorder {

struct RecordCounts {
  uint64_t records = 0;
  uint64_t rejected = 0;   // Torn, locked or never written.
  uint64_t orphaned = 0;   // Parts of an event that lacks an earlier part.
  uint64_t abandoned = 0;  // Events that were begun and never completed.
};

// Joins records into events. Interrupts put whole events between the parts of
// others, so several may be open at once.
class Assembler {
 public:
  // The event that `record` completes, if any. Its data is valid until the
  // next call.
  std::optional<Event> Add(const Record& record);

  // Forgets the open events: their other parts will never come.
  void AbandonOpenEvents();

  const RecordCounts& counts() const { return counts_; }

 private:
  struct OpenEvent {
    uint64_t key;  // The context and the time stamp.
    uint32_t first_info;
    uint32_t parts;
    std::array<char, kMaxEventBytes> data;
  };

  std::vector<OpenEvent>::iterator Find(uint64_t key);
  void Open(const Record& record);
  std::optional<Event> Continue(const Record& record);

  std::vector<OpenEvent> open_;  // Oldest first.
  std::array<char, kMaxEventBytes> completed_ = {};
  RecordCounts counts_;
};

}  // namespace fleetprof::event_recorder

#endif  // FLEETPROF_SCHEMA_EVENT_RECORDER_ASSEMBLER_H_
