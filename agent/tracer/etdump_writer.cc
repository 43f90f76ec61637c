#include "etdump_writer.h"

#include <cstddef>
#include <cstdint>

#include "flat_builder.h"
#include "fleetprof/tracer.h"
#include "record.h"

namespace fleetprof::tracer::internal {
namespace {

// The slots of ETDump's tables. The two at 16 are ours: far past upstream's,
// where its readers do not look and its schema will not soon grow.
enum RootSlot : uint8_t { kRootRuns = 1, kRootDroppedEvents = 16 };
enum RunSlot : uint8_t {
  kRunName = 0,
  kRunTestCase = 1,
  kRunAllocators = 2,
  kRunEvents = 3,
  kRunMethod = 16,
};
enum EventSlot : uint8_t { kEventProfile, kEventAllocation, kEventDebug };
enum SpanSlot : uint8_t {
  kSpanName,
  kSpanChain,
  kSpanInstruction,
  kSpanDelegateIndex,
  kSpanDelegateName,
  kSpanMetadata,
  kSpanStart,
  kSpanEnd,
};
enum AllocationSlot : uint8_t { kAllocationAllocator, kAllocationSize };
enum DebugSlot : uint8_t {
  kDebugChain,
  kDebugInstruction,
  kDebugValue,
  kDebugDelegateIndex,
  kDebugDelegateName,
};
enum ValueSlot : uint8_t {
  kValueType = 0,
  kValueTensor = 1,
  kValueTensorList = 2,
  kValueInt = 3,
  kValueDouble = 5,
  kValueBool = 6,
  kValueOutput = 7,
};
enum TensorSlot : uint8_t {
  kTensorType,
  kTensorSizes,
  kTensorStrides,
  kTensorOffset
};
// Of Allocator, TensorList, Int, Bool and Double.
constexpr uint8_t kOnlySlot = 0;

Field Signed(uint8_t slot, int32_t value) {
  return Narrow(slot, static_cast<uint32_t>(value));
}

// Walks the records once. The builder's stack holds the finished runs, then the
// current run's events, then the tensors of the value to come.
class EtDumpWriter {
 public:
  EtDumpWriter(Record* records, uint32_t count, uint8_t* end)
      : records_(records),
        records_end_(records + count),
        builder_(reinterpret_cast<uint8_t*>(records_end_), end) {}

  ByteView Write(uint64_t dropped_events) {
    for (Record* record = records_; record != records_end_;
         record += Length(*record))
      Add(*record);
    EndRun(records_end_);
    const Ref runs = builder_.PopVector(run_count_);
    return builder_.Finish(
        builder_.Table(
            {Child(kRootRuns, runs), Wide(kRootDroppedEvents, dropped_events)}),
        "ED00");
  }

 private:
  void Add(Record& record) {
    const auto payload_bytes = static_cast<size_t>(record.first);
    switch (record.kind) {
      case Kind::kSpan:
      case Kind::kDelegateSpanByName:
      case Kind::kDelegateSpanByIndex:
        AddEvent(kEventProfile, WriteSpan(record));
        metadata_ = 0;
        break;
      case Kind::kBlock:
        EndRun(&record);
        block_ = &record;
        break;
      case Kind::kAllocator:
        ++allocator_count_;
        break;
      case Kind::kAllocation:
        AddEvent(kEventAllocation,
                 builder_.Table({Narrow(kAllocationAllocator, record.id),
                                 Wide(kAllocationSize, record.first)}));
        break;
      case Kind::kValue:
        AddEvent(kEventDebug, WriteDebugEvent(record));
        break;
      case Kind::kName:
        record.second = builder_.String(Payload(record), payload_bytes - 1);
        break;
      case Kind::kMetadata:
        metadata_ = builder_.ByteVector(Payload(record), payload_bytes);
        break;
      case Kind::kTensor:
        builder_.Push(WriteTensor(record));
        break;
    }
  }

  Ref Name(uint64_t id) const {
    return id == 0 ? 0 : static_cast<Ref>(records_[id - 1].second);
  }

  void AddEvent(EventSlot slot, Ref content) {
    builder_.Push(builder_.Table({Child(slot, content)}));
    ++event_count_;
  }

