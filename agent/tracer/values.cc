// The part of Tracer that logs scalars and tensors.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "fleetprof/tracer.h"
#include "hot_path.h"
#include "record.h"

namespace fleetprof::tracer {
namespace {

using internal::Kind;
using internal::MakeRecord;
using internal::Record;

constexpr size_t kTensorAlignment = 16;
constexpr size_t kMaxRank = 64;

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

}  // namespace fleetprof::tracer
