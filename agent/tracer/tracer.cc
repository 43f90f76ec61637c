#include "fleetprof/tracer.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "etdump_writer.h"
#include "record.h"

namespace fleetprof::tracer {
namespace {

using internal::Kind;
using internal::MakeRecord;
using internal::Record;

constexpr size_t kMaxMemoryBytes =
    0x7fff'fff0;  // FlatBuffers' offsets are 31 bits.
constexpr size_t kMemoryPerNameSlot = 256;
constexpr uint32_t kMaxNameSlots = 1024;
constexpr int kMaxNameProbes =
    8;  // Past this, storing a name twice is cheaper than finding it.
constexpr size_t kTensorAlignment = 16;
constexpr size_t kMaxRank = 64;
constexpr uint32_t kGoldenRatio = 0x9e37'79b1;

// A span's handle is, from the top: 30 bits of epoch, 2 of kind, 32 of id. No
// epoch is 0.
constexpr int kKindShift = 32;
constexpr int kEpochShift = 34;
constexpr uint32_t kMaxEpoch = (1U << 30) - 1;

uint32_t HashAddress(const char* text) {
  return (static_cast<uint32_t>(reinterpret_cast<uintptr_t>(text)) *
          kGoldenRatio) >>
         22;
}

uint32_t HashContent(const char* text, size_t size) {
  uint32_t hash = 0;
  const auto mix = [&hash](uint32_t word) {
    hash = (hash ^ (hash >> 15) ^ word) * kGoldenRatio;
  };
  for (; size >= 4; text += 4, size -= 4) {
    uint32_t word = 0;
    std::memcpy(&word, text, 4);
    mix(word);
  }
  for (; size > 0; ++text, --size) mix(static_cast<uint8_t>(*text));
  return hash >> 22;
}

// Upstream's reader fails on a type that its schema lacks, such as a complex
// one.
bool IsWritable(const TensorView& tensor) {
  const ScalarType type = tensor.type;
  const bool known =
      (type >= ScalarType::kUint8 && type <= ScalarType::kFloat64) ||
      (type >= ScalarType::kBool && type <= ScalarType::kQuint2x4) ||
      (type >= ScalarType::kBits16 && type <= ScalarType::kUint64);
  const bool has_shape = tensor.rank == 0 ||
                         (tensor.sizes != nullptr && tensor.strides != nullptr);
  const bool has_bytes = tensor.bytes.size == 0 || tensor.bytes.data != nullptr;
  return known && has_shape && has_bytes && tensor.rank <= kMaxRank;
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

void Tracer::SetDebugBuffer(void* buffer, size_t size) {
  debug_buffer_ = static_cast<uint8_t*>(buffer);
  debug_capacity_ = buffer == nullptr ? 0 : size;
  debug_size_ = 0;
  debug_sink_ = {};
}

void Tracer::SetDebugSink(DebugSink sink) {
  SetDebugBuffer(nullptr, 0);
  debug_sink_ = sink;
}

// Sets `bytes` aside, or counts a dropped event and closes the dump to new
// ones.
inline bool Tracer::Reserve(size_t bytes) {
  if (bytes > free_bytes_) {
    state_ = State::kFull;
    ++dropped_events_;
    return false;
  }
  free_bytes_ -= bytes;
  return true;
}

// The way in for every new event.
inline bool Tracer::Admit(size_t bytes) {
  return !paused_ && (state_ == State::kRecording || Prepare()) &&
         Reserve(bytes);
}

// Opens a block for an event that has none. False, with the event counted, if
// memory is full.
bool Tracer::Prepare() {
  BeginBlock("Default");
  if (state_ == State::kRecording) return true;
  ++dropped_events_;
  return false;
}

// Returns where the record's payload goes.
inline uint8_t* Tracer::Append(const Record& record) {
  Record* slot = new (records_ + record_count_) Record(record);
  record_count_ += internal::Length(record);
  return reinterpret_cast<uint8_t*>(slot + 1);
}

// Most names are literals, so the address says which earlier name to try.
// Comparing the text keeps that right when a temporary's address is used again.
inline bool Tracer::Intern(const char* text, uint32_t& id) {
  if (text == nullptr) return true;
  uint32_t& guess = names_by_address_[HashAddress(text) & (name_slots_ - 1)];
  const bool hit =
      guess != 0 && std::strcmp(internal::NameText(records_, guess), text) == 0;
  if (!hit && !InternByContent(text, guess)) return false;
  id = guess;
  return true;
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

inline void Tracer::CloseSpan(const Span& span, uint64_t end_ticks,
                              ByteView metadata) {
  // The count keeps a span that is ended twice within the memory that was set
  // aside.
  if (span.handle >> kEpochShift != epoch_ || open_spans_ == 0) return;
  --open_spans_;
  const auto kind = static_cast<Kind>((span.handle >> kKindShift) & 3);
  if (kind != Kind::kSpan && !AddMetadata(metadata)) return;
  Record record = MakeRecord(kind, static_cast<uint32_t>(span.handle),
                             span.start_ticks, end_ticks);
  record.location = span.location;
  Append(record);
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

// The clock is read last on the way in and first on the way out, so that a
// span's own bookkeeping falls outside it.
Span Tracer::BeginSpan(const char* name, Location location) {
  const uint64_t handle = OpenSpan(Kind::kSpan, name, 0);
  return {handle, location, handle == 0 ? 0 : clock_()};
}

Span Tracer::BeginDelegateSpan(DelegateOp id, Location location) {
  const uint64_t handle = OpenDelegateSpan(id);
  return {handle, location, handle == 0 ? 0 : clock_()};
}

void Tracer::EndSpan(const Span& span, ByteView metadata) {
  if (span.handle != 0) CloseSpan(span, clock_(), metadata);
}

void Tracer::AddSpan(const char* name, Location location, uint64_t start_ticks,
                     uint64_t end_ticks) {
  CloseSpan({OpenSpan(Kind::kSpan, name, 0), location, start_ticks}, end_ticks,
            {});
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

// Makes room for a value and fills in where it came from.
bool Tracer::AdmitValue(const ValueOrigin& origin, Record& value) {
  if (!Admit(internal::kValueCost)) return false;
  if (dropping_values_) {
    free_bytes_ += internal::kValueCost;
    ++dropped_events_;
    return false;
  }
  value =
      MakeRecord(Kind::kValue, static_cast<uint32_t>(origin.delegate.index));
  value.id_is_name = origin.delegate.name != nullptr;
  value.program_output = origin.program_output;
  value.location = origin.location;
  return Intern(origin.delegate.name, value.id);
}

bool Tracer::LogScalar(const ValueOrigin& origin, uint8_t type, uint64_t bits) {
  Record value;
  if (!AdmitValue(origin, value)) return false;
  value.value_type = type;
  value.first = bits;
  Append(value);
  return true;
}

bool Tracer::LogInt(const ValueOrigin& origin, int64_t value) {
  return LogScalar(origin, internal::kIntValue, static_cast<uint64_t>(value));
}

bool Tracer::LogBool(const ValueOrigin& origin, bool value) {
  return LogScalar(origin, internal::kBoolValue, value ? 1 : 0);
}

bool Tracer::LogDouble(const ValueOrigin& origin, double value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return LogScalar(origin, internal::kDoubleValue, bits);
}

bool Tracer::LogNull(const ValueOrigin& origin) {
  return LogScalar(origin, internal::kNullValue, 0);
}

bool Tracer::LogTensor(const ValueOrigin& origin, const TensorView& tensor) {
  return LogTensors(origin, /*as_list=*/false, 1, &tensor,
                    [](const void* view, size_t /*index*/) {
                      return *static_cast<const TensorView*>(view);
                    });
}

bool Tracer::LogTensors(const ValueOrigin& origin, bool as_list, size_t count,
                        const void* context, TensorGetter tensor_at) {
  Record value;
  if (!AdmitValue(origin, value)) return false;
  const uint32_t records_before = record_count_;
  const size_t free_before = free_bytes_ + internal::kValueCost;
  const size_t debug_size_before = debug_size_;
  for (size_t i = 0; i < count; ++i) {
    if (!AddTensor(tensor_at(context, i))) {
      record_count_ = records_before;
      free_bytes_ = free_before;
      debug_size_ = debug_size_before;
      dropping_values_ = true;
      return false;
    }
  }
  value.value_type =
      as_list ? internal::kTensorListValue : internal::kTensorValue;
  value.first = count;
  Append(value);
  return true;
}

bool Tracer::AddTensor(const TensorView& tensor) {
  const bool writable = IsWritable(tensor);
  const bool empty = tensor.bytes.size == 0;
  const int64_t offset =
      writable && !empty ? StoreTensorBytes(tensor.bytes) : -1;
  if (!writable || (!empty && offset < 0)) {
    ++dropped_events_;
    return false;
  }
  if (!Reserve(internal::TensorCost(tensor.rank))) return false;
  const size_t shape_bytes = tensor.rank * sizeof(int32_t);
  uint8_t* shape =
      Append(MakeRecord(Kind::kTensor, static_cast<uint32_t>(tensor.type),
                        2 * shape_bytes, static_cast<uint64_t>(offset)));
  if (shape_bytes > 0) {
    std::memcpy(shape, tensor.sizes, shape_bytes);
    std::memcpy(shape + shape_bytes, tensor.strides, shape_bytes);
  }
  return true;
}

int64_t Tracer::StoreTensorBytes(ByteView bytes) {
  if (debug_sink_.write != nullptr)
    return debug_sink_.write(debug_sink_.context, bytes);
  const size_t padding = (0 - debug_size_) % kTensorAlignment;
  const size_t offset = debug_size_ + padding;
  if (offset > debug_capacity_ || bytes.size > debug_capacity_ - offset)
    return -1;
  std::memset(debug_buffer_ + debug_size_, 0, padding);
  std::memcpy(debug_buffer_ + offset, bytes.data, bytes.size);
  debug_size_ = offset + bytes.size;
  return static_cast<int64_t>(offset);
}

Dump Tracer::Finalize() {
  dropped_events_ += open_spans_;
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
