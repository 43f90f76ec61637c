#include "schema/skeleton/skeleton.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace fleetprof {

static_assert(std::endian::native == std::endian::little);

StampOffsets OffsetsOf(absl::Span<const TimeOffsets> spans) {
  StampOffsets offsets(2 * spans.size());
  for (size_t i = 0; i < spans.size(); ++i) {
    offsets[2 * i] = spans[i].start;
    offsets[(2 * i) + 1] = spans[i].end;
  }
  return offsets;
}

bool AreInside(const StampOffsets& offsets, size_t dump_bytes) {
  uint32_t last = 0;
  for (const uint32_t offset : offsets) last = std::max(last, offset);
  return offsets.empty() || last + kStampBytes <= dump_bytes;
}

std::vector<uint64_t> ReadStamps(absl::string_view dump,
                                 const StampOffsets& offsets) {
  std::vector<uint64_t> stamps(offsets.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] != 0)
      std::memcpy(&stamps[i], &dump[offsets[i]], kStampBytes);
  }
  return stamps;
}

std::string MakeSkeleton(std::string dump, const StampOffsets& offsets) {
  for (const uint32_t offset : offsets) {
    if (offset != 0) std::memset(&dump[offset], 0, kStampBytes);
  }
  dump.append(reinterpret_cast<const char*>(offsets.data()),
              offsets.size() * sizeof(uint32_t));
  return dump;
}

std::optional<SkeletonParts> SkeletonParts::Of(absl::string_view skeleton,
                                               size_t count) {
  if (count > skeleton.size() / sizeof(uint32_t)) return std::nullopt;
  const size_t size = skeleton.size() - (count * sizeof(uint32_t));
  SkeletonParts parts = {skeleton.substr(0, size), StampOffsets(count)};
  std::ranges::copy(skeleton.substr(size),
                    reinterpret_cast<char*>(parts.offsets.data()));
  if (!AreInside(parts.offsets, size)) return std::nullopt;
  return parts;
}

std::string SkeletonParts::With(absl::Span<const uint64_t> stamps) const {
  std::string dump(zeroed);
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] != 0)
      std::memcpy(&dump[offsets[i]], &stamps[i], kStampBytes);
  }
  return dump;
}

}  // namespace fleetprof
