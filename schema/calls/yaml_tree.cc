#include "schema/calls/yaml_tree.h"

#include <yaml.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"

namespace fleetprof::calls {
namespace {

// What a node costs an alias besides its text.
constexpr uint64_t kNodeWeight = kKiB;

// libyaml compares each %TAG directive with all those before it.
bool HasManyDirectives(absl::string_view text) {
  constexpr int kMaxDirectives = 16;
  int count = 0;
  for (size_t at = text.find("%TAG"); at != absl::string_view::npos;
       at = text.find("%TAG", at + 1)) {
    if (++count > kMaxDirectives) return true;
  }
  return false;
}

absl::Status SyntaxError(const yaml_parser_t& parser, absl::string_view text,
                         uint64_t first_line) {
  const char* problem =
      parser.problem != nullptr ? parser.problem : "out of memory";
  const absl::string_view before = text.substr(0, parser.problem_offset);
  const uint64_t line = parser.error == YAML_READER_ERROR
                            ? std::count(before.begin(), before.end(), '\n')
                            : parser.problem_mark.line;
  const std::string message =
      absl::StrCat("it is not YAML at line ", first_line + line, ": ", problem);
  // The text ran out inside brackets or quotes.
  const bool at_end = parser.error != YAML_READER_ERROR && parser.eof != 0 &&
                      parser.problem_mark.index >= parser.mark.index &&
                      *parser.buffer.pointer == '\0';
  return at_end ? Incomplete(message) : Malformed(message);
}

}  // namespace

const YamlNode* YamlNode::Find(absl::string_view key) const {
  if (kind != Kind::kMapping) return nullptr;
  for (size_t i = 0; i + 1 < children.size(); i += 2) {
    if (children[i]->text == key) return children[i + 1];
  }
  return nullptr;
}

bool YamlNode::IsNull() const {
  return kind == Kind::kScalar && !delimited && tag.empty() &&
         (text.empty() || text == "~" || text == "null");
}

// Turns libyaml's events into nodes.
class YamlTree::Builder {
 public:
  Builder(YamlTree* tree, ExpansionBudget* budget)
      : tree_(tree), budget_(budget) {}

  absl::Status Add(yaml_event_t& event) {
    if (++event_count_ > kMaxFrameNodes) {
      return Invalid("it has more than the limit of ",
                     FormatCount(kMaxFrameNodes), " YAML nodes");
    }
    switch (event.type) {
      case YAML_SCALAR_EVENT:
        return AddScalar(event);
      case YAML_SEQUENCE_START_EVENT: {
        auto& start = event.data.sequence_start;
        return Open(YamlNode::Kind::kSequence, &start.anchor,
                    start.style == YAML_FLOW_SEQUENCE_STYLE);
      }
      case YAML_MAPPING_START_EVENT: {
        auto& start = event.data.mapping_start;
        return Open(YamlNode::Kind::kMapping, &start.anchor,
                    start.style == YAML_FLOW_MAPPING_STYLE);
      }
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: {
        const auto [node, anchor] = open_.back();
        open_.pop_back();
        --event_count_;
        return Place(node, anchor);
      }
      case YAML_ALIAS_EVENT:
        return AddAlias(reinterpret_cast<const char*>(event.data.alias.anchor));
      case YAML_DOCUMENT_START_EVENT:
        if (!std::exchange(started_, true)) return absl::OkStatus();
        return Malformed("a second frame starts without a line of \"---\"");
      default:
        return absl::OkStatus();
    }
  }

 private:
  // It is never destroyed, since all that it owns is in the arena too.
  YamlNode& NewNode() {
    void* place = tree_->arena_.allocate(sizeof(YamlNode), alignof(YamlNode));
    return *new (place)
        YamlNode{.children = std::pmr::vector<const YamlNode*>(&tree_->arena_)};
  }

