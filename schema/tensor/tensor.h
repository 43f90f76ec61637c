#ifndef FLEETPROF_SCHEMA_TENSOR_TENSOR_H_
#define FLEETPROF_SCHEMA_TENSOR_TENSOR_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/tensor/scalar_type.h"

namespace fleetprof {

inline constexpr size_t kMaxTensorRank = 64;

// A view of a tensor whose every element is known to lie inside its bytes. The
// bytes must outlive it.
class Tensor {
 public:
  // `strides` count elements; none means row-major. No sizes means one element.
  // `data` may be longer than needed. INVALID_ARGUMENT for an unknown type or
  // an impossible shape; OUT_OF_RANGE if `data` is too short.
  static absl::StatusOr<Tensor> Create(ScalarType type,
                                       std::vector<int64_t> sizes,
                                       absl::string_view data,
                                       std::vector<int64_t> strides = {});

  // The same, given the dimensions from outermost to innermost in memory.
  static absl::StatusOr<Tensor> WithDimOrder(
      ScalarType type, std::vector<int64_t> sizes, absl::string_view data,
      absl::Span<const uint8_t> dim_order);

  ScalarType type() const { return type_; }
  const std::vector<int64_t>& sizes() const { return sizes_; }
  const std::vector<int64_t>& strides() const { return strides_; }
  // From the first element to the last, in memory order.
  absl::string_view data() const { return data_; }
  uint64_t element_count() const { return element_count_; }

  // The bytes of the element at `index` in row-major order.
  const char* ElementBytes(uint64_t index) const;
  double Element(uint64_t index) const {
    return DecodeElement(type_, ElementBytes(index));
  }

  // "float[1,8]".
  std::string Describe() const { return DescribeTensor(type_, sizes_); }

 private:
  Tensor() = default;

  ScalarType type_ = ScalarType::kFloat;
  std::vector<int64_t> sizes_;
  std::vector<int64_t> strides_;
  absl::string_view data_;
  uint64_t element_count_ = 0;
  bool row_major_ = true;
};

// An input or output of a method.
using TensorOrScalar = std::variant<Tensor, int64_t, bool, double>;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_TENSOR_TENSOR_H_
