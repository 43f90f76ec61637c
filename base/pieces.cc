#include "base/pieces.h"

#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {

absl::Status ForEachPiece(
    const Bytes& whole, absl::string_view part,
    absl::FunctionRef<absl::Status(absl::string_view)> visit) {
  constexpr size_t kStep = 8 * kMiB;
  const size_t begin = part.empty() ? 0 : part.data() - whole.view().data();
  for (size_t at = 0; at < part.size(); at += kStep) {
    RETURN_IF_ERROR(visit(part.substr(at, kStep)));
    whole.Release(begin + at, begin + at + kStep);
  }
  return absl::OkStatus();
}

std::string HashPart(const Bytes& whole, absl::string_view part) {
  Sha256 hash;
  ForEachPiece(whole, part, [&hash](absl::string_view piece) {
    hash.Add(piece);
    return absl::OkStatus();
  }).IgnoreError();
  return hash.Finish();
}

}  // namespace fleetprof
