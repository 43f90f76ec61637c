#include "schema/calls/contents.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/hex.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {
namespace {

// Whether elements of `type` are spelled as numbers, and not in hexadecimal.
bool IsSpelledAsNumber(const ElementType& type) {
  return type.scalar && type.scalar != ScalarType::kBool &&
         type.scalar != ScalarType::kComplexHalf &&
         type.scalar != ScalarType::kComplexFloat &&
         type.scalar != ScalarType::kComplexDouble && IreeHasType(*type.scalar);
}

bool IsReal(const ElementType& type) {
  return type.scalar && IsFloatingPoint(*type.scalar);
}

// Rounds to the nearest 16-bit float with that many bits of fraction.
uint64_t NarrowFloatBits(double value, int fraction_bits) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const uint64_t infinity = 0x7fffU >> fraction_bits << fraction_bits;
  if (std::isnan(value)) return sign | infinity | 1U << (fraction_bits - 1);
  if (std::isinf(value)) return sign | infinity;
  if (value == 0) return sign;
  const int least_exponent = 2 - (1 << (14 - fraction_bits));
  const int exponent = std::max(std::ilogb(value), least_exponent);
  // With its leading bit, which a carry moves into the exponent.
  const auto significand = static_cast<uint64_t>(
      std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
  const auto above_least = static_cast<uint64_t>(exponent - least_exponent);
  return sign |
         std::min(infinity, (above_least << fraction_bits) + significand);
}

uint64_t FloatBits(const ElementType& type, double value) {
  if (type.scalar == ScalarType::kHalf) return NarrowFloatBits(value, 10);
  if (type.scalar == ScalarType::kBfloat16) return NarrowFloatBits(value, 7);
  if (type.bytes == sizeof(double)) return std::bit_cast<uint64_t>(value);
  return std::bit_cast<uint32_t>(static_cast<float>(value));
}

void AppendBits(uint64_t bits, size_t size, std::string* bytes) {
  bytes->append(reinterpret_cast<const char*>(&bits), size);
}

void AppendWhole(const ElementType& type, int64_t number, std::string* bytes) {
  AppendBits(IsReal(type) ? FloatBits(type, static_cast<double>(number))
                          : static_cast<uint64_t>(number),
             type.bytes, bytes);
}

// Also YAML's .inf and .nan.
std::optional<double> ParseReal(absl::string_view text) {
  absl::string_view magnitude = text;
  const bool negative = absl::ConsumePrefix(&magnitude, "-");
  if (!negative) absl::ConsumePrefix(&magnitude, "+");
  using Limits = std::numeric_limits<double>;
  if (absl::EqualsIgnoreCase(magnitude, ".nan")) return Limits::quiet_NaN();
  if (absl::EqualsIgnoreCase(magnitude, ".inf")) {
    return negative ? -Limits::infinity() : Limits::infinity();
  }
  double value = 0;
  if (!absl::SimpleAtod(text, &value)) return std::nullopt;
  return value;
}

// With C's bases, as IREE read them. A signless type takes either range.
std::optional<uint64_t> ParseIntegerBits(const ElementType& type,
                                         absl::string_view text) {
  const bool negative = absl::ConsumePrefix(&text, "-");
  if (!negative) absl::ConsumePrefix(&text, "+");
  if (text.empty() || !absl::ascii_isdigit(text[0])) return std::nullopt;
  const std::string digits(text);
  char* end = nullptr;
  errno = 0;
  const uint64_t magnitude = std::strtoull(digits.c_str(), &end, 0);
  if (errno != 0 || end != digits.c_str() + digits.size()) return std::nullopt;
  const uint64_t all_ones = UINT64_MAX >> (64 - (8 * type.bytes));
  uint64_t most = type.name[0] == 's' ? all_ones / 2 : all_ones;
  if (negative) most = type.name[0] == 'u' ? 0 : (all_ones / 2) + 1;
  if (magnitude > most) return std::nullopt;
  return negative ? -magnitude : magnitude;
}

absl::Status AppendHexadecimal(const ElementType& type, absl::string_view text,
                               std::string* bytes) {
  if (type.scalar == ScalarType::kBool && (text == "0" || text == "1")) {
    bytes->push_back(text == "1" ? 1 : 0);
    return absl::OkStatus();
  }
  if (type.bytes == 0 || text.size() != 2 * type.bytes ||
      !std::all_of(text.begin(), text.end(), absl::ascii_isxdigit)) {
    return Malformed(Quoted(text), " is not an element of type ", type.name,
                     ", which takes two hexadecimal digits a byte");
  }
  bytes->append(BytesOfHex(text));
  return absl::OkStatus();
}

absl::Status CheckGenerable(const ElementType& type) {
  if (IsSpelledAsNumber(type)) return absl::OkStatus();
  return Malformed("elements of type ", type.name, " cannot be generated");
}

}  // namespace

absl::Status AppendElement(const ElementType& type, absl::string_view text,
                           std::string* bytes) {
  if (!IsSpelledAsNumber(type)) return AppendHexadecimal(type, text, bytes);
  std::optional<uint64_t> bits;
  if (!IsReal(type)) {
    bits = ParseIntegerBits(type, text);
  } else if (const std::optional<double> real = ParseReal(text)) {
    bits = FloatBits(type, *real);
  }
  if (!bits) {
    return Malformed(Quoted(text), " is not a number of type ", type.name);
  }
  AppendBits(*bits, type.bytes, bytes);
  return absl::OkStatus();
}

absl::StatusOr<std::string> ParseElements(const ElementType& type,
                                          absl::string_view text) {
  std::string bytes;
  for (const absl::string_view element :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n,[]"), absl::SkipEmpty())) {
    RETURN_IF_ERROR(AppendElement(type, element, &bytes));
    if (bytes.size() > kMaxTensorBytes) {
      return Invalid("a tensor is larger than the limit of ",
                     FormatBytes(kMaxTensorBytes));
    }
  }
  return bytes;
}

absl::StatusOr<std::string> PseudorandomElements(const ElementType& type,
                                                 uint64_t count,
                                                 uint32_t seed) {
  RETURN_IF_ERROR(CheckGenerable(type));
  const bool is_unsigned = type.name[0] == 'u';
  const auto most = static_cast<int64_t>(
      type.scalar == ScalarType::kBfloat16 ? 2 : 2 * type.bytes);
  const int64_t least = is_unsigned ? 0 : -most;
  std::string bytes;
  bytes.reserve(count * type.bytes);
  uint32_t state = seed;
  for (uint64_t i = 0; i < count; ++i) {
    state = state * 48271U % 2147483647U;  // The product wraps, as in IREE.
    int64_t number = least + (state % (most - least + 1));
    if (type.before_2022) {
      number = int64_t{state >> 8 & 0xff} - (is_unsigned ? 0 : 128);
    } else if (type.bytes == 8 && !is_unsigned) {
      number = int64_t{state} + 16;  // IREE swapped the bounds of these types.
    }
    AppendWhole(type, number, &bytes);
  }
  return bytes;
}

absl::StatusOr<std::string> IdentityElements(const ElementType& type,
                                             uint64_t rows, uint64_t columns) {
  RETURN_IF_ERROR(CheckGenerable(type));
  std::string one;
  AppendWhole(type, 1, &one);
  std::string bytes(rows * columns * type.bytes, '\0');
  for (uint64_t i = 0; i < std::min(rows, columns); ++i) {
    bytes.replace(i * (columns + 1) * type.bytes, type.bytes, one);
  }
  return bytes;
}

}  // namespace fleetprof::calls
