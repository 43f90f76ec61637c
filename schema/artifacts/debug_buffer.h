#ifndef FLEETPROF_SCHEMA_ARTIFACTS_DEBUG_BUFFER_H_
#define FLEETPROF_SCHEMA_ARTIFACTS_DEBUG_BUFFER_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/bytes.h"

namespace fleetprof {

// A debug buffer is bare tensor bytes, with no mark. OK only if something shows
// that `content` is one: its `name`, as with debug_output.bin, or that it holds
// the tensors that `dump` logged and nothing else. `dump` may be empty.
absl::Status CheckDebugBuffer(absl::string_view name, absl::string_view content,
                              const Bytes& dump);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ARTIFACTS_DEBUG_BUFFER_H_
