#include "schema/tensor/tensor.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/status.h"

namespace fleetprof {
namespace {

// Arithmetic that sticks at a size which no buffer has.
constexpr int64_t kTooLarge = std::numeric_limits<int64_t>::max();

int64_t SaturatedProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kTooLarge : product;
}

int64_t SaturatedSum(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? kTooLarge : sum;
}

bool AnyNegative(const std::vector<int64_t>& values) {
  return std::any_of(values.begin(), values.end(),
                     [](int64_t value) { return value < 0; });
}

}  // namespace

absl::StatusOr<Tensor> Tensor::Create(ScalarType type,
                                      std::vector<int64_t> sizes,
                                      absl::string_view data,
                                      std::vector<int64_t> strides) {
  const auto element_size = static_cast<int64_t>(ElementSize(type));
  if (element_size == 0) {
    return Invalid("a tensor has the unknown element type ",
                   static_cast<int>(type));
  }
  if (sizes.size() > kMaxTensorRank) {
    return Invalid("a tensor has more than ", kMaxTensorRank, " dimensions");
  }
  if (AnyNegative(sizes) || AnyNegative(strides) ||
      (!strides.empty() && strides.size() != sizes.size())) {
    return Invalid("the tensor ", DescribeTensor(type, sizes),
                   " has impossible sizes or strides");
  }

  Tensor tensor;
  const bool has_strides = !strides.empty();
  strides.resize(sizes.size());
  int64_t count = 1;
  int64_t extent = 1;
  for (size_t d = sizes.size(); d-- > 0;) {
    if (!has_strides) strides[d] = count;
    if (sizes[d] > 1) {
      tensor.row_major_ &= strides[d] == count;
      extent = SaturatedSum(extent, SaturatedProduct(sizes[d] - 1, strides[d]));
    }
    count = SaturatedProduct(count, sizes[d]);
  }
  // Bounding the count too keeps zero strides from making endless tensors.
  const int64_t needed =
      count == 0 ? 0 : SaturatedProduct(std::max(count, extent), element_size);
  if (needed == kTooLarge) {
    return Invalid("the tensor ", DescribeTensor(type, sizes),
                   " is larger than any memory");
  }
  if (static_cast<uint64_t>(needed) > data.size()) {
    return absl::OutOfRangeError(
        absl::StrCat("the tensor ", DescribeTensor(type, sizes), " needs ",
                     needed, " bytes and has ", data.size()));
  }
  tensor.type_ = type;
  tensor.sizes_ = std::move(sizes);
  tensor.strides_ = std::move(strides);
  tensor.data_ = data.substr(0, needed);
  tensor.element_count_ = count;
  return tensor;
}

absl::StatusOr<Tensor> Tensor::WithDimOrder(
    ScalarType type, std::vector<int64_t> sizes, absl::string_view data,
    absl::Span<const uint8_t> dim_order) {
  ASSIGN_OR_RETURN(Tensor plain, Create(type, sizes, data));
  if (dim_order.empty() || sizes.empty()) return plain;
  std::vector<int64_t> strides(sizes.size(), -1);
  int64_t stride = 1;
  for (size_t i = dim_order.size(); i-- > 0;) {
    if (dim_order[i] >= sizes.size()) break;
    strides[dim_order[i]] = stride;
    stride = SaturatedProduct(stride, sizes[dim_order[i]]);
  }
  if (dim_order.size() != sizes.size() || AnyNegative(strides)) {
    return Invalid("the tensor ", plain.Describe(),
                   " has an impossible order of dimensions");
  }
  return Create(type, std::move(sizes), data, std::move(strides));
}

const char* Tensor::ElementBytes(uint64_t index) const {
  uint64_t offset = index;
  if (!row_major_) {
    offset = 0;
    for (size_t d = sizes_.size(); d-- > 0;) {
      offset += index % sizes_[d] * strides_[d];
      index /= sizes_[d];
    }
  }
  return data_.data() + (offset * ElementSize(type_));
}

}  // namespace fleetprof
