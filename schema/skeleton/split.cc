#include "schema/skeleton/split.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "base/status.h"
#include "google/protobuf/io/coded_stream.h"
#include "schema/skeleton/skeleton.h"

namespace fleetprof {
namespace {

constexpr size_t kLongestVarint = 10;

// Zigzag-encoded, so that a small step back is small too.
uint64_t Distance(uint64_t from, uint64_t to) {
  const uint64_t step = to - from;
  return (step << 1) ^ -(step >> 63);
}

uint64_t Moved(uint64_t from, uint64_t distance) {
  return from + ((distance >> 1) ^ -(distance & 1));
}

// Spans come as start, end, start, end. A span starts close to the end of the
// one before or, if it encloses that one, starts and ends close to it; so one
// of the two stamps before is nearly always near.
std::optional<std::string> PackStamps(const std::vector<uint64_t>& stamps) {
  std::string packed(stamps.size() * kLongestVarint, '\0');
  auto* const begin = reinterpret_cast<uint8_t*>(packed.data());
  uint8_t* end = begin;
  std::array<uint64_t, 2> before = {};
  for (const uint64_t stamp : stamps) {
    const uint64_t from_last = Distance(before[0], stamp);
    const uint64_t nearest = std::min(from_last, Distance(before[1], stamp));
    if (nearest >> 63 != 0) return std::nullopt;
    end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
        nearest << 1 | (nearest == from_last ? 0 : 1), end);
    before = {stamp, before[0]};
  }
  return packed.substr(0, end - begin);
}

absl::StatusOr<std::vector<uint64_t>> UnpackStamps(absl::string_view packed,
                                                   size_t count) {
  const auto too_many = [] {
    return Invalid("there are more stamps than the skeleton has room for");
  };
  if (packed.size() > count * kLongestVarint) return too_many();
  google::protobuf::io::CodedInputStream input(
      reinterpret_cast<const uint8_t*>(packed.data()),
      static_cast<int>(packed.size()));
  std::vector<uint64_t> stamps(count);
  uint64_t last = 0;
  uint64_t second_last = 0;
  for (uint64_t& stamp : stamps) {
    uint64_t code = 0;
    if (!input.ReadVarint64(&code)) {
      return Invalid("there are fewer stamps than the skeleton needs");
    }
    stamp = Moved((code & 1) == 0 ? last : second_last, code >> 1);
    second_last = std::exchange(last, stamp);
  }
  if (!input.ExpectAtEnd()) return too_many();
  return stamps;
}

}  // namespace

std::optional<SplitDump> TakeOutStamps(std::string dump,
                                       absl::Span<const TimeOffsets> spans) {
  StampOffsets offsets = OffsetsOf(spans);
  std::erase(offsets, 0);
  const auto count = static_cast<uint32_t>(offsets.size());
  if (count == 0 || !AreInside(offsets, dump.size()) ||
      dump.size() + ((offsets.size() + 1) * sizeof(count)) >
          kMaxSkeletonBytes) {
    return std::nullopt;
  }
  std::optional<std::string> stamps = PackStamps(ReadStamps(dump, offsets));
  if (!stamps) return std::nullopt;
  std::string skeleton = MakeSkeleton(std::move(dump), offsets);
  skeleton.append(reinterpret_cast<const char*>(&count), sizeof(count));
  return SplitDump{std::move(skeleton), *std::move(stamps)};
}

absl::StatusOr<std::string> PutInStamps(absl::string_view skeleton,
                                        absl::string_view stamps) {
  uint32_t count = 0;
  std::optional<SkeletonParts> parts;
  if (skeleton.size() >= sizeof(count)) {
    skeleton.remove_suffix(sizeof(count));
    std::memcpy(&count, skeleton.data() + skeleton.size(), sizeof(count));
    parts = SkeletonParts::Of(skeleton, count);
  }
  if (!parts || std::ranges::count(parts->offsets, 0U) > 0) {
    return Invalid("the skeleton is damaged");
  }
  ASSIGN_OR_RETURN(const auto unpacked, UnpackStamps(stamps, count));
  return parts->With(unpacked);
}

}  // namespace fleetprof
