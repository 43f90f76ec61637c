#include "schema/calls/frame.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {

absl::StatusOr<Tensor> Value::AsTensor() const {
  if (type.scalar) return Tensor::Create(*type.scalar, shape, data.view());
  return Tensor::Create(ScalarType::kUint8, {static_cast<int64_t>(data.size())},
                        data.view());
}

std::string Value::Describe() const {
  switch (kind) {
    case Kind::kNull:
      return "null";
    case Kind::kScalar:
      return type.name;
    case Kind::kList:
      return absl::StrCat("list of ", items.size());
    case Kind::kSlot:
      return absl::StrCat("!", slot.list, ".", slot.operation,
                          slot.index ? absl::StrCat(" ", *slot.index) : "");
    default:
      return absl::StrCat(kind == Kind::kTensor ? "tensor<" : "buffer<",
                          absl::StrJoin(shape, "x"), shape.empty() ? "" : "x",
                          type.name, ">");
  }
}

absl::StatusOr<uint64_t> CountElements(const Value& value) {
  const uint64_t most = kMaxTensorBytes / std::max<size_t>(value.type.bytes, 1);
  uint64_t count = 1;
  bool empty = false;
  for (const int64_t size : value.shape) {
    empty |= size == 0;
    if (size <= 0) continue;
    if (static_cast<uint64_t>(size) > most / count) {
      return Invalid("the shape of ", Shorten(value.Describe(), 120),
                     " is larger than the limit of ",
                     FormatBytes(kMaxTensorBytes), " a tensor");
    }
    count *= size;
  }
  return empty ? 0 : count;
}

bool IsCallOf(const Frame& call, const std::string& function) {
  return function.empty() || call.name == function ||
         absl::EndsWith(call.name, "." + function);
}

absl::StatusOr<const Value*> FindValue(const Frame& call,
                                       absl::string_view place) {
  const std::string lower = absl::AsciiStrToLower(place);
  absl::string_view rest = lower;
  const bool argument = absl::ConsumePrefix(&rest, "arg");
  const bool named = argument || absl::ConsumePrefix(&rest, "result");
  const auto& values = argument ? call.arguments : call.results;
  const std::vector<Value>* list = values ? &*values : nullptr;
  const Value* found = nullptr;
  for (const absl::string_view step : absl::StrSplit(rest, '.')) {
    size_t index = 0;
    if (!named || !absl::SimpleAtoi(step, &index)) {
      return Invalid(Quoted(place),
                     " is not the name of a value; write arg0, result1 or, "
                     "for an item of a list, arg2.0");
    }
    if (list == nullptr || index >= list->size()) {
      return absl::NotFoundError(absl::StrCat("the call has no ", lower));
    }
    found = &(*list)[index];
    list = &found->items;
  }
  return found;
}

absl::StatusOr<std::string> PathInside(absl::string_view path) {
  if (path.size() > kMaxLabelValueBytes) {
    return Invalid("the path ", Quoted(path), " is longer than the limit of ",
                   kMaxLabelValueBytes, " bytes");
  }
  if (std::any_of(path.begin(), path.end(), absl::ascii_iscntrl) ||
      ToValidUtf8(path) != path) {
    return Invalid("the path ", Quoted(path), " is not printable UTF-8");
  }
  const bool has_drive =
      path.size() > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
  bool leaves = has_drive || path.find_first_of("/\\") == 0;
  std::vector<absl::string_view> steps;
  for (const absl::string_view step :
       absl::StrSplit(path, absl::ByAnyChar("/\\"), absl::SkipEmpty())) {
    leaves |= step == "..";
    if (step != ".") steps.push_back(step);
  }
  if (leaves) {
    return Invalid("the path ", Quoted(path),
                   " leaves the recording's folder; copy the file into the "
                   "folder and name it without \"..\" or a leading \"/\"");
  }
  if (steps.empty()) return Malformed("the path ", Quoted(path), " is no file");
  return absl::StrJoin(steps, "/");
}

}  // namespace fleetprof::calls
