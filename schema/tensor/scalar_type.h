#ifndef FLEETPROF_SCHEMA_TENSOR_SCALAR_TYPE_H_
#define FLEETPROF_SCHEMA_TENSOR_SCALAR_TYPE_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/types/span.h"

namespace fleetprof {

// The type of a tensor's elements, in ExecuTorch's numbering. A file may hold
// any other number.
enum class ScalarType : int8_t {
  kUint8 = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kHalf = 5,
  kFloat = 6,
  kDouble = 7,
  kComplexHalf = 8,
  kComplexFloat = 9,
  kComplexDouble = 10,
  kBool = 11,
  kQint8 = 12,
  kQuint8 = 13,
  kQint32 = 14,
  kBfloat16 = 15,
  kQuint4x2 = 16,
  kQuint2x4 = 17,
  kBits16 = 22,
  kFloat8E5M2 = 23,
  kFloat8E4M3Fn = 24,
  kFloat8E5M2Fnuz = 25,
  kFloat8E4M3Fnuz = 26,
  kUint16 = 27,
  kUint32 = 28,
  kUint64 = 29,
};

// Bytes an element; 0 for an unknown type.
size_t ElementSize(ScalarType type);

// True for the real and complex floating-point types.
bool IsFloatingPoint(ScalarType type);

// "float", "int64", "bfloat16"; "type42" for an unknown one.
std::string ScalarTypeName(ScalarType type);

// "float[1,8]".
std::string DescribeTensor(ScalarType type, absl::Span<const int64_t> sizes);

// The little-endian element at `bytes`, which need not be aligned. Quantized
// and packed types give the stored integer; complex ones the real part. `type`
// must be known.
double DecodeElement(ScalarType type, const char* bytes);

// The same without rounding, for a type that is not floating-point. A signed
// value is sign-extended.
uint64_t DecodeIntegerElement(ScalarType type, const char* bytes);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_TENSOR_SCALAR_TYPE_H_
