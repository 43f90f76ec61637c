#include "agent/calls/values.h"

#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"

namespace fleetprof::calls {
namespace {

template <typename T>
Bytes BytesOf(T number, size_t size = sizeof(T)) {
  return Bytes(std::string(reinterpret_cast<const char*>(&number), size));
}

CallValue ToCallScalar(ScalarType type, const char* bytes) {
  const auto bits = static_cast<int>(8 * ElementSize(type));
  if (IsFloatingPoint(type)) {
    return CallValue::Float(DecodeElement(type, bytes), bits);
  }
  const auto number = static_cast<int64_t>(DecodeIntegerElement(type, bytes));
  return type == ScalarType::kBool ? CallValue::Bool(number != 0)
                                   : CallValue::Integer(number, bits);
}

}  // namespace

absl::StatusOr<absl::string_view> RowMajorBytes(const CallValue& tensor,
                                                std::string* scratch) {
  const auto type = static_cast<ScalarType>(tensor.element);
  const absl::string_view bytes(static_cast<const char*>(tensor.data),
                                tensor.data == nullptr ? 0 : tensor.size_bytes);
  ASSIGN_OR_RETURN(const Tensor plain,
                   Tensor::Create(type, tensor.shape, bytes));
  if (tensor.strides.empty() || tensor.strides == plain.strides()) {
    return plain.data();
  }
  ASSIGN_OR_RETURN(const Tensor strided,
                   Tensor::Create(type, tensor.shape, bytes, tensor.strides));
  scratch->clear();
  scratch->reserve(plain.data().size());
  const size_t size = ElementSize(type);
  for (uint64_t i = 0; i < strided.element_count(); ++i) {
    scratch->append(strided.ElementBytes(i), size);
  }
  return absl::string_view(*scratch);
}

absl::StatusOr<ScalarType> ScalarTypeOf(const CallValue& scalar) {
  if (scalar.kind == CallValue::Kind::kBool) return ScalarType::kBool;
  if (scalar.kind == CallValue::Kind::kFloat) {
    if (scalar.bits == 32) return ScalarType::kFloat;
    if (scalar.bits == 64) return ScalarType::kDouble;
    return Invalid("a float has 32 or 64 bits, not ", scalar.bits);
  }
  const int64_t number = scalar.integer;
  if (scalar.bits == 8 && std::in_range<int8_t>(number)) {
    return ScalarType::kInt8;
  }
  if (scalar.bits == 16 && std::in_range<int16_t>(number)) {
    return ScalarType::kInt16;
  }
  if (scalar.bits == 32 && std::in_range<int32_t>(number)) {
    return ScalarType::kInt32;
  }
  if (scalar.bits == 64) return ScalarType::kInt64;
  return Invalid(number, " is not a value of type i", scalar.bits);
}

// NOLINTBEGIN(misc-no-recursion): the depth of lists is bounded.
absl::StatusOr<Value> FromCallValue(const CallValue& value, int depth) {
  if (value.kind == CallValue::Kind::kNull) return Value();
  if (value.kind == CallValue::Kind::kList) {
    if (depth == kMaxListDepth) {
      return Invalid("lists nest deeper than the limit of ", kMaxListDepth);
    }
    Value list = {.kind = Value::Kind::kList};
    for (const CallValue& item : value.items) {
      ASSIGN_OR_RETURN(list.items.emplace_back(),
                       FromCallValue(item, depth + 1));
    }
    return list;
  }
  if (value.kind == CallValue::Kind::kTensor) {
    std::string scratch;
    ASSIGN_OR_RETURN(const auto bytes, RowMajorBytes(value, &scratch));
    return Value{.kind = Value::Kind::kTensor,
                 .type = ElementTypeOf(static_cast<ScalarType>(value.element)),
                 .shape = value.shape,
                 .data = Bytes(std::string(bytes))};
  }
  ASSIGN_OR_RETURN(const ScalarType type, ScalarTypeOf(value));
  Value scalar = {.kind = Value::Kind::kScalar, .type = ElementTypeOf(type)};
  if (type == ScalarType::kFloat) {
    scalar.data = BytesOf(static_cast<float>(value.real));
  } else if (type == ScalarType::kDouble) {
    scalar.data = BytesOf(value.real);
  } else {
    scalar.data = BytesOf(value.integer, ElementSize(type));
  }
  return scalar;
}

absl::StatusOr<CallValue> ToCallValue(const Value& value) {
  if (value.kind == Value::Kind::kNull) return CallValue::Null();
  if (value.kind == Value::Kind::kList) {
    std::vector<CallValue> items;
    for (const Value& item : value.items) {
      ASSIGN_OR_RETURN(items.emplace_back(), ToCallValue(item));
    }
    return CallValue::List(std::move(items));
  }
  if (!value.type.scalar) {
    return Invalid(value.Describe(), " cannot be given to an executor");
  }
  const absl::string_view bytes = value.data.view();
  if (value.kind == Value::Kind::kScalar) {
    return ToCallScalar(*value.type.scalar, bytes.data());
  }
  CallValue tensor =
      CallValue::Tensor(static_cast<CallElement>(*value.type.scalar),
                        value.shape, bytes.data(), bytes.size());
  tensor.owner = std::make_shared<const Bytes>(value.data);
  return tensor;
}
// NOLINTEND(misc-no-recursion)

}  // namespace fleetprof::calls
