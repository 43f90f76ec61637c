#include "schema/calls/frame_parser.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "schema/calls/contents.h"

namespace fleetprof::calls {
namespace {

using NodeKind = YamlNode::Kind;
using Values = std::optional<std::vector<Value>>;

constexpr absl::string_view kBinaryTag = "tag:yaml.org,2002:binary";
constexpr size_t kMaxErrorCharacters = 4000;

// The node under `key`, unless it is absent or null.
const YamlNode* Given(const YamlNode& mapping, absl::string_view key) {
  const YamlNode* node = mapping.Find(key);
  return node == nullptr || node->IsNull() ? nullptr : node;
}

absl::string_view OptionalText(const YamlNode& mapping, absl::string_view key) {
  const YamlNode* node = Given(mapping, key);
  return node == nullptr ? absl::string_view() : node->text;
}

absl::StatusOr<absl::string_view> RequiredText(const YamlNode& mapping,
                                               absl::string_view key) {
  const YamlNode* node = mapping.Find(key);
  if (node != nullptr && node->kind != NodeKind::kScalar) {
    return Malformed("\"", key, "\" must be text, not a list or a mapping");
  }
  if (node == nullptr || node->text.empty()) {
    return Incomplete("\"", key, "\" is missing");
  }
  if (node->text.size() > kMaxNameBytes) {
    return Invalid("\"", key, "\" is longer than the limit of ", kMaxNameBytes,
                   " bytes");
  }
  return node->text;
}

absl::StatusOr<std::optional<uint64_t>> OptionalCount(const YamlNode& mapping,
                                                      absl::string_view key) {
  const YamlNode* node = Given(mapping, key);
  if (node == nullptr) return std::optional<uint64_t>();
  int64_t count = 0;
  if (!absl::SimpleAtoi(node->text, &count) || count < 0) {
    return Malformed("\"", key, "\" must be a whole number, not ",
                     Quoted(node->text));
  }
  return std::optional<uint64_t>(count);
}

absl::Status AddDimension(absl::string_view text, Value* value) {
  if (text.empty()) return Incomplete("a shape lacks a dimension");
  int64_t size = 0;
  if (!absl::SimpleAtoi(text, &size) || size < 0) {
    return Invalid("a shape has the impossible dimension ", Quoted(text));
  }
  if (value->shape.size() == kMaxTensorRank) {
    return Invalid("a shape has more than the limit of ", kMaxTensorRank,
                   " dimensions");
  }
  value->shape.push_back(size);
  return absl::OkStatus();
}

// "1x2x3".
absl::Status AddDimensions(absl::string_view text, Value* value) {
  for (const absl::string_view size :
       absl::StrSplit(text, absl::ByAnyChar("xX"), absl::SkipEmpty())) {
    RETURN_IF_ERROR(AddDimension(size, value));
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> ParseSlot(const YamlNode& node) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(node.tag.substr(1), absl::MaxSplits('.', 1));
  const auto& [list, operation] = parts;
  const bool indexed =
      operation == "get" || operation == "take" || operation == "set";
  if ((list != "input" && list != "output" && list != "blackboard") ||
      (!indexed && operation != "pop" && operation != "push")) {
    return Malformed("a value has the unknown tag ", Quoted(node.tag));
  }
  Value value = {.kind = Value::Kind::kSlot, .slot = {list, operation}};
  if (!indexed) return value;
  if (node.text.empty()) return Malformed(node.tag, " needs an index");
  uint32_t index = 0;
  if (!absl::SimpleAtoi(node.text, &index) || index >= kMaxSlots) {
    return Invalid(node.tag, " needs an index below the limit of ", kMaxSlots,
                   ", not ", Quoted(node.text));
  }
  value.slot.index = index;
  return value;
}

// Reads the values of one frame.
class ValueParser {
 public:
  ValueParser(Data data, ExpansionBudget* budget)
      : keep_(data == Data::kKeep), budget_(budget) {}

  bool generated() const { return generated_; }

  // NOLINTBEGIN(misc-no-recursion): YamlTree bounds the depth.
  absl::StatusOr<Values> ParseList(const YamlNode& mapping,
                                   absl::string_view key) {
    const YamlNode* node = Given(mapping, key);
    if (node == nullptr) return Values();
    if (node->kind != NodeKind::kSequence) {
      return Malformed("\"", key, "\" must be a list");
    }
    std::vector<Value> values;
    values.reserve(node->children.size());
    for (const YamlNode* child : node->children) {
      absl::StatusOr<Value> value = Parse(*child);
      if (!value.ok()) {
        return About(absl::StrCat(key, "[", values.size(), "]"),
                     value.status());
      }
      values.push_back(*std::move(value));
    }
    return Values(std::move(values));
  }

 private:
  absl::StatusOr<Value> Parse(const YamlNode& node) {
    if (node.tag == "!hal.buffer_view") {
      return ParseShortTensor(Value::Kind::kTensor, node.text);
    }
    if (node.tag == "!hal.buffer") {
      return ParseShortTensor(Value::Kind::kBuffer, node.text);
    }
    if (absl::StartsWith(node.tag, "!")) return ParseSlot(node);
    if (node.kind != NodeKind::kMapping) {
      return Malformed(
          "a value must be a mapping with a \"type\", or have a tag such as "
          "!hal.buffer_view");
    }
    ASSIGN_OR_RETURN(const absl::string_view type, RequiredText(node, "type"));
    if (type == "hal.buffer_view") return ParseTensor(node);
    if (type == "value") return ParseScalar(node);
    if (type == "null") return Value();
    if (type == "vm.list" || type == "list") {
      ASSIGN_OR_RETURN(Values items, ParseList(node, "items"));
      return Value{.kind = Value::Kind::kList,
                   .items = std::move(items).value_or(std::vector<Value>())};
    }
    if (type == "buffer_view") return ParseTensor(node);
    if (type != "hal.buffer") {
      return Malformed("a value has the unknown type ", Quoted(type));
    }
    Value buffer = {.kind = Value::Kind::kBuffer};
    RETURN_IF_ERROR(ParseTypeAndShape(node, &buffer));
    RETURN_IF_ERROR(ReadText("", &buffer));
    return buffer;
  }
  // NOLINTEND(misc-no-recursion)

  absl::StatusOr<Value> ParseScalar(const YamlNode& node) const {
    for (const absl::string_view name :
         {"i32", "f32", "i64", "f64", "i8", "i16"}) {
      const YamlNode* number = node.Find(name);
      if (number == nullptr) continue;
      Value value = {.kind = Value::Kind::kScalar};
      ASSIGN_OR_RETURN(value.type, ParseElementType(name));
      std::string bytes;
      RETURN_IF_ERROR(AppendElement(value.type, number->text, &bytes));
      if (name == "i8" && OptionalText(node, "boolean") == "true") {
        value.type = ElementTypeOf(ScalarType::kBool);
      }
      Store(std::move(bytes), &value);
      return value;
    }
    return Incomplete("a scalar has none of i8, i16, i32, i64, f32 and f64");
  }

  // "2x2xf32=1 2 3 4".
  absl::StatusOr<Value> ParseShortTensor(Value::Kind kind,
                                         absl::string_view text) {
    const std::pair<absl::string_view, absl::string_view> sides =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    const absl::string_view left = absl::StripAsciiWhitespace(sides.first);
    const size_t type_start = left.find_last_of("xX") + 1;
    Value value = {.kind = kind};
    RETURN_IF_ERROR(AddDimensions(left.substr(0, type_start), &value));
    ASSIGN_OR_RETURN(value.type, ParseElementType(left.substr(type_start)));
    RETURN_IF_ERROR(ReadText(sides.second, &value));
    return value;
  }

  static absl::Status ParseTypeAndShape(const YamlNode& node, Value* value) {
    if (const YamlNode* shape = Given(node, "shape")) {
      if (shape->kind == NodeKind::kMapping) {
        return Malformed("\"shape\" must be a list, or text such as 1x2x3");
      }
      RETURN_IF_ERROR(AddDimensions(shape->text, value));
      for (const YamlNode* size : shape->children) {
        RETURN_IF_ERROR(AddDimension(size->text, value));
      }
    }
    ASSIGN_OR_RETURN(const absl::string_view name,
                     RequiredText(node, "element_type"));
    ASSIGN_OR_RETURN(value->type, ParseElementType(name));
    ASSIGN_OR_RETURN(const auto exact, OptionalCount(node, "executorch_type"));
    if (exact && *exact <= INT8_MAX && value->type.bytes != 0 &&
        ElementSize(static_cast<ScalarType>(*exact)) == value->type.bytes) {
      value->type = ElementTypeOf(static_cast<ScalarType>(*exact));
    }
    // Only in the dense row-major encoding do the bytes mean elements.
    ASSIGN_OR_RETURN(const auto encoding, OptionalCount(node, "encoding_type"));
    if (encoding.value_or(1) != 1) value->type = {.name = value->type.name};
    return absl::OkStatus();
  }

  absl::StatusOr<Value> ParseTensor(const YamlNode& node) {
    Value value = {.kind = Value::Kind::kTensor};
    RETURN_IF_ERROR(ParseTypeAndShape(node, &value));
    const YamlNode* contents = Given(node, "contents");
    const YamlNode* generator = Given(node, "contents_generator");
    if (contents != nullptr && generator != nullptr) {
      return Malformed("a tensor has both contents and contents_generator");
    }
    if (generator != nullptr) {
      RETURN_IF_ERROR(Generate(*generator, &value));
    } else if (contents == nullptr) {
      RETURN_IF_ERROR(ReadText("", &value));
    } else if (contents->kind != NodeKind::kScalar) {
      return Malformed("\"contents\" must be text; put the list in quotes");
    } else if (contents->tag == kBinaryTag) {
      RETURN_IF_ERROR(ReadBinary(contents->text, &value));
    } else {
      RETURN_IF_ERROR(ReadText(contents->text, &value));
    }
    return value;
  }

  absl::Status ReadBinary(absl::string_view base64, Value* value) const {
    ASSIGN_OR_RETURN(const uint64_t count, CountElements(*value));
    std::string bytes;
    if (!absl::Base64Unescape(base64, &bytes)) {
      return Malformed("the contents of ", value->Describe(),
                       " are not base64");
    }
    const uint64_t needed = count * value->type.bytes;
    if (bytes.size() < needed) {
      return Incomplete(value->Describe(), " needs ", needed, " bytes and has ",
                        bytes.size());
    }
    // IREE wrote the whole buffer behind a view.
    if (value->type.bytes != 0) bytes.resize(needed);
    Store(std::move(bytes), value);
    return absl::OkStatus();
  }

  // No element means zeros, and one fills the tensor.
  absl::Status ReadText(absl::string_view text, Value* value) {
    ASSIGN_OR_RETURN(const uint64_t count, CountElements(*value));
    const size_t size = value->type.bytes;
    if (size == 0) {
      return Incomplete(value->Describe(),
                        " has elements of unknown size or encoding, so it "
                        "needs !!binary contents");
    }
    ASSIGN_OR_RETURN(std::string bytes, ParseElements(value->type, text));
    if (bytes.size() > size && bytes.size() != count * size) {
      const std::string message =
          absl::StrCat(value->Describe(), " needs ", Counted(count, "element"),
                       " and has ", bytes.size() / size);
      return bytes.size() < count * size ? Incomplete(message)
                                         : Malformed(message);
    }
    if (bytes.size() != count * size) {
      RETURN_IF_ERROR(budget_->Spend(count * size));
      if (!keep_) return absl::OkStatus();
      bytes.resize(size);
      bytes.reserve(count * size);
      while (bytes.size() < count * size) {
        bytes.append(bytes, 0, (count * size) - bytes.size());
      }
      bytes.resize(count * size);
    }
    Store(std::move(bytes), value);
    return absl::OkStatus();
  }

  absl::Status Generate(const YamlNode& generator, Value* value) {
    ASSIGN_OR_RETURN(const uint64_t count, CountElements(*value));
    RETURN_IF_ERROR(budget_->Spend(count * value->type.bytes));
    std::string bytes;
    uint32_t seed = 0;
    if (generator.tag == "!tag:iree:identity_matrix" &&
        value->shape.size() == 2) {
      ASSIGN_OR_RETURN(
          bytes, IdentityElements(value->type, keep_ ? value->shape[0] : 0,
                                  value->shape[1]));
    } else if (generator.tag == "!tag:iree:fully_specified_pseudorandom" &&
               absl::SimpleAtoi(generator.text, &seed)) {
      ASSIGN_OR_RETURN(
          bytes, PseudorandomElements(value->type, keep_ ? count : 0, seed));
      generated_ |= !value->type.before_2022;
    } else {
      return Malformed(
          "a generator is !tag:iree:fully_specified_pseudorandom with a seed "
          "or, for a matrix, !tag:iree:identity_matrix");
    }
    Store(std::move(bytes), value);
    return absl::OkStatus();
  }

  void Store(std::string bytes, Value* value) const {
    if (keep_) value->data = Bytes(std::move(bytes));
  }

  const bool keep_;
  ExpansionBudget* budget_;
  bool generated_ = false;
};

absl::Status ParsePath(const YamlNode& mapping, Frame* frame) {
  ASSIGN_OR_RETURN(const absl::string_view path, RequiredText(mapping, "path"));
  ASSIGN_OR_RETURN(frame->path, PathInside(path));
  return absl::OkStatus();
}

absl::Status ParseModule(const YamlNode& root, Frame* frame) {
  const YamlNode* module = Given(root, "module");
  if (module == nullptr) return Incomplete("\"module\" is missing");
  ASSIGN_OR_RETURN(const absl::string_view type, RequiredText(*module, "type"));
  frame->builtin = type == "builtin";
  if (!frame->builtin && type != "bytecode") {
    return Malformed("a module is builtin or bytecode, not ", Quoted(type));
  }
  if (frame->builtin || !OptionalText(*module, "name").empty()) {
    ASSIGN_OR_RETURN(const auto name, RequiredText(*module, "name"));
    frame->name = ToValidUtf8(name);
  }
  if (frame->builtin) return absl::OkStatus();
  frame->sha256 = absl::AsciiStrToLower(OptionalText(*module, "sha256"));
  return ParsePath(*module, frame);
}

absl::Status ParseCall(const YamlNode& root, ValueParser& values,
                       Frame* frame) {
  ASSIGN_OR_RETURN(const auto function, RequiredText(root, "function"));
  frame->name = ToValidUtf8(function);
  ASSIGN_OR_RETURN(frame->arguments, values.ParseList(root, "args"));
  ASSIGN_OR_RETURN(frame->results, values.ParseList(root, "results"));
  ASSIGN_OR_RETURN(frame->duration_ns, OptionalCount(root, "duration_ns"));
  if (const auto error = OptionalText(root, "error"); !error.empty()) {
    frame->error = Shorten(error, kMaxErrorCharacters);
  }
  return absl::OkStatus();
}

absl::Status ParseBody(const YamlNode& root, ValueParser& values,
                       Frame* frame) {
  switch (frame->type) {
    case FrameType::kCall:
      return ParseCall(root, values, frame);
    case FrameType::kModuleLoad:
      return ParseModule(root, frame);
    case FrameType::kContextLoad: {
      frame->from_fleetprof = OptionalText(root, "recorder") == "fleetprof";
      ASSIGN_OR_RETURN(const auto every, OptionalCount(root, "sample_every"));
      frame->sample_every = every.value_or(1);
      return absl::OkStatus();
    }
    case FrameType::kAssign: {
      ASSIGN_OR_RETURN(frame->arguments, values.ParseList(root, "from"));
      ASSIGN_OR_RETURN(frame->results, values.ParseList(root, "to"));
      if (frame->arguments && frame->results &&
          frame->arguments->size() == frame->results->size()) {
        return absl::OkStatus();
      }
      return Incomplete(R"("from" and "to" must be lists of one length)");
    }
    case FrameType::kNumpyLoad:
    case FrameType::kNumpySave: {
      RETURN_IF_ERROR(ParsePath(root, frame));
      if (frame->type == FrameType::kNumpySave) frame->path.clear();
      return values.ParseList(root, "arrays").status();
    }
    default:
      return absl::OkStatus();
  }
}

}  // namespace

FrameType FrameTypeNamed(absl::string_view name) {
  constexpr std::array<std::pair<absl::string_view, FrameType>, 8> kTypes = {{
      {"call", FrameType::kCall},
      {"context_load", FrameType::kContextLoad},
      {"module_load", FrameType::kModuleLoad},
      {"assign", FrameType::kAssign},
      {"blackboard_clear", FrameType::kBlackboardClear},
      {"numpy_load", FrameType::kNumpyLoad},
      {"numpy_save", FrameType::kNumpySave},
      {"requirements", FrameType::kRequirements},
  }};
  for (const auto& [known, type] : kTypes) {
    if (name == known) return type;
  }
  return FrameType::kUnknown;
}

absl::StatusOr<Frame> ParseFrame(const YamlNode& root, Data data,
                                 ExpansionBudget* budget) {
  if (root.kind != NodeKind::kMapping) {
    return Malformed("a frame must be a mapping with a \"type\"");
  }
  ASSIGN_OR_RETURN(const absl::string_view type, RequiredText(root, "type"));
  Frame frame = {.type = FrameTypeNamed(type), .type_name = std::string(type)};
  ValueParser values(data, budget);
  RETURN_IF_ERROR(ParseBody(root, values, &frame));
  frame.generated = values.generated();
  return frame;
}

bool EndsAbruptly(const YamlNode& root) {
  const YamlNode* mapping = &root;
  const YamlNode* last = &root;
  while (!last->delimited && !last->children.empty()) {
    if (last->kind == NodeKind::kMapping) mapping = last;
    last = last->children.back();
  }
  if (last->IsNull() && last->text.empty()) return true;
  if (mapping->delimited) return false;
  const absl::string_view type = OptionalText(*mapping, "type");
  if (type == "hal.buffer_view" || type == "buffer_view") {
    return mapping->Find("contents") == nullptr &&
           mapping->Find("contents_generator") == nullptr;
  }
  return (type == "vm.list" || type == "list") &&
         mapping->Find("items") == nullptr;
}

}  // namespace fleetprof::calls
