#include "fleetprof/tracer.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "etdump_writer.h"
#include "hot_path.h"
#include "record.h"

namespace fleetprof::tracer {
namespace {

using internal::Kind;
using internal::MakeRecord;
using internal::Record;

// FlatBuffers' offsets are 31 bits.
constexpr size_t kMaxMemoryBytes = 0x7fff'fff0;
constexpr size_t kMemoryPerNameSlot = 256;
constexpr uint32_t kMaxNameSlots = 1024;
// Past this, storing a name twice is cheaper than finding it.
constexpr int kMaxNameProbes = 8;

// A span's handle is, from the top: 30 bits of epoch, 2 of kind, 32 of id. No
// epoch is 0.
constexpr int kKindShift = 32;
constexpr int kEpochShift = 34;
constexpr uint32_t kMaxEpoch = (1U << 30) - 1;

Kind KindOf(uint64_t handle) {
  return static_cast<Kind>((handle >> kKindShift) & 3);
}

uint32_t HashContent(const char* text, size_t size) {
  uint32_t hash = 0;
  const auto mix = [&hash](uint32_t word) {
    hash = (hash ^ (hash >> 15) ^ word) * internal::kGoldenRatio;
  };
  for (; size >= 4; text += 4, size -= 4) {
    uint32_t word = 0;
    std::memcpy(&word, text, 4);
    mix(word);
  }
  for (; size > 0; ++text, --size) mix(static_cast<uint8_t>(*text));
  return hash >> 22;
}

}  // namespace

Tracer::Tracer(void* memory, size_t size, Clock clock) : clock_(clock) {
  constexpr size_t kAlignment = 8;
  const size_t skipped = (0 - reinterpret_cast<uintptr_t>(memory)) % kAlignment;
  if (memory != nullptr && size >= skipped + kAlignment) {
    size = (size < kMaxMemoryBytes ? size : kMaxMemoryBytes) - skipped;
    uint8_t* start = static_cast<uint8_t*>(memory) + skipped;
    memory_end_ = start + (size - (size % kAlignment));
    name_slots_ = 1;
    while (name_slots_ < kMaxNameSlots &&
           2 * kMemoryPerNameSlot * name_slots_ <= size) {
      name_slots_ *= 2;
    }
    names_by_address_ = reinterpret_cast<uint32_t*>(start);
    names_by_content_ = names_by_address_ + name_slots_;
    records_ = reinterpret_cast<Record*>(names_by_content_ + name_slots_);
  }
  Reset();
}

void Tracer::Reset() {
  if (name_slots_ > 0)
    std::memset(names_by_address_, 0, 2 * sizeof(uint32_t) * name_slots_);
  const auto capacity =
      static_cast<size_t>(memory_end_ - reinterpret_cast<uint8_t*>(records_));
  free_bytes_ =
      capacity > internal::kDumpCost ? capacity - internal::kDumpCost : 0;
  record_count_ = 0;
  state_ = State::kEmpty;
  dropping_values_ = false;
  block_count_ = 0;
  dropped_events_ = 0;
  debug_size_ = 0;
  NextEpoch();
}

void Tracer::NextEpoch() {
  epoch_ = (epoch_ % kMaxEpoch) + 1;
  open_spans_ = 0;
}

bool Tracer::SetMethod(const char* method) {
  method_[0] = '\0';
  if (method == nullptr) return true;
  const size_t length = std::strlen(method);
  if (length > kMaxMethodLength) return false;
  std::memcpy(method_, method, length + 1);
  return true;
}

// Opens a block for an event that has none. False, with the event counted, if
// memory is full.
bool Tracer::Prepare() {
  BeginBlock("Default");
  if (state_ == State::kRecording) return true;
  ++dropped_events_;
  return false;
}

bool Tracer::InternByContent(const char* text, uint32_t& id) {
  const size_t size = std::strlen(text) + 1;
  uint32_t& head =
      names_by_content_[HashContent(text, size) & (name_slots_ - 1)];
  uint32_t candidate = head;
  for (int probes = 0; candidate != 0 && probes < kMaxNameProbes; ++probes) {
    if (std::strcmp(internal::NameText(records_, candidate), text) == 0) {
      id = candidate;
      return true;
    }
    candidate = records_[candidate - 1].id;
  }
  if (!Reserve(internal::BytesCost(size))) return false;
  id = record_count_ + 1;
  std::memcpy(Append(MakeRecord(Kind::kName, head, size)), text, size);
  head = id;
  return true;
}

void Tracer::BeginBlock(const char* name) {
  if (paused_) return;
  if (state_ == State::kFinalized) Reset();
  if (state_ == State::kFull) return;
  const uint64_t dropped_before = dropped_events_;
  OpenBlock(name == nullptr ? "" : name);
  dropped_events_ = dropped_before;  // A block is not an event.
}

void Tracer::OpenBlock(const char* name) {
  uint32_t name_id = 0;
  uint32_t method_id = 0;
  if (!Reserve(internal::kBlockCost) || !Intern(name, name_id) ||
      !Intern(method_[0] == '\0' ? nullptr : method_, method_id)) {
    return;
  }
  Append(MakeRecord(Kind::kBlock, name_id, method_id,
                    static_cast<uint32_t>(test_case_)));
  state_ = State::kRecording;
  allocator_count_ = 0;
  ++block_count_;
}

// Returns the span's handle, or 0. The span is known by `name` if that is set,
// else by `id`.
inline uint64_t Tracer::OpenSpan(Kind kind, const char* name, uint32_t id) {
  if (!Admit(internal::kSpanCost) || !Intern(name, id)) return 0;
  ++open_spans_;
  return (uint64_t{epoch_} << kEpochShift) |
         (static_cast<uint64_t>(kind) << kKindShift) | id;
}

uint64_t Tracer::OpenDelegateSpan(DelegateOp id) {
  return OpenSpan(id.name != nullptr ? Kind::kDelegateSpanByName
                                     : Kind::kDelegateSpanByIndex,
                  id.name, static_cast<uint32_t>(id.index));
}

uint64_t Tracer::OpenNamedSpan(const char* name) {
  return OpenSpan(Kind::kSpan, name, 0);
}

// The count keeps a span that is ended twice within the memory set aside.
inline bool Tracer::IsOpen(uint64_t handle) const {
  return handle >> kEpochShift == epoch_ && open_spans_ > 0;
}

void Tracer::CloseSpan(uint64_t handle, Location location, uint64_t start_ticks,
                       uint64_t end_ticks) {
  if (!IsOpen(handle)) return;
  --open_spans_;
  new (records_ + record_count_++) Record{KindOf(handle),
                                          internal::kNullValue,
                                          false,
                                          false,
                                          static_cast<uint32_t>(handle),
                                          location,
                                          start_ticks,
                                          end_ticks};
}

void Tracer::CloseSpan(const Span& span, uint64_t end_ticks,
                       ByteView metadata) {
  if (!IsOpen(span.handle)) return;
  if (KindOf(span.handle) == Kind::kSpan || AddMetadata(metadata)) {
    CloseSpan(span.handle, span.location, span.start_ticks, end_ticks);
  } else {
    --open_spans_;
  }
}

bool Tracer::AddMetadata(ByteView metadata) {
  if (metadata.data == nullptr || metadata.size == 0) return true;
  const bool may_fit =
      metadata.size < free_bytes_;  // Also keeps the cost from overflowing.
  if (!Reserve(may_fit ? internal::BytesCost(metadata.size) : SIZE_MAX))
    return false;
  std::memcpy(Append(MakeRecord(Kind::kMetadata, 0, metadata.size)),
              metadata.data, metadata.size);
  return true;
}

void Tracer::EndSpan(const Span& span, ByteView metadata) {
  if (span.handle != 0) CloseSpan(span, clock_(), metadata);
}

void Tracer::AddSpan(const char* name, Location location, uint64_t start_ticks,
                     uint64_t end_ticks) {
  CloseSpan(OpenNamedSpan(name), location, start_ticks, end_ticks);
}

void Tracer::AddDelegateSpan(DelegateOp id, Location location,
                             uint64_t start_ticks, uint64_t end_ticks,
                             ByteView metadata) {
  CloseSpan({OpenDelegateSpan(id), location, start_ticks}, end_ticks, metadata);
}

uint32_t Tracer::AddAllocator(const char* name) {
  uint32_t name_id = 0;
  if (!Admit(internal::kAllocatorCost) ||
      !Intern(name == nullptr ? "" : name, name_id))
    return 0;
  Append(MakeRecord(Kind::kAllocator, name_id));
  return ++allocator_count_;
}

void Tracer::AddAllocation(uint32_t allocator_id, uint64_t size_bytes) {
  if (Admit(internal::kAllocationCost)) {
    Append(MakeRecord(Kind::kAllocation, allocator_id, size_bytes));
  }
}

Dump Tracer::Finalize() {
  NextEpoch();
  state_ = State::kFinalized;
  if (block_count_ == 0 && dropped_events_ == 0) return {};
  const ByteView etdump = internal::WriteEtDump(records_, record_count_,
                                                dropped_events_, memory_end_);
  return {static_cast<const uint8_t*>(etdump.data), etdump.size,
          debug_size_ > 0 ? debug_buffer_ : nullptr, debug_size_,
          dropped_events_};
}

bool Tracer::NextBlock(uint32_t& cursor, BlockInfo& block) const {
  while (cursor < record_count_) {
    const Record& record = records_[cursor];
    cursor += internal::Length(record);
    if (record.kind != Kind::kBlock) continue;
    const auto method_id = static_cast<uint32_t>(record.first);
    block = {internal::NameText(records_, record.id),
             method_id == 0 ? "" : internal::NameText(records_, method_id),
             static_cast<int32_t>(record.second)};
    return true;
  }
  return false;
}

}  // namespace fleetprof::tracer
