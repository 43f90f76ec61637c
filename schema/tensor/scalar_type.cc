#include "schema/tensor/scalar_type.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace fleetprof {
namespace {

static_assert(std::endian::native == std::endian::little);

enum class Encoding : uint8_t { kUnsigned, kSigned, kFloatingPoint };

struct TypeFacts {
  const char* name = nullptr;
  size_t size = 0;
  Encoding encoding = Encoding::kUnsigned;
};

// By number. 18 to 21 are bit types that no file format carries.
constexpr std::array<TypeFacts, 30> kTypes = {{
    {"uint8", 1},
    {"int8", 1, Encoding::kSigned},
    {"int16", 2, Encoding::kSigned},
    {"int32", 4, Encoding::kSigned},
    {"int64", 8, Encoding::kSigned},
    {"half", 2, Encoding::kFloatingPoint},
    {"float", 4, Encoding::kFloatingPoint},
    {"double", 8, Encoding::kFloatingPoint},
    {"complex32", 4, Encoding::kFloatingPoint},
    {"complex64", 8, Encoding::kFloatingPoint},
    {"complex128", 16, Encoding::kFloatingPoint},
    {"bool", 1},
    {"qint8", 1, Encoding::kSigned},
    {"quint8", 1},
    {"qint32", 4, Encoding::kSigned},
    {"bfloat16", 2, Encoding::kFloatingPoint},
    {"quint4x2", 1},
    {"quint2x4", 1},
    {},
    {},
    {},
    {},
    {"bits16", 2},
    {"float8_e5m2", 1, Encoding::kFloatingPoint},
    {"float8_e4m3fn", 1, Encoding::kFloatingPoint},
    {"float8_e5m2fnuz", 1, Encoding::kFloatingPoint},
    {"float8_e4m3fnuz", 1, Encoding::kFloatingPoint},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
}};

TypeFacts FactsOf(ScalarType type) {
  const auto number = static_cast<uint8_t>(type);
  return number < kTypes.size() ? kTypes[number] : TypeFacts{};
}

template <typename T>
T LoadUnaligned(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// How a narrow floating-point format spells what is not finite.
enum class Specials : uint8_t {
  kIeee,          // The top exponent holds infinities and NaNs.
  kAllOnes,       // No infinity; NaN has every bit but the sign set.
  kNegativeZero,  // No infinity; NaN takes the place of -0.
};

struct NarrowFloat {
  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials;
};

double Widen(uint32_t bits, const NarrowFloat& format) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const uint32_t sign_bit = 1U << (format.exponent_bits + format.fraction_bits);
  const uint32_t one = 1U << format.fraction_bits;
  const uint32_t magnitude = bits & (sign_bit - 1);
  const uint32_t fraction = magnitude & (one - 1);
  const int exponent = static_cast<int>(magnitude >> format.fraction_bits);
  const double sign = (bits & sign_bit) != 0 ? -1 : 1;
  if (format.specials == Specials::kIeee &&
      exponent == (1 << format.exponent_bits) - 1) {
    return fraction != 0 ? kNan
                         : sign * std::numeric_limits<double>::infinity();
  }
  if ((format.specials == Specials::kAllOnes && magnitude == sign_bit - 1) ||
      (format.specials == Specials::kNegativeZero && bits == sign_bit)) {
    return kNan;
  }
  const int scale = -format.bias - format.fraction_bits;
  return sign * (exponent == 0 ? std::ldexp(fraction, scale + 1)
                               : std::ldexp(one + fraction, scale + exponent));
}

}  // namespace

size_t ElementSize(ScalarType type) { return FactsOf(type).size; }

bool IsFloatingPoint(ScalarType type) {
  return FactsOf(type).encoding == Encoding::kFloatingPoint;
}

std::string ScalarTypeName(ScalarType type) {
  const char* name = FactsOf(type).name;
  return name != nullptr ? name : absl::StrCat("type", static_cast<int>(type));
}

std::string DescribeTensor(ScalarType type, absl::Span<const int64_t> sizes) {
  return absl::StrCat(ScalarTypeName(type), "[", absl::StrJoin(sizes, ","),
                      "]");
}

uint64_t DecodeIntegerElement(ScalarType type, const char* bytes) {
  const TypeFacts facts = FactsOf(type);
  uint64_t value = 0;
  std::memcpy(&value, bytes, facts.size);
  if (type == ScalarType::kBool) return value != 0 ? 1 : 0;
  if (facts.encoding != Encoding::kSigned) return value;
  const size_t unused = 64 - (8 * facts.size);
  return static_cast<uint64_t>(static_cast<int64_t>(value << unused) >> unused);
}

double DecodeElement(ScalarType type, const char* bytes) {
  const auto byte = static_cast<uint8_t>(*bytes);
  switch (type) {
    case ScalarType::kFloat:
    case ScalarType::kComplexFloat:
      return LoadUnaligned<float>(bytes);
    case ScalarType::kDouble:
    case ScalarType::kComplexDouble:
      return LoadUnaligned<double>(bytes);
    case ScalarType::kHalf:
    case ScalarType::kComplexHalf:
      return Widen(LoadUnaligned<uint16_t>(bytes),
                   {5, 10, 15, Specials::kIeee});
    case ScalarType::kBfloat16:
      return Widen(LoadUnaligned<uint16_t>(bytes),
                   {8, 7, 127, Specials::kIeee});
    case ScalarType::kFloat8E5M2:
      return Widen(byte, {5, 2, 15, Specials::kIeee});
    case ScalarType::kFloat8E4M3Fn:
      return Widen(byte, {4, 3, 7, Specials::kAllOnes});
    case ScalarType::kFloat8E5M2Fnuz:
      return Widen(byte, {5, 2, 16, Specials::kNegativeZero});
    case ScalarType::kFloat8E4M3Fnuz:
      return Widen(byte, {4, 3, 8, Specials::kNegativeZero});
    default:
      break;
  }
  const uint64_t value = DecodeIntegerElement(type, bytes);
  return FactsOf(type).encoding == Encoding::kSigned
             ? static_cast<double>(static_cast<int64_t>(value))
             : static_cast<double>(value);
}

}  // namespace fleetprof
