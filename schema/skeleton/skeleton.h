#ifndef FLEETPROF_SCHEMA_SKELETON_SKELETON_H_
#define FLEETPROF_SCHEMA_SKELETON_SKELETON_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/trace.h"

// A skeleton is a dump with its 64-bit time stamps zeroed, and then the 32-bit
// offset of each. It is the same for every launch of a program, so it travels
// once and is stored once. An offset of 0 stands for no stamp.
namespace fleetprof {

inline constexpr size_t kStampBytes = sizeof(uint64_t);

using StampOffsets = std::vector<uint32_t>;

// Each span's start, and then its end.
StampOffsets OffsetsOf(absl::Span<const TimeOffsets> spans);

// The functions below need this of their offsets.
bool AreInside(const StampOffsets& offsets, size_t dump_bytes);

// One for each offset, and 0 for none.
std::vector<uint64_t> ReadStamps(absl::string_view dump,
                                 const StampOffsets& offsets);

// It makes no copy of `dump` if that has the capacity.
std::string MakeSkeleton(std::string dump, const StampOffsets& offsets);

struct SkeletonParts {
  // Nothing unless `skeleton` ends in `count` offsets that are inside the rest.
  static std::optional<SkeletonParts> Of(absl::string_view skeleton,
                                         size_t count);

  // Exactly the dump whose stamps these are, even if they overlap.
  std::string With(absl::Span<const uint64_t> stamps) const;

  absl::string_view zeroed;
  StampOffsets offsets;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_SKELETON_SKELETON_H_
