#include "schema/etrecord/graph.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "rapidjson/error/en.h"
#include "rapidjson/reader.h"

namespace fleetprof {
namespace {

// Each entry of `stack` is "key,path,class".
std::vector<std::string> ModulePaths(absl::string_view stack) {
  std::vector<std::string> paths;
  for (const absl::string_view entry : absl::StrSplit(stack, ';')) {
    const size_t first = entry.find(',');
    const size_t last = entry.rfind(',');
    if (first == last || paths.size() == kMaxNesting) continue;
    paths.push_back(ToValidUtf8(entry.substr(first + 1, last - first - 1)));
  }
  return paths;
}

bool IsInsidePyTorch(absl::string_view file) {
  return absl::StartsWith(file, "torch/") ||
         absl::StrContains(file, "-packages/torch/") ||
         absl::StrContains(file, "-packages\\torch\\") ||
         absl::StrContains(file, "/torch/nn/") ||
         absl::StrContains(file, "/torch/_");
}

// A frame of `traceback` starts with the line: File "a.py", line 13, in forward
std::vector<std::string> SourceFrames(absl::string_view traceback) {
  constexpr absl::string_view kAfterFile = "\", line ";
  std::vector<std::string> own;
  std::vector<std::string> library;
  for (absl::string_view line : absl::StrSplit(traceback, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&line, "File \"")) continue;
    const size_t end = line.rfind(kAfterFile);
    if (end == absl::string_view::npos) continue;
    const absl::string_view file = line.substr(0, end);
    line.remove_prefix(end + kAfterFile.size());
    (IsInsidePyTorch(file) ? library : own)
        .push_back(ToValidUtf8(
            absl::StrCat(file, ":", line.substr(0, line.find(',')))));
  }
  return own.empty() ? library : own;
}

// A node is any object with a `target` and a `metadata.debug_handle`. Graphs
// run to hundreds of megabytes, so no document is built.
class NodeFinder
    : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, NodeFinder> {
 public:
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  bool StartObject() {
    open_.emplace_back();
    return open_.size() <= kMaxNesting;
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    open_.back().key.assign(text, size);
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (open_.empty()) return true;
    absl::string_view value(text, size);
    const std::string& key = open_.back().key;
    if (key == "target") {
      if (!absl::ConsumePrefix(&value, "executorch.exir.dialects.edge.ops.")) {
        absl::ConsumePrefix(&value, "torch.ops.");
      }
      open_.back().node.op_type = ToValidUtf8(value);
    }
    if (open_.size() < 2) return true;
    OpenObject& owner = open_[open_.size() - 2];
    if (owner.key != "metadata") return true;
    if (int64_t handle = 0;
        key == "debug_handle" && absl::SimpleAtoi(value, &handle)) {
      owner.handle = handle;
    } else if (key == "nn_module_stack") {
      owner.node.modules = ModulePaths(value);
    } else if (key == "stack_trace") {
      owner.node.frames = SourceFrames(value);
    }
    return true;
  }

  bool EndObject(rapidjson::SizeType /*members*/) {
    OpenObject& object = open_.back();
    // A `getitem` only picks one of the results of the node before it.
    if (object.handle.has_value() && !object.node.op_type.empty() &&
        !absl::EndsWith(object.node.op_type, "operator.getitem")) {
      nodes_[*object.handle].push_back(std::move(object.node));
    }
    open_.pop_back();
    return true;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  NodesByHandle TakeNodes() { return std::move(nodes_); }

 private:
  struct OpenObject {
    std::string key;  // Of the member being read.
    std::optional<int64_t> handle;
    GraphNode node;
  };

  std::vector<OpenObject> open_;
  NodesByHandle nodes_;
};

}  // namespace

absl::StatusOr<NodesByHandle> ReadGraph(const std::string& json) {
  // Python writes infinities and NaN, which graphs have as arguments.
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag |
                              rapidjson::kParseNanAndInfFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  NodeFinder finder;
  rapidjson::StringStream stream(json.c_str());
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<kFlags>(stream, finder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    return Invalid("objects are nested more than ", kMaxNesting, " deep");
  }
  if (result.IsError()) {
    return Invalid("bad JSON at byte ", result.Offset(), ": ",
                   rapidjson::GetParseError_En(result.Code()));
  }
  return finder.TakeNodes();
}

}  // namespace fleetprof
