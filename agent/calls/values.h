#ifndef FLEETPROF_AGENT_CALLS_VALUES_H_
#define FLEETPROF_AGENT_CALLS_VALUES_H_

#include <string>

#include "absl/status/statusor.h"
#include "fleetprof/call_value.h"
#include "schema/calls/frame.h"

// Between the values of the public headers and those of a recording.
namespace fleetprof::calls {

// How deep an app's lists may nest.
inline constexpr int kMaxListDepth = 64;

// Checks a tensor and gives its bytes in row-major order: its own or, if its
// strides differ, a copy in `scratch`.
absl::StatusOr<absl::string_view> RowMajorBytes(const CallValue& tensor,
                                                std::string* scratch);

// The type of a bool, an integer or a float, whose value must fit its width.
absl::StatusOr<ScalarType> ScalarTypeOf(const CallValue& scalar);

// The result has a copy of the bytes.
absl::StatusOr<Value> FromCallValue(const CallValue& value, int depth = 0);

// The result shares the bytes. Fails for a slot and an opaque element type.
absl::StatusOr<CallValue> ToCallValue(const Value& value);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_AGENT_CALLS_VALUES_H_
