#include "base/pump.h"

#include <algorithm>

#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {

absl::StatusOr<uint64_t> Pump(
    ByteStream& source, uint64_t max_bytes,
    absl::FunctionRef<absl::Status(absl::string_view)> sink) {
  std::string piece(std::min<uint64_t>(max_bytes, 64 * kKiB), '\0');
  uint64_t total = 0;
  while (total < max_bytes) {
    const size_t wanted = std::min<uint64_t>(piece.size(), max_bytes - total);
    ASSIGN_OR_RETURN(const size_t got, source.Read(piece.data(), wanted));
    if (got == 0) break;
    RETURN_IF_ERROR(sink({piece.data(), got}));
    total += got;
  }
  return total;
}

absl::StatusOr<std::string> ReadUpTo(ByteStream& source, uint64_t max_bytes) {
  std::string bytes;
  const auto append = [&bytes](absl::string_view piece) {
    bytes.append(piece.data(), piece.size());
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Pump(source, max_bytes, append).status());
  return bytes;
}

}  // namespace fleetprof
