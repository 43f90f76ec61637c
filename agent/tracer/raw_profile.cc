#include <cstddef>
#include <cstdint>
#include <cstring>

#include "fleetprof/tracer.h"
#include "fleetprof/tracer_raw_profile.h"

namespace fleetprof::tracer {
namespace {

// The buffer is a memory image: blocks back to back, each a header and three
// arrays.
constexpr size_t kRawNameBytes = 32;
constexpr size_t kMaxNesting = 32;

struct RawArray {
  uint32_t capacity;
  uint32_t count;
};

struct RawHeader {
  char name[kRawNameBytes];
  uint32_t version;
  RawArray events;
  RawArray allocators;
  RawArray allocations;
  uint32_t padding;
};

struct RawEvent {
  char name[kRawNameBytes];
  int32_t chain;
  int32_t instruction;
  uint64_t start;
  uint64_t end;
};

struct RawAllocator {
  char name[kRawNameBytes];
  uint64_t id;
};

struct RawAllocation {
  uint32_t allocator_id;
  uint32_t size;
};

static_assert(sizeof(RawHeader) == 64 && sizeof(RawEvent) == 56 &&
              sizeof(RawAllocator) == 40 && sizeof(RawAllocation) == 8);

template <typename T>
T Load(const uint8_t* array, size_t index = 0) {
  T value;
  std::memcpy(&value, array + (index * sizeof(T)), sizeof(T));
  return value;
}

// A name that fills its field has no terminator.
class TerminatedName {
 public:
  explicit TerminatedName(const char* name) {
    std::memcpy(text_, name, kRawNameBytes);
  }
  const char* c_str() const { return text_; }

 private:
  char text_[kRawNameBytes + 1] = {};
};

uint64_t BlockBytes(const RawHeader& header) {
  return sizeof(RawHeader) +
         (uint64_t{header.events.capacity} * sizeof(RawEvent)) +
         (uint64_t{header.allocators.capacity} * sizeof(RawAllocator)) +
         (uint64_t{header.allocations.capacity} * sizeof(RawAllocation));
}

RawProfileStatus CheckBlocks(const uint8_t* block, size_t left) {
  while (left >= sizeof(RawHeader)) {
    const auto header = Load<RawHeader>(block);
    if (header.version != 1) return RawProfileStatus::kUnknownVersion;
    if (header.events.count > header.events.capacity ||
        header.allocators.count > header.allocators.capacity ||
        header.allocations.count > header.allocations.capacity) {
      return RawProfileStatus::kBadCount;
    }
    const uint64_t bytes = BlockBytes(header);
    if (bytes == left) return RawProfileStatus::kOk;
    if (bytes > left) break;
    block += bytes;
    left -= static_cast<size_t>(bytes);
  }
  return RawProfileStatus::kTruncated;
}

// Whether `later`, which began after `earlier` did, lies inside it.
bool Encloses(const RawEvent& earlier, const RawEvent& later) {
  const uint64_t mask =
      earlier.end < earlier.start ? UINT32_MAX : UINT64_MAX;  // A 32-bit wrap.
  const uint64_t duration = (earlier.end - earlier.start) & mask;
  if (((later.end - earlier.start) & mask) > duration) return false;
  // On a coarse clock, times alone cannot tell a last child from the next
  // instruction.
  return later.start != earlier.end || earlier.chain < 0 ||
         (later.chain == earlier.chain &&
          later.instruction == earlier.instruction);
}

// The buffer lists spans as they begin, and an ETDump as they end.
void AddSpans(const uint8_t* events, uint32_t count, Tracer& tracer) {
  uint32_t open[kMaxNesting];
  size_t depth = 0;
  const auto innermost = [&] {
    return Load<RawEvent>(events, open[depth - 1]);
  };
  const auto close = [&] {
    const RawEvent event = innermost();
    --depth;
    tracer.AddSpan(TerminatedName(event.name).c_str(),
                   {event.chain, event.instruction}, event.start, event.end);
  };
  for (uint32_t i = 0; i < count; ++i) {
    const auto event = Load<RawEvent>(events, i);
    if (event.end == 0) {
      tracer.CountDropped();
      continue;
    }
    while (depth > 0 && (depth == kMaxNesting || !Encloses(innermost(), event)))
      close();
    open[depth++] = i;
  }
  while (depth > 0) close();
}

void AddRawBlock(const uint8_t* block, const RawHeader& header,
                 Tracer& tracer) {
  const uint8_t* events = block + sizeof(RawHeader);
  const uint8_t* allocators =
      events + (header.events.capacity * sizeof(RawEvent));
  const uint8_t* allocations =
      allocators + (header.allocators.capacity * sizeof(RawAllocator));
  tracer.BeginBlock(TerminatedName(header.name).c_str());
  for (uint32_t i = 0; i < header.allocators.count; ++i) {
    tracer.AddAllocator(
        TerminatedName(Load<RawAllocator>(allocators, i).name).c_str());
  }
  AddSpans(events, header.events.count, tracer);
  for (uint32_t i = 0; i < header.allocations.count; ++i) {
    const auto allocation = Load<RawAllocation>(allocations, i);
    tracer.AddAllocation(allocation.allocator_id + 1,
                         allocation.size);  // ETDump counts from 1.
  }
}

}  // namespace

RawProfileStatus AddRawProfile(ByteView buffer, Tracer& tracer) {
  const auto* block = static_cast<const uint8_t*>(buffer.data);
  const RawProfileStatus status = CheckBlocks(block, buffer.size);
  if (status != RawProfileStatus::kOk) return status;
  for (const uint8_t* end = block + buffer.size; block != end;) {
    const auto header = Load<RawHeader>(block);
    AddRawBlock(block, header, tracer);
    block += BlockBytes(header);
  }
  return status;
}

}  // namespace fleetprof::tracer
