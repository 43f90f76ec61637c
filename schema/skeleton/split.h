#ifndef FLEETPROF_SCHEMA_SKELETON_SPLIT_H_
#define FLEETPROF_SCHEMA_SKELETON_SPLIT_H_

#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/limits.h"
#include "schema/trace.h"

// The form in which a dump travels to a server that has seen its like before.
// SplitPayload in ingest.proto describes the bytes.
namespace fleetprof {

inline constexpr size_t kMaxSkeletonBytes = 8 * kMiB;

struct SplitDump {
  std::string skeleton;  // Not compressed.
  std::string stamps;
};

// Nothing if the dump has no stamps, if they are outside it or absurdly far
// apart, or if the skeleton would be too large. `dump` becomes the skeleton,
// with no copy if it has the capacity.
std::optional<SplitDump> TakeOutStamps(std::string dump,
                                       absl::Span<const TimeOffsets> spans);

// Exactly the dump that was split. INVALID_ARGUMENT if the parts do not fit.
absl::StatusOr<std::string> PutInStamps(absl::string_view skeleton,
                                        absl::string_view stamps);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_SKELETON_SPLIT_H_
