// What the tracer writes while a model runs, and how much of the dump each
// record will become.

#ifndef FLEETPROF_AGENT_TRACER_RECORD_H_
#define FLEETPROF_AGENT_TRACER_RECORD_H_

#include <cstddef>
#include <cstdint>

#include "fleetprof/tracer.h"

namespace fleetprof::tracer::internal {

// Each comment gives the meaning of Record's `id`, `first` and `second`. A
// name's id is the index of the record after its own, where its text starts, so
// 0 is free to mean no name.
enum class Kind : uint8_t {
  kSpan,                 // Name, start, end.
  kDelegateSpanByName,   // Name, start, end.
  kDelegateSpanByIndex,  // Index, start, end.
  kBlock,                // Name, method's name, test case.
  kAllocator,            // Name.
  kAllocation,           // Allocator, size.
  kValue,                // Delegate's name or index, bits or tensor count.
  // These carry `first` bytes of payload in the records that follow them.
  // Metadata belongs to the next span, and a tensor to the next value.
  kName,      // Next in its hash chain, terminated text, place in the dump.
  kMetadata,  // Unused, bytes.
  kTensor,    // Scalar type, sizes then strides as int32, offset.
};

// ETDump's ValueType.
enum ValueType : uint8_t {
  kNullValue = 0,
  kIntValue = 1,
  kBoolValue = 2,
  kDoubleValue = 4,
  kTensorValue = 5,
  kTensorListValue = 6,
};

struct Record {
  Kind kind = Kind::kSpan;
  uint8_t value_type = kNullValue;  // These three describe a kValue.
  bool id_is_name = false;
  bool program_output = false;
  uint32_t id = 0;
  Location location;
  uint64_t first = 0;
  uint64_t second = 0;
};
static_assert(sizeof(Record) == 32);

inline Record MakeRecord(Kind kind, uint32_t id, uint64_t first = 0,
                         uint64_t second = 0) {
  return {kind, kNullValue, false, false, id, {}, first, second};
}

constexpr size_t RecordsFor(size_t payload_bytes) {
  return 1 + ((payload_bytes + sizeof(Record) - 1) / sizeof(Record));
}

// How many records `record` takes with its payload.
inline uint32_t Length(const Record& record) {
  if (record.kind < Kind::kName) return 1;
  return static_cast<uint32_t>(RecordsFor(static_cast<size_t>(record.first)));
}

inline const uint8_t* Payload(const Record& record) {
  return reinterpret_cast<const uint8_t*>(&record + 1);
}

inline const char* NameText(const Record* records, uint32_t id) {
  return reinterpret_cast<const char*>(records + id);
}

// The most memory that each thing takes: its records, its tables at their worst
// padding, its entry in a vector, and the copy of that entry that the builder
// keeps meanwhile. The tracer sets this much aside before it records, which is
// why finalizing cannot run out of room.
constexpr size_t kVectorEntryCost = 4 + 4;
constexpr size_t kEventCost = sizeof(Record) + 8 + kVectorEntryCost;
constexpr size_t kSpanCost = kEventCost + 36;
constexpr size_t kAllocationCost = kEventCost + 20;
// Event, Value, content, output.
constexpr size_t kValueCost = kEventCost + 28 + 16 + 16 + 8;
constexpr size_t kAllocatorCost = sizeof(Record) + kVectorEntryCost + 8;
constexpr size_t kBlockCost = sizeof(Record) + kVectorEntryCost + 24 + 4 + 4;
// The header, the root table and every vtable.
constexpr size_t kDumpCost = 768;
static_assert(kSpanCost == Tracer::kBytesPerSpan);

// Of a name or metadata.
constexpr size_t BytesCost(size_t size) {
  return (RecordsFor(size) * sizeof(Record)) + size + 12;
}

constexpr size_t TensorCost(size_t rank) {
  return (RecordsFor(rank * 8) * sizeof(Record)) + kVectorEntryCost + 28 +
         (2 * (8 + (rank * 8)));
}

}  // namespace fleetprof::tracer::internal

#endif  // FLEETPROF_AGENT_TRACER_RECORD_H_