  absl::string_view Keep(yaml_char_t** text, size_t size) {
    constexpr size_t kMaxCopiedBytes = 256;
    if (size <= kMaxCopiedBytes) {
      auto* copy = static_cast<char*>(tree_->arena_.allocate(size + 1, 1));
      std::memcpy(copy, *text, size + 1);
      return {copy, size};
    }
    const absl::string_view view(reinterpret_cast<const char*>(*text), size);
    tree_->strings_.emplace_back(std::exchange(*text, nullptr));
    return view;
  }

  absl::string_view Keep(yaml_char_t** text) {
    if (*text == nullptr) return {};
    return Keep(text, std::strlen(reinterpret_cast<const char*>(*text)));
  }

  absl::Status AddScalar(yaml_event_t& event) {
    auto& scalar = event.data.scalar;
    YamlNode& node = NewNode();
    node.delimited = scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE ||
                     scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    node.tag = Keep(&scalar.tag);
    node.text = Keep(&scalar.value, scalar.length);
    node.weight = kNodeWeight + node.text.size();
    return Place(&node, Keep(&scalar.anchor));
  }

  absl::Status Open(YamlNode::Kind kind, yaml_char_t** anchor, bool flow) {
    RETURN_IF_ERROR(CheckDepth(1));
    YamlNode& node = NewNode();
    node.kind = kind;
    node.delimited = flow;
    node.weight = kNodeWeight;
    open_.emplace_back(&node, Keep(anchor));
    return absl::OkStatus();
  }

  absl::Status AddAlias(absl::string_view anchor) {
    // An anchor is known only once its node has ended, so no cycle can form.
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      return Malformed("the alias ", Quoted(anchor),
                       " is inside its own anchor, or has none in this frame");
    }
    RETURN_IF_ERROR(budget_->Spend(found->second->weight));
    RETURN_IF_ERROR(CheckDepth(found->second->height));
    return Place(found->second, {});
  }

  absl::Status CheckDepth(size_t height) const {
    if (open_.size() + height <= kMaxYamlDepth) return absl::OkStatus();
    return Invalid("it nests deeper than the limit of ", kMaxYamlDepth);
  }

  absl::Status Place(const YamlNode* node, absl::string_view anchor) {
    if (!anchor.empty()) anchors_[anchor] = node;
    if (open_.empty()) {
      tree_->root_ = node->IsNull() ? nullptr : node;
      return absl::OkStatus();
    }
    YamlNode& parent = *open_.back().first;
    if (parent.kind == YamlNode::Kind::kMapping &&
        parent.children.size() % 2 == 0 && node->text == "<<") {
      return Malformed("merge keys (<<) are not part of the format");
    }
    if (parent.children.empty()) parent.children.reserve(8);
    parent.children.push_back(node);
    parent.weight += node->weight;
    parent.height = std::max(parent.height, node->height + 1);
    return absl::OkStatus();
  }

  YamlTree* tree_;
  ExpansionBudget* budget_;
  bool started_ = false;
  size_t event_count_ = 0;
  std::vector<std::pair<YamlNode*, absl::string_view>> open_;
  absl::flat_hash_map<absl::string_view, const YamlNode*> anchors_;
};

absl::Status YamlTree::Parse(absl::string_view text, uint64_t first_line,
                             ExpansionBudget* budget) {
  root_ = nullptr;
  arena_.release();
  strings_.clear();
  if (text.empty()) return absl::OkStatus();
  if (HasManyDirectives(text)) return Invalid("it has too many %TAG lines");

  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return Invalid("out of memory");
  const absl::Cleanup release = [&parser] { yaml_parser_delete(&parser); };
  yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(
      &parser, reinterpret_cast<const unsigned char*>(text.data()),
      text.size());
  Builder builder(this, budget);
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      return SyntaxError(parser, text, first_line);
    }
    const bool ended = event.type == YAML_STREAM_END_EVENT;
    absl::Status status = builder.Add(event);
    yaml_event_delete(&event);
    if (ended || !status.ok()) return status;
  }
}

}  // namespace fleetprof::calls
