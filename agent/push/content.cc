#include "agent/push/content.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {

Content Content::Of(Bytes bytes) {
  const uint64_t size = bytes.size();
  return {size, [bytes = std::move(bytes)](uint64_t offset, size_t count,
                                           std::string* piece) {
            const absl::string_view part = bytes.view().substr(offset, count);
            piece->assign(part.begin(), part.end());
            bytes.Release(offset, offset + count);
            return absl::OkStatus();
          }};
}

absl::Status Content::ReadPiece(uint64_t* at, std::string* piece) const {
  constexpr uint64_t kPieceBytes = 256 * kKiB;
  const uint64_t count = std::min(size - *at, kPieceBytes);
  return read(std::exchange(*at, *at + count), count, piece);
}

absl::StatusOr<std::string> Content::Hash() const {
  Sha256 hash;
  std::string piece;
  for (uint64_t at = 0; at < size; hash.Add(piece)) {
    RETURN_IF_ERROR(ReadPiece(&at, &piece));
  }
  return hash.Finish();
}

}  // namespace fleetprof
