#include "agent/calls/frame_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "agent/calls/values.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {
namespace {

// One line of base64.
constexpr size_t kLineBytes = 57;
constexpr size_t kLineCharacters = 76;
// Left for the keys that follow a frame's values.
constexpr size_t kSpareBytes = 64 * kKiB;
constexpr size_t kSpareNodes = 64;
constexpr size_t kNodesOfValue = 12;

// Whether every YAML reader takes `text` without quotes for the same string.
bool IsPlainText(absl::string_view text) {
  const auto is_word = [text](absl::string_view word) {
    return absl::EqualsIgnoreCase(text, word);
  };
  const auto words = {"null", "true", "false", "yes", "no",
                      "on",   "off",  "y",     "n"};
  return !text.empty() && absl::ascii_isalpha(text[0]) &&
         std::none_of(words.begin(), words.end(), is_word) &&
         std::all_of(text.begin(), text.end(), [](char character) {
           return absl::ascii_isalnum(character) ||
                  absl::StrContains("._-", character);
         });
}

// `text` in double quotes, in printable ASCII alone.
std::string QuoteForYaml(absl::string_view text) {
  const std::string valid = ToValidUtf8(text);
  std::string quoted = "\"";
  for (size_t at = 0; at < valid.size();) {
    uint32_t code = static_cast<uint8_t>(valid[at++]);
    if (code >= 0xc0) code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
    for (; at < valid.size() && (valid[at] & 0xc0) == 0x80; ++at) {
      code = code << 6 | (valid[at] & 0x3f);
    }
    if (code == '"' || code == '\\') quoted += '\\';
    if (code >= ' ' && code <= '~') {
      quoted += static_cast<char>(code);
    } else if (code <= 0xffff) {
      absl::StrAppendFormat(&quoted, "\\u%04x", code);
    } else {
      absl::StrAppendFormat(&quoted, "\\U%08x", code);
    }
  }
  return quoted + "\"";
}

std::string SpellText(absl::string_view text) {
  return IsPlainText(text) ? std::string(text) : QuoteForYaml(text);
}

// YAML 1.1 takes a number for a float only if it has a point.
std::string SpellFloat(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number < 0 ? "-.inf" : ".inf";
  std::array<char, 32> digits = {};
  std::string text(
      digits.data(),
      std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  if (!absl::StrContains(text, '.')) {
    text.insert(std::min(text.find('e'), text.size()), ".0");
  }
  return text;
}

absl::Status FrameTooLarge() {
  return Invalid("its frame would be larger than the limit of ",
                 FormatBytes(kMaxFrameBytes), " or ",
                 FormatCount(kMaxFrameNodes), " YAML nodes");
}

}  // namespace

FrameWriter::FrameWriter(absl::string_view type, bool first)
    : text_(absl::StrCat(first ? "" : "---\n", "type: ", type, "\n")) {}

void FrameWriter::AddMapping(absl::string_view key) {
  absl::StrAppend(&text_, key, ":\n");
}

void FrameWriter::AddText(absl::string_view key, absl::string_view text) {
  absl::StrAppend(&text_, key, ": ", SpellText(text), "\n");
}

void FrameWriter::AddNumber(absl::string_view key, uint64_t number) {
  absl::StrAppend(&text_, key, ": ", number, "\n");
}

// NOLINTBEGIN(misc-no-recursion): the depth of lists is bounded.
absl::Status FrameWriter::AddValues(absl::string_view key,
                                    const std::vector<CallValue>& values,
                                    int depth) {
  if (depth > kMaxListDepth) {
    return Invalid("lists nest deeper than the limit of ", kMaxListDepth);
  }
  text_.append(size_t{2} * depth, ' ');
  absl::StrAppend(&text_, key, values.empty() ? ": []\n" : ":\n");
  for (const CallValue& value : values) {
    RETURN_IF_ERROR(AddValue(value, depth));
    nodes_ += kNodesOfValue + value.shape.size();
    if (nodes_ > kMaxFrameNodes - kSpareNodes ||
        text_.size() > kMaxFrameBytes - kSpareBytes) {
      return FrameTooLarge();
    }
  }
  return absl::OkStatus();
}

absl::Status FrameWriter::AddValue(const CallValue& value, int depth) {
  std::string indent(size_t{2} * depth, ' ');
  absl::StrAppend(&text_, indent, "- ");
  indent += "  ";
  switch (value.kind) {
    case CallValue::Kind::kNull:
      text_ += "type: 'null'\n";
      return absl::OkStatus();
    case CallValue::Kind::kList:
      text_ += "type: vm.list\n";
      return AddValues("items", value.items, depth + 1);
    case CallValue::Kind::kTensor:
      return AddTensor(value, indent);
    default:
      return AddScalar(value, indent);
  }
}
// NOLINTEND(misc-no-recursion)

absl::Status FrameWriter::AddScalar(const CallValue& value,
                                    absl::string_view indent) {
  ASSIGN_OR_RETURN(const ScalarType type, ScalarTypeOf(value));
  if (type == ScalarType::kBool) {
    // IREE has no scalar of this type.
    absl::StrAppend(&text_, "i8: ", value.integer != 0 ? 1 : 0, "\n", indent,
                    "boolean: true");
  } else if (type == ScalarType::kFloat) {
    absl::StrAppend(&text_,
                    "f32: ", SpellFloat(static_cast<float>(value.real)));
  } else if (type == ScalarType::kDouble) {
    absl::StrAppend(&text_, "f64: ", SpellFloat(value.real));
  } else {
    absl::StrAppend(&text_, IreeTypeName(type), ": ", value.integer);
  }
  absl::StrAppend(&text_, "\n", indent, "type: value\n");
  return absl::OkStatus();
}

absl::Status FrameWriter::AddTensor(const CallValue& value,
                                    absl::string_view indent) {
  const auto type = static_cast<ScalarType>(value.element);
  // Asked first, so that a huge tensor is not copied only to be refused.
  RETURN_IF_ERROR(CountElements({.kind = Value::Kind::kTensor,
                                 .type = ElementTypeOf(type),
                                 .shape = value.shape})
                      .status());
  std::string scratch;
  ASSIGN_OR_RETURN(const auto bytes, RowMajorBytes(value, &scratch));
  const size_t line = indent.size() + 2 + kLineCharacters + 1;
  const size_t needed = text_.size() + ((bytes.size() / kLineBytes + 1) * line);
  if (needed > kMaxFrameBytes) return FrameTooLarge();
  if (needed > text_.capacity()) text_.reserve(needed + (4 * kKiB));

  absl::StrAppend(&text_, "type: hal.buffer_view\n", indent,
                  value.shape.empty() ? "shape: []\n" : "shape:\n");
  for (const int64_t size : value.shape) {
    absl::StrAppend(&text_, indent, "- ", size, "\n");
  }
  AddText(absl::StrCat(indent, "element_type"), IreeTypeName(type));
  if (!IreeHasType(type)) {
    AddNumber(absl::StrCat(indent, "executorch_type"),
              static_cast<uint64_t>(type));
  }
  absl::StrAppend(&text_, indent, "contents: !!binary ",
                  bytes.empty() ? "\"\"\n" : "|\n");
  AddBase64(bytes, absl::StrCat(indent, "  "));
  return absl::OkStatus();
}

void FrameWriter::AddBase64(absl::string_view bytes, absl::string_view indent) {
  constexpr size_t kBatchBytes = 256 * kLineBytes;
  std::string batch;
  for (size_t at = 0; at < bytes.size(); at += kBatchBytes) {
    absl::Base64Escape(bytes.substr(at, kBatchBytes), &batch);
    for (size_t line = 0; line < batch.size(); line += kLineCharacters) {
      text_.append(indent.data(), indent.size());
      text_.append(batch, line, kLineCharacters);
      text_ += '\n';
    }
  }
}

}  // namespace fleetprof::calls
