#ifndef FLEETPROF_SERVER_FLEET_SEAL_H_
#define FLEETPROF_SERVER_FLEET_SEAL_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace fleetprof {

// Raise it when a summary's encoding, or what goes into one, changes. A change
// of kMeasureVersion has the same effect: they are made again when asked for.
inline constexpr uint32_t kSummaryVersion = 3;

// Says which runs a summary has: those of one generation, up to `last`.
struct Seal {
  bool operator==(const Seal&) const = default;

  uint64_t generation = 0;
  int64_t last = 0;
};

struct Unsealed {
  Seal seal;
  std::string content;
};

std::string Sealed(const Seal& seal, absl::string_view content);

// Nothing if it is damaged, or if another version sealed it.
std::optional<Unsealed> Unseal(absl::string_view data);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_SEAL_H_
