#include "schema/calls/element_type.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {
namespace {

struct NamedType {
  absl::string_view name;
  ScalarType type;
};

// A type is written with the first name that it has here.
constexpr std::array<NamedType, 20> kNamedTypes = {{
    {"f32", ScalarType::kFloat},         {"i32", ScalarType::kInt32},
    {"i64", ScalarType::kInt64},         {"i8", ScalarType::kInt8},
    {"i16", ScalarType::kInt16},         {"f64", ScalarType::kDouble},
    {"f16", ScalarType::kHalf},          {"bf16", ScalarType::kBfloat16},
    {"ui8", ScalarType::kUint8},         {"ui16", ScalarType::kUint16},
    {"ui32", ScalarType::kUint32},       {"ui64", ScalarType::kUint64},
    {"si8", ScalarType::kInt8},          {"si16", ScalarType::kInt16},
    {"si32", ScalarType::kInt32},        {"si64", ScalarType::kInt64},
    {"i1", ScalarType::kBool},           {"cf32", ScalarType::kComplexHalf},
    {"cf64", ScalarType::kComplexFloat}, {"cf128", ScalarType::kComplexDouble},
}};

const NamedType* FindNamed(ScalarType type) {
  const auto* found =
      std::find_if(kNamedTypes.begin(), kNamedTypes.end(),
                   [type](const NamedType& row) { return row.type == type; });
  return found == kNamedTypes.end() ? nullptr : found;
}

// A number is `kind << 24 | bits`. Kinds 1 to 3 were renumbered in 2021.
std::string NameOfNumber(uint32_t number) {
  const uint32_t bits = number & 0xff;
  switch (number >> 24) {
    case 0x00:
      return absl::StrCat("*", bits);
    case 0x10:
      return absl::StrCat("i", bits);
    case 0x01:
    case 0x11:
      return absl::StrCat("si", bits);
    case 0x02:
    case 0x12:
      return absl::StrCat("ui", bits);
    case 0x13:
      return "i1";
    case 0x03:
    case 0x21:
      return absl::StrCat("f", bits);
    case 0x22:
      return absl::StrCat("bf", bits);
    case 0x23:
      return absl::StrCat("cf", bits);
    default:
      return absl::StrCat("kind", number >> 24, "_", bits);
  }
}

// The size that the digits at the end of an opaque or unknown name give.
size_t BytesInName(absl::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  // In a name such as f8E4M3 the last digits are not the width.
  const bool is_width = name.find_first_of("0123456789") == digits ||
                        (digits > 0 && name[digits - 1] == '_');
  uint32_t bits = 0;
  if (!is_width || !absl::SimpleAtoi(name.substr(digits), &bits)) return 0;
  return bits % 8 == 0 && bits <= 1024 ? bits / 8 : 0;
}

}  // namespace

absl::StatusOr<ElementType> ParseElementType(absl::string_view text) {
  constexpr size_t kMaxTypeNameBytes = 32;
  const auto is_name_character = [](char character) {
    return absl::ascii_isalnum(character) || character == '*' ||
           character == '_';
  };
  if (text.empty() || text.size() > kMaxTypeNameBytes ||
      !std::all_of(text.begin(), text.end(), is_name_character)) {
    return Malformed(Quoted(text), " is not an element type");
  }
  ElementType type = {.name = absl::AsciiStrToLower(text)};
  if (absl::ascii_isdigit(text[0])) {
    char* end = nullptr;
    const uint64_t number = std::strtoull(type.name.c_str(), &end, 0);
    if (*end != '\0' || number > UINT32_MAX) {
      return Malformed(Quoted(text), " is not an element type");
    }
    type.before_2022 = number >> 24 >= 1 && number >> 24 <= 3;
    type.name = NameOfNumber(number);
  } else if (type.name[0] == 'x') {
    type.name[0] = '*';
  }
  for (const NamedType& row : kNamedTypes) {
    if (row.name != type.name) continue;
    type.scalar = row.type;
    type.bytes = ElementSize(row.type);
    return type;
  }
  type.bytes = BytesInName(type.name);
  return type;
}

std::string IreeTypeName(ScalarType type) {
  if (const NamedType* row = FindNamed(type)) return std::string(row->name);
  const char* prefix = "*";
  if (type == ScalarType::kQint8 || type == ScalarType::kQint32) prefix = "si";
  if (type == ScalarType::kQuint8) prefix = "ui";
  return absl::StrCat(prefix, ElementSize(type) * 8);
}

bool IreeHasType(ScalarType type) { return FindNamed(type) != nullptr; }

ElementType ElementTypeOf(ScalarType type) {
  return {.name = IreeHasType(type) ? IreeTypeName(type) : ScalarTypeName(type),
          .bytes = ElementSize(type),
          .scalar = type};
}

}  // namespace fleetprof::calls
