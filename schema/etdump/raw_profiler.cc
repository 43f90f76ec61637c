// The older profiler's buffer is a memory image: whole blocks back to back,
// each a header and three arrays at their full capacity.

#include <array>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/status.h"
#include "schema/etdump/assembler.h"
#include "schema/etdump/reader.h"

namespace fleetprof {
namespace {

using ImageName = std::array<char, 32>;

struct ImageArray {
  uint32_t capacity;
  uint32_t count;
};

struct ImageHeader {
  ImageName name;
  uint32_t version;
  ImageArray events;
  ImageArray allocators;
  ImageArray allocations;
  uint32_t padding;
};

struct ImageEvent {
  ImageName name;
  int32_t chain;
  int32_t instruction;
  uint64_t start;
  uint64_t end;
};

struct ImageAllocator {
  ImageName name;
  uint64_t id;
};

struct ImageAllocation {
  uint32_t allocator;
  uint32_t size;
};

static_assert(sizeof(ImageHeader) == 64 && sizeof(ImageEvent) == 56 &&
              sizeof(ImageAllocator) == 40 && sizeof(ImageAllocation) == 8);

template <typename T>
T ItemAt(absl::string_view array, size_t index) {
  T item;
  std::memcpy(&item, array.data() + index * sizeof(T), sizeof(T));
  return item;
}

// The name that item `index` starts with. A full one has no terminator.
template <typename T>
absl::string_view NameAt(absl::string_view array, size_t index) {
  const auto field = array.substr(index * sizeof(T), sizeof(ImageName));
  return field.substr(0, field.find('\0'));
}

std::optional<ImageHeader> HeaderOf(absl::string_view data) {
  if (data.size() < sizeof(ImageHeader)) return std::nullopt;
  const auto header = ItemAt<ImageHeader>(data, 0);
  for (const ImageArray& array :
       {header.events, header.allocators, header.allocations}) {
    if (array.count > array.capacity) return std::nullopt;
  }
  if (header.version != 1 || header.events.capacity == 0) return std::nullopt;
  return header;
}

absl::StatusOr<Trace> ReadImage(absl::string_view data,
                                const ReadOptions& options) {
  etdump::Assembler assembler("raw-profiler",
                              etdump::Assembler::Order::kByStart, options);
  while (!data.empty()) {
    const std::optional<ImageHeader> header = HeaderOf(data);
    if (!header) return Invalid("the raw profiler buffer is cut or damaged");
    const size_t allocators_at =
        sizeof(ImageHeader) + header->events.capacity * sizeof(ImageEvent);
    const size_t allocations_at =
        allocators_at + header->allocators.capacity * sizeof(ImageAllocator);
    const size_t size =
        allocations_at + header->allocations.capacity * sizeof(ImageAllocation);
    if (size > data.size()) {
      return Invalid("the raw profiler buffer is cut short; copy it again");
    }

    for (size_t i = 0; i < header->allocators.count; ++i) {
      assembler.AddAllocator(
          NameAt<ImageAllocator>(data.substr(allocators_at), i));
    }
    for (size_t i = 0; i < header->allocations.count; ++i) {
      const auto item = ItemAt<ImageAllocation>(data.substr(allocations_at), i);
      assembler.AddAllocation(item.allocator, item.size);
    }
    const absl::string_view events = data.substr(sizeof(ImageHeader));
    std::vector<etdump::RawSpan> spans;
    for (size_t i = 0; i < header->events.count; ++i) {
      const auto event = ItemAt<ImageEvent>(events, i);
      spans.push_back({.identity = {NameAt<ImageEvent>(events, i), event.chain,
                                    event.instruction},
                       .start = event.start,
                       .end = event.end});
    }
    RETURN_IF_ERROR(assembler.AddBlock(
        {.name = std::string(NameAt<ImageHeader>(data, 0))}, spans));
    data.remove_prefix(size);
  }
  ASSIGN_OR_RETURN(Trace trace, std::move(assembler).Finish());
  // Stale entries past the counts differ from run to run, so no two images
  // would share a skeleton.
  trace.time_offsets.clear();
  return trace;
}

}  // namespace

const Format kRawProfilerFormat = {
    .recognises =
        [](absl::string_view data) { return HeaderOf(data).has_value(); },
    .read = ReadImage};

}  // namespace fleetprof
