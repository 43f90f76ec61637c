#include "schema/tensor/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLeastRelativeScale = 1e-8;

// A scalar is a tensor with no dimensions, whose bytes are in `value`.
Tensor AsTensor(const TensorOrScalar& value) {
  const auto scalar = [](ScalarType type, const auto& held) {
    return *Tensor::Create(type, {},
                           {reinterpret_cast<const char*>(&held), sizeof held});
  };
  if (const auto* held = std::get_if<int64_t>(&value)) {
    return scalar(ScalarType::kInt64, *held);
  }
  if (const auto* held = std::get_if<bool>(&value)) {
    return scalar(ScalarType::kBool, *held);
  }
  if (const auto* held = std::get_if<double>(&value)) {
    return scalar(ScalarType::kDouble, *held);
  }
  return std::get<Tensor>(value);
}

std::string DescribeType(const TensorOrScalar& value) {
  const Tensor tensor = AsTensor(value);
  return std::holds_alternative<Tensor>(value) ? tensor.Describe()
                                               : ScalarTypeName(tensor.type());
}

bool IsComplex(ScalarType type) {
  return type >= ScalarType::kComplexHalf && type <= ScalarType::kComplexDouble;
}

struct ElementError {
  double expected = 0;
  double actual = 0;
  double error = 0;
  bool matches = true;
};

ElementError FloatError(double expected, double actual,
                        const Tolerance& tolerance) {
  if (!std::isfinite(expected) || !std::isfinite(actual)) {
    const bool same =
        expected == actual || (std::isnan(expected) && std::isnan(actual));
    return {expected, actual, same ? 0 : kInfinity, same};
  }
  const double error = std::abs(expected - actual);
  return {
      expected, actual, error,
      error <= tolerance.absolute + (tolerance.relative * std::abs(actual))};
}

ElementError IntegerError(ScalarType type, const char* expected,
                          const char* actual) {
  const uint64_t a = DecodeIntegerElement(type, expected);
  const uint64_t b = DecodeIntegerElement(type, actual);
  const bool a_is_less =
      type == ScalarType::kUint64
          ? a < b
          : static_cast<int64_t>(a) < static_cast<int64_t>(b);
  return {DecodeElement(type, expected), DecodeElement(type, actual),
          static_cast<double>(a_is_less ? b - a : a - b), a == b};
}

class ErrorTally {
 public:
  void Add(const ElementError& element) {
    if (count_ == 0 || std::tuple(!element.matches, element.error) >
                           std::tuple(!worst_.matches, worst_.error)) {
      worst_ = element;
      worst_index_ = count_;
    }
    ++count_;
    mismatches_ += element.matches ? 0 : 1;
    max_absolute_ = std::max(max_absolute_, element.error);
    if (!std::isfinite(element.expected) || !std::isfinite(element.actual)) {
      ++non_finite_;
      max_relative_ = std::max(max_relative_, element.error);
      return;
    }
    max_relative_ = std::max(
        max_relative_, element.error / std::max({std::abs(element.expected),
                                                 std::abs(element.actual),
                                                 kLeastRelativeScale}));
    error_squares_ += element.error * element.error;
    expected_squares_ += element.expected * element.expected;
    actual_squares_ += element.actual * element.actual;
    products_ += element.expected * element.actual;
  }

  void Report(const std::vector<int64_t>& sizes, v1::Difference* out) const {
    out->set_matches(mismatches_ == 0);
    out->set_element_count(static_cast<double>(count_));
    out->set_mismatch_count(static_cast<double>(mismatches_));
    out->set_non_finite_count(static_cast<double>(non_finite_));
    if (count_ == 0) return;
    ReportWorst(sizes, out->mutable_worst());
    out->set_max_absolute_error(max_absolute_);
    out->set_max_relative_error(max_relative_);
    if (count_ == non_finite_) return;
    out->set_mse(error_squares_ / static_cast<double>(count_ - non_finite_));
    if (expected_squares_ > 0 || error_squares_ > 0) {
      out->set_snr_db(error_squares_ == 0 ? kInfinity
                                          : 10 * std::log10(expected_squares_ /
                                                            error_squares_));
    }
    if (expected_squares_ > 0 && actual_squares_ > 0) {
      const double norms =
          std::sqrt(expected_squares_) * std::sqrt(actual_squares_);
      // The square roots' rounding must not make equal tensors look apart.
      out->set_cosine_similarity(
          max_absolute_ == 0 ? 1 : std::clamp(products_ / norms, -1.0, 1.0));
    }
  }

 private:
  void ReportWorst(const std::vector<int64_t>& sizes,
                   v1::ElementPair* out) const {
    out->set_index(static_cast<double>(worst_index_));
    out->set_expected(worst_.expected);
    out->set_actual(worst_.actual);
    out->mutable_coordinates()->Resize(static_cast<int>(sizes.size()), 0);
    uint64_t rest = worst_index_;
    for (int d = out->coordinates_size(); d-- > 0;) {
      out->set_coordinates(d, static_cast<double>(rest % sizes[d]));
      rest /= sizes[d];
    }
  }

  uint64_t count_ = 0;
  uint64_t mismatches_ = 0;
  uint64_t non_finite_ = 0;
  ElementError worst_;
  uint64_t worst_index_ = 0;
  double max_absolute_ = 0;
  double max_relative_ = 0;
  double error_squares_ = 0;
  double expected_squares_ = 0;
  double actual_squares_ = 0;
  double products_ = 0;
};

}  // namespace

v1::Difference CompareValues(const TensorOrScalar& expected,
                             const TensorOrScalar& actual,
                             const Tolerance& tolerance) {
  v1::Difference difference;
  difference.set_expected_type(DescribeType(expected));
  difference.set_actual_type(DescribeType(actual));
  if (difference.expected_type() != difference.actual_type()) return difference;

  const Tensor wanted = AsTensor(expected);
  const Tensor got = AsTensor(actual);
  const ScalarType type = wanted.type();
  const bool floating = IsFloatingPoint(type);
  const size_t imaginary = IsComplex(type) ? ElementSize(type) / 2 : 0;
  ErrorTally tally;
  for (uint64_t i = 0; i < wanted.element_count(); ++i) {
    const char* a = wanted.ElementBytes(i);
    const char* b = got.ElementBytes(i);
    tally.Add(floating ? FloatError(DecodeElement(type, a),
                                    DecodeElement(type, b), tolerance)
                       : IntegerError(type, a, b));
    if (imaginary == 0) continue;
    tally.Add(FloatError(DecodeElement(type, a + imaginary),
                         DecodeElement(type, b + imaginary), tolerance));
  }
  std::vector<int64_t> sizes = wanted.sizes();
  if (imaginary != 0) sizes.push_back(2);
  tally.Report(sizes, &difference);
  return difference;
}

std::string DescribeMismatch(const v1::Difference& difference) {
  if (difference.expected_type() != difference.actual_type()) {
    return absl::StrCat("it is ", difference.actual_type(), " where ",
                        difference.expected_type(), " is expected");
  }
  const v1::ElementPair& worst = difference.worst();
  const std::string values = absl::StrFormat("%.9g where %.9g is expected",
                                             worst.actual(), worst.expected());
  if (difference.element_count() == 1) return absl::StrCat("it is ", values);
  return absl::StrFormat(
      "%s of %s elements %s element %.0f, which is %s",
      FormatCount(difference.mismatch_count()),
      FormatCount(difference.element_count()),
      difference.mismatch_count() == 1 ? "differs:" : "differ; the worst is",
      worst.index(), values);
}

}  // namespace fleetprof
