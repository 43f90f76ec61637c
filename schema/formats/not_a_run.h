#ifndef FLEETPROF_SCHEMA_FORMATS_NOT_A_RUN_H_
#define FLEETPROF_SCHEMA_FORMATS_NOT_A_RUN_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

// INVALID_ARGUMENT, saying what it is and what to do, if `head` starts a file
// that people mistake for a run. OK for anything else.
absl::Status RefuseKnownMistakes(absl::string_view head);

// The same for a file that no format recognises.
absl::Status RefuseUnrecognised(absl::string_view head);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_FORMATS_NOT_A_RUN_H_
