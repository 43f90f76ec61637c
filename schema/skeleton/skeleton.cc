#include "schema/skeleton/skeleton.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "base/status.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace fleetprof {
namespace {

using google::protobuf::internal::WireFormatLite;

static_assert(std::endian::native == std::endian::little);

constexpr size_t kStampBytes = sizeof(uint64_t);
constexpr size_t kOffsetBytes = sizeof(uint32_t);
constexpr size_t kUsualVarint = 3;
constexpr size_t kLongestVarint = 10;

template <typename Number>
Number Load(const char* at) {
  Number number = 0;
  std::memcpy(&number, at, sizeof(number));
  return number;
}

uint64_t Distance(uint64_t from, uint64_t to) {
  return WireFormatLite::ZigZagEncode64(static_cast<int64_t>(to - from));
}

}  // namespace

// Spans come as start, end, start, end. A span starts close to the end of the
// one before or, if it encloses that one, starts and ends close to it; so one
// of the two stamps before is nearly always near.
std::optional<SplitDump> TakeOutStamps(std::string dump,
                                       absl::Span<const TimeOffsets> offsets) {
  std::vector<uint32_t> table;
  table.reserve(2 * offsets.size() + 1);
  for (const TimeOffsets& span : offsets) {
    if (span.start != 0) table.push_back(span.start);
    if (span.end != 0) table.push_back(span.end);
  }
  const size_t size = dump.size() + (table.size() + 1) * kOffsetBytes;
  if (table.empty() || size > kMaxSkeletonBytes) return std::nullopt;

  std::string stamps;
  stamps.reserve(table.size() * kUsualVarint);
  std::array<uint8_t, kLongestVarint> varint = {};
  std::array<uint64_t, 2> before = {};
  for (const uint32_t offset : table) {
    if (offset + kStampBytes > dump.size()) return std::nullopt;
    const auto stamp = Load<uint64_t>(dump.data() + offset);
    const uint64_t from_last = Distance(before[0], stamp);
    const uint64_t nearest = std::min(from_last, Distance(before[1], stamp));
    if (nearest >> 63 != 0) return std::nullopt;
    const uint8_t* const end =
        google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
            nearest << 1 | (nearest == from_last ? 0 : 1), varint.data());
    stamps.append(reinterpret_cast<const char*>(varint.data()),
                  end - varint.data());
    before = {stamp, before[0]};
  }
  // Only now, since stamps may overlap.
  for (const uint32_t offset : table) {
    std::memset(dump.data() + offset, 0, kStampBytes);
  }
  table.push_back(static_cast<uint32_t>(table.size()));
  dump.append(reinterpret_cast<const char*>(table.data()),
              table.size() * kOffsetBytes);
  return SplitDump{std::move(dump), std::move(stamps)};
}

absl::StatusOr<std::string> PutInStamps(absl::string_view skeleton,
                                        absl::string_view stamps) {
  const auto damaged = [] { return Invalid("the skeleton is damaged"); };
  if (skeleton.size() < kOffsetBytes) return damaged();
  skeleton.remove_suffix(kOffsetBytes);
  const size_t count = Load<uint32_t>(skeleton.data() + skeleton.size());
  if (count > skeleton.size() / kOffsetBytes) return damaged();
  if (stamps.size() > count * kLongestVarint) {
    return Invalid("there are more stamps than the skeleton has room for");
  }

  std::string dump(skeleton.data(), skeleton.size() - count * kOffsetBytes);
  const char* const table = skeleton.data() + dump.size();
  google::protobuf::io::CodedInputStream input(
      reinterpret_cast<const uint8_t*>(stamps.data()),
      static_cast<int>(stamps.size()));
  std::array<uint64_t, 2> before = {};
  for (size_t i = 0; i < count; ++i) {
    const size_t offset = Load<uint32_t>(table + i * kOffsetBytes);
    if (offset + kStampBytes > dump.size()) return damaged();
    uint64_t code = 0;
    if (!input.ReadVarint64(&code)) {
      return Invalid("there are fewer stamps than the skeleton needs");
    }
    const uint64_t stamp =
        before[code & 1] +
        static_cast<uint64_t>(WireFormatLite::ZigZagDecode64(code >> 1));
    std::memcpy(dump.data() + offset, &stamp, kStampBytes);
    before = {stamp, before[0]};
  }
  if (!input.ExpectAtEnd()) {
    return Invalid("there are more stamps than the skeleton has room for");
  }
  return dump;
}

}  // namespace fleetprof
