#ifndef FLEETPROF_BASE_PUMP_H_
#define FLEETPROF_BASE_PUMP_H_

#include <cstdint>
#include <limits>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"

namespace fleetprof {

// As `max_bytes`, for a stream that has a limit of its own.
inline constexpr uint64_t kToTheEnd = std::numeric_limits<uint64_t>::max();

// Gives `sink` the rest of `source`, piece by piece, up to `max_bytes`. Says
// how many bytes that was.
absl::StatusOr<uint64_t> Pump(
    ByteStream& source, uint64_t max_bytes,
    absl::FunctionRef<absl::Status(absl::string_view)> sink);

// The same bytes, in memory.
absl::StatusOr<std::string> ReadUpTo(ByteStream& source, uint64_t max_bytes);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_PUMP_H_
