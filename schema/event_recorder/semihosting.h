#ifndef FLEETPROF_SCHEMA_EVENT_RECORDER_SEMIHOSTING_H_
#define FLEETPROF_SCHEMA_EVENT_RECORDER_SEMIHOSTING_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/event_recorder/record.h"

// EventRecorder.log, which the recorder writes through semihosting: whole
// events, one after another.
namespace fleetprof::event_recorder {

// Reads the event at the start of `bytes`, to which its data then points.
// Returns its size, or 0 if `bytes` end before it does.
absl::StatusOr<size_t> ParseLoggedEvent(absl::string_view bytes, Event* event);

}  // namespace fleetprof::event_recorder

#endif  // FLEETPROF_SCHEMA_EVENT_RECORDER_SEMIHOSTING_H_
