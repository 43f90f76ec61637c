#ifndef FLEETPROF_BASE_PIECES_H_
#define FLEETPROF_BASE_PIECES_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/bytes.h"

// Ways through a mapped file that never have more than a piece of it in memory.
namespace fleetprof {

// Shows `part`, which lies in `whole`, until `visit` fails.
absl::Status ForEachPiece(
    const Bytes& whole, absl::string_view part,
    absl::FunctionRef<absl::Status(absl::string_view)> visit);

// As Sha256Hex.
std::string HashPart(const Bytes& whole, absl::string_view part);
inline std::string HashOf(const Bytes& whole) {
  return HashPart(whole, whole.view());
}

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_PIECES_H_
