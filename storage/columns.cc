#include "storage/columns.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/status.h"

namespace fleetprof {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<uint8_t, 4> kLengths = {1, 2, 3, 8};
constexpr std::array<uint64_t, 4> kMasks = {0xff, 0xffff, 0xffffff, ~0ULL};
constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kBlocksSideBySide = 10;

absl::Status DamagedColumn() {
  return absl::DataLossError("a stored column of times is damaged");
}

size_t SpanCount(const Layout& layout) {
  if (layout.blocks.empty()) return 0;
  const Block& last = layout.blocks.back();
  return last.first_span + layout.shapes[last.shape].size();
}

// Calls `visit(span, child)` for each span in order. `child` is the first of
// its children that come before it, or -1.
template <typename Visit>
void ForEachWithFirstChild(const Layout& layout, Visit visit) {
  std::vector<int64_t> first_child;
  for (const Block& block : layout.blocks) {
    const Shape& shape = layout.shapes[block.shape];
    first_child.assign(shape.size(), -1);
    for (size_t i = 0; i < shape.size(); ++i) {
      const size_t span = block.first_span + i;
      visit(span, first_child[i]);
      const int32_t parent = shape[i].parent;
      if (parent >= 0 && first_child[parent] < 0) {
        first_child[parent] = static_cast<int64_t>(span);
      }
    }
  }
}

}  // namespace

void PackNumbers(absl::Span<const uint64_t> values, std::string* out) {
  const size_t first_tag = out->size();
  size_t at = first_tag + (values.size() + 3) / 4;
  out->resize(at + values.size() * kWord);
  auto* const bytes = reinterpret_cast<uint8_t*>(out->data());
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t value = values[i];
    const unsigned tag = static_cast<unsigned>(value > kMasks[0]) +
                         static_cast<unsigned>(value > kMasks[1]) +
                         static_cast<unsigned>(value > kMasks[2]);
    bytes[first_tag + i / 4] |= tag << (i % 4 * 2);
    std::memcpy(bytes + at, &value, kWord);
    at += kLengths[tag];
  }
  out->resize(at);
}

absl::Status UnpackNumbers(absl::string_view* data, size_t count,
                           std::vector<uint64_t>* values) {
  const size_t size = data->size();
  if (count > size) return DamagedColumn();
  values->resize(count);
  uint64_t* const out = values->data();
  const auto* const bytes = reinterpret_cast<const uint8_t*>(data->data());
  size_t at = (count + 3) / 4;
  size_t i = 0;
  // Four at a time while whole words can be read.
  for (; i + 4 <= count && at + 4 * kWord <= size; i += 4) {
    const unsigned tags = bytes[i / 4];
#pragma GCC unroll 4
    for (unsigned j = 0; j < 4; ++j) {
      const unsigned tag = tags >> (j * 2) & 3;
      uint64_t word = 0;
      std::memcpy(&word, bytes + at, kWord);
      out[i + j] = word & kMasks[tag];
      at += kLengths[tag];
    }
  }
  for (; i < count; ++i) {
    const size_t length = kLengths[bytes[i / 4] >> (i % 4 * 2) & 3];
    if (at + length > size) return DamagedColumn();
    out[i] = 0;
    std::memcpy(&out[i], bytes + at, length);
    at += length;
  }
  data->remove_prefix(at);
  return absl::OkStatus();
}

std::string PackDurations(const Layout& layout,
                          std::vector<uint64_t> durations) {
  for (const Block& block : layout.blocks) {
    const Shape& shape = layout.shapes[block.shape];
    uint64_t* const own = durations.data() + block.first_span;
    for (auto i = static_cast<int32_t>(shape.size()); i-- > 0;) {
      if (shape[i].parent > i) own[shape[i].parent] -= own[i];
    }
  }
  std::string packed;
  PackNumbers(durations, &packed);
  return packed;
}

absl::Status UnpackDurations(const Layout& layout, absl::string_view data,
                             std::vector<uint64_t>* durations) {
  RETURN_IF_ERROR(UnpackNumbers(&data, SpanCount(layout), durations));
  const std::vector<Block>& blocks = layout.blocks;
  // Each sum waits for the one before, so like blocks are done side by side.
  for (size_t first = 0, count = 0; first < blocks.size(); first += count) {
    const Shape& shape = layout.shapes[blocks[first].shape];
    const size_t most = std::min(blocks.size() - first, kBlocksSideBySide);
    count = 1;
    while (count < most && blocks[first + count].shape == blocks[first].shape)
      ++count;
    uint64_t* const own = durations->data() + blocks[first].first_span;
    const auto size = static_cast<int64_t>(shape.size());
    const int64_t end = size * static_cast<int64_t>(count);
    for (int64_t i = 0; i < size; ++i) {
      const int64_t parent = shape[i].parent;
      if (parent <= i) continue;
      for (int64_t at = 0; at < end; at += size)
        own[at + parent] += own[at + i];
    }
  }
  return data.empty() ? absl::OkStatus() : DamagedColumn();
}

std::string PackPositions(const Layout& layout,
                          absl::Span<const uint64_t> durations,
                          const Positions& positions) {
  const std::vector<uint64_t>& starts = positions.starts;
  std::vector<uint64_t> gaps(starts.size());
  std::vector<uint64_t> odd_ends;  // A span and its end, for each.
  uint64_t last_end = 0;
  ForEachWithFirstChild(layout, [&](size_t span, int64_t child) {
    gaps[span] =
        child < 0 ? starts[span] - last_end : starts[child] - starts[span];
    last_end = starts[span] + durations[span];
    if (positions.ends[span] != last_end) {
      odd_ends.insert(odd_ends.end(), {span, positions.ends[span]});
    }
  });
  std::string packed;
  PackNumbers(gaps, &packed);
  PackNumbers({odd_ends.size() / 2}, &packed);
  PackNumbers(odd_ends, &packed);
  return packed;
}

absl::Status UnpackPositions(const Layout& layout,
                             absl::Span<const uint64_t> durations,
                             absl::string_view data, Positions* positions) {
  std::vector<uint64_t>& starts = positions->starts;
  RETURN_IF_ERROR(UnpackNumbers(&data, durations.size(), &starts));
  positions->ends.resize(starts.size());
  uint64_t last_end = 0;
  ForEachWithFirstChild(layout, [&](size_t span, int64_t child) {
    starts[span] =
        child < 0 ? last_end + starts[span] : starts[child] - starts[span];
    last_end = positions->ends[span] = starts[span] + durations[span];
  });
  std::vector<uint64_t> odd_ends;
  RETURN_IF_ERROR(UnpackNumbers(&data, 1, &odd_ends));
  RETURN_IF_ERROR(UnpackNumbers(&data, odd_ends[0] * 2, &odd_ends));
  for (size_t i = 0; i < odd_ends.size(); i += 2) {
    if (odd_ends[i] >= starts.size()) return DamagedColumn();
    positions->ends[odd_ends[i]] = odd_ends[i + 1];
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