  Ref WriteSpan(const Record& span) {
    const Field chain = Signed(kSpanChain, span.location.chain);
    const Field instruction =
        Signed(kSpanInstruction, span.location.instruction);
    const Field start = Wide(kSpanStart, span.first);
    const Field end = Wide(kSpanEnd, span.second);
    if (span.kind == Kind::kSpan) {
      return builder_.Table(
          {Child(kSpanName, Name(span.id)), chain, instruction, start, end});
    }
    const Field id = span.kind == Kind::kDelegateSpanByName
                         ? Child(kSpanDelegateName, Name(span.id))
                         : Narrow(kSpanDelegateIndex, span.id);
    return builder_.Table(
        {chain, instruction, id, Child(kSpanMetadata, metadata_), start, end});
  }

  Ref WriteTensor(const Record& tensor) {
    const auto shape_bytes = static_cast<size_t>(tensor.first) / 2;
    const size_t rank = shape_bytes / sizeof(int32_t);
    const Ref sizes = builder_.Int64Vector(Payload(tensor), rank);
    const Ref strides =
        builder_.Int64Vector(Payload(tensor) + shape_bytes, rank);
    return builder_.Table(
        {Narrow(kTensorType, tensor.id), Child(kTensorSizes, sizes),
         Child(kTensorStrides, strides), Wide(kTensorOffset, tensor.second)});
  }

  Ref Box(Field field) { return builder_.Table({field}); }

  Field WriteContent(const Record& value) {
    switch (value.value_type) {
      case kIntValue:
        return Child(kValueInt, Box(Wide(kOnlySlot, value.first)));
      case kBoolValue:
        return Child(
            kValueBool,
            Box(Narrow(kOnlySlot, static_cast<uint32_t>(value.first))));
      case kDoubleValue:
        return Child(kValueDouble, Box(Wide(kOnlySlot, value.first)));
      case kTensorValue:
        return Child(kValueTensor, builder_.Pop());
      case kTensorListValue:
        return Child(
            kValueTensorList,
            Box(Child(kOnlySlot,
                      builder_.PopVector(static_cast<size_t>(value.first)))));
      default:
        return Child(kValueTensor, 0);
    }
  }

  Ref WriteDebugEvent(const Record& value) {
    const Field content = WriteContent(value);
    const Ref output = value.program_output ? Box(Narrow(kOnlySlot, 1)) : 0;
    const Ref entry = builder_.Table({Narrow(kValueType, value.value_type),
                                      content, Child(kValueOutput, output)});
    return builder_.Table(
        {Wide(kDebugChain,
              static_cast<uint64_t>(int64_t{value.location.chain})),
         Signed(kDebugInstruction, value.location.instruction),
         Child(kDebugValue, entry),
         value.id_is_name ? Child(kDebugDelegateName, Name(value.id))
                          : Narrow(kDebugDelegateIndex, value.id)});
  }

  Ref WriteAllocators(const Record* block_end) {
    for (const Record* record = block_; record != block_end;
         record += Length(*record)) {
      if (record->kind == Kind::kAllocator)
        builder_.Push(Box(Child(kOnlySlot, Name(record->id))));
    }
    return builder_.PopVector(allocator_count_);
  }

  // As upstream does, a run leaves out the vectors that would be empty.
  void EndRun(const Record* block_end) {
    if (block_ == nullptr) return;
    const Ref events = event_count_ == 0 ? 0 : builder_.PopVector(event_count_);
    const Ref allocators =
        allocator_count_ == 0 ? 0 : WriteAllocators(block_end);
    builder_.Push(builder_.Table(
        {Child(kRunName, Name(block_->id)),
         Narrow(kRunTestCase, static_cast<uint32_t>(block_->second)),
         Child(kRunAllocators, allocators), Child(kRunEvents, events),
         Child(kRunMethod, Name(block_->first))}));
    ++run_count_;
    event_count_ = 0;
    allocator_count_ = 0;
  }

  Record* records_;
  Record* records_end_;
  FlatBuilder builder_;
  const Record* block_ = nullptr;
  Ref metadata_ = 0;
  size_t run_count_ = 0;
  size_t event_count_ = 0;
  size_t allocator_count_ = 0;
};

}  // namespace

ByteView WriteEtDump(Record* records, uint32_t count, uint64_t dropped_events,
                     uint8_t* end) {
  return EtDumpWriter(records, count, end).Write(dropped_events);
}

}  // namespace fleetprof::tracer::internal
