#ifndef FLEETPROF_STORAGE_COLUMNS_H_
#define FLEETPROF_STORAGE_COLUMNS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/trace.h"

// A run's times as packed columns. docs/reference/storage.md describes the
// bytes. All arithmetic wraps, so that any 64-bit values come back exactly.
// Damaged columns give DATA_LOSS.
namespace fleetprof {

// Appends two bits of length for each value, and then the values.
void PackNumbers(absl::Span<const uint64_t> values, std::string* out);
// Reads `count` values and takes their bytes off the front of `data`.
absl::Status UnpackNumbers(absl::string_view* data, size_t count,
                           std::vector<uint64_t>* values);

// Each duration is kept less those of the children that come before it.
std::string PackDurations(const Layout& layout,
                          std::vector<uint64_t> durations);
absl::Status UnpackDurations(const Layout& layout, absl::string_view data,
                             std::vector<uint64_t>* durations);

struct Positions {
  std::vector<uint64_t> starts;
  std::vector<uint64_t> ends;
};

// Each start is kept as its distance from a neighbour, and an end only if it
// is not the start plus the duration.
std::string PackPositions(const Layout& layout,
                          absl::Span<const uint64_t> durations,
                          const Positions& positions);
absl::Status UnpackPositions(const Layout& layout,
                             absl::Span<const uint64_t> durations,
                             absl::string_view data, Positions* positions);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_COLUMNS_H_
