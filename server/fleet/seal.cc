#include "server/fleet/seal.h"

#include <cstring>
#include <utility>

#include "analysis/layout_index.h"
#include "analysis/measure/measure.h"
#include "base/compression.h"
#include "base/limits.h"

namespace fleetprof {
namespace {

// Below this, compressing costs a query more than reading the bytes does.
constexpr size_t kLeastCompressedBytes = 4 * kKiB;

struct Header {
  uint64_t checksum = 0;  // Of all that follows it.
  uint16_t summary_version = kSummaryVersion;
  uint16_t compressed = 0;
  uint32_t measure_version = kMeasureVersion;
  Seal seal;
};
static_assert(sizeof(Header) == 32);

uint64_t ChecksumOf(absl::string_view data) {
  return StableHash(data.substr(sizeof(Header::checksum)));
}

}  // namespace

std::string Sealed(const Seal& seal, absl::string_view content) {
  Header header = {.compressed = content.size() >= kLeastCompressedBytes,
                   .seal = seal};
  std::string data(reinterpret_cast<const char*>(&header), sizeof(header));
  data += header.compressed != 0 ? ZstdCompress(content) : std::string(content);
  header.checksum = ChecksumOf(data);
  std::memcpy(data.data(), &header, sizeof(header));
  return data;
}

std::optional<Unsealed> Unseal(absl::string_view data) {
  Header header;
  if (data.size() < sizeof(header)) return std::nullopt;
  std::memcpy(&header, data.data(), sizeof(header));
  if (header.checksum != ChecksumOf(data) ||
      header.summary_version != kSummaryVersion ||
      header.measure_version != kMeasureVersion) {
    return std::nullopt;
  }
  data.remove_prefix(sizeof(header));
  if (header.compressed == 0) return Unsealed{header.seal, std::string(data)};
  absl::StatusOr<std::string> content = ZstdDecompress(data, kGiB);
  if (!content.ok()) return std::nullopt;
  return Unsealed{header.seal, *std::move(content)};
}

}  // namespace fleetprof
