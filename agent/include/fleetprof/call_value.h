#ifndef FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_VALUE_H_
#define FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_VALUE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace fleetprof {

// The type of a tensor's elements. The numbers are those of ExecuTorch's
// ScalarType, so any of its values may be cast to this.
enum class CallElement : int8_t {
  kUint8 = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat16 = 5,
  kFloat32 = 6,
  kFloat64 = 7,
  kComplex32 = 8,
  kComplex64 = 9,
  kComplex128 = 10,
  kBool = 11,
  kBfloat16 = 15,
  kUint16 = 27,
  kUint32 = 28,
  kUint64 = 29,
};

// An argument or a result of a call. A tensor points at its bytes and does not
// copy them.
struct CallValue {
  enum class Kind : uint8_t { kNull, kBool, kInteger, kFloat, kTensor, kList };

  static CallValue Null() { return {}; }

  static CallValue Bool(bool truth) {
    CallValue value = Integer(truth ? 1 : 0, 8);
    value.kind = Kind::kBool;
    return value;
  }

  // `bits` is 8, 16, 32 or 64.
  static CallValue Integer(int64_t number, int bits = 64) {
    CallValue value;
    value.kind = Kind::kInteger;
    value.integer = number;
    value.bits = bits;
    return value;
  }

  // `bits` is 32 or 64.
  static CallValue Float(double number, int bits = 64) {
    CallValue value;
    value.kind = Kind::kFloat;
    value.real = number;
    value.bits = bits;
    return value;
  }

  // `strides` count elements; none means row-major.
  static CallValue Tensor(CallElement element, std::vector<int64_t> shape,
                          const void* data, size_t size_bytes,
                          std::vector<int64_t> strides = {}) {
    CallValue value;
    value.kind = Kind::kTensor;
    value.element = element;
    value.shape = std::move(shape);
    value.strides = std::move(strides);
    value.data = data;
    value.size_bytes = size_bytes;
    return value;
  }

  static CallValue List(std::vector<CallValue> items) {
    CallValue value;
    value.kind = Kind::kList;
    value.items = std::move(items);
    return value;
  }

  // Gives a tensor a copy of its bytes, so that it outlives their source.
  CallValue& OwnData() {
    if (size_bytes == 0) return *this;
    auto copy = std::make_shared<const std::string>(
        static_cast<const char*>(data), size_bytes);
    data = copy->data();
    owner = std::move(copy);
    return *this;
  }

  Kind kind = Kind::kNull;

  int bits = 64;        // Of an integer or a float.
  int64_t integer = 0;  // Also a bool, as 0 or 1.
  double real = 0;

  CallElement element = CallElement::kFloat32;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  const void* data = nullptr;
  size_t size_bytes = 0;
  std::shared_ptr<const void> owner;  // Keeps `data` alive, if set.

  std::vector<CallValue> items;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_INCLUDE_FLEETPROF_CALL_VALUE_H_
