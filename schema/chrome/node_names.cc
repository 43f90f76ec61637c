#include "schema/chrome/node_names.h"

#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace fleetprof::chrome {
namespace {

// Past this many nodes the names stay as they are, so that the run still opens.
constexpr size_t kMostNodes = 100'000;

struct Node {
  uint32_t kind = 0;     // The first with its name, type and index.
  uint32_t holder = 0;   // The node whose subgraph it is in; 0 if none.
  uint32_t ordinal = 0;  // Among the nameless of its kind in that graph.
};

// Kinds differ by thread too, and a node can run on any.
std::vector<uint32_t> FirstAlike(const std::vector<SliceKind>& kinds) {
  using Key = std::tuple<absl::string_view, absl::string_view, int32_t>;
  absl::flat_hash_map<Key, uint32_t> firsts;
  std::vector<uint32_t> alike;
  alike.reserve(kinds.size());
  for (const SliceKind& kind : kinds) {
    const Key key = {kind.name, kind.op_type, kind.node_index};
    alike.push_back(firsts.try_emplace(key, alike.size()).first->second);
  }
  return alike;
}

// One for each of `nodes`, in which holders come first.
std::vector<std::string> MakeNames(const std::vector<SliceKind>& kinds,
                                   const std::vector<Node>& nodes) {
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, size_t> graphs;
  for (size_t i = 1; i < nodes.size(); ++i) {
    ++graphs[{nodes[i].kind, nodes[i].ordinal}];
  }
  std::vector<std::string> stems(nodes.size());
  std::vector<std::string> names(nodes.size());
  for (size_t i = 1; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const SliceKind& kind = kinds[node.kind];
    const bool nameless = kind.name == kNodeSuffix;
    const bool shared =
        node.holder != 0 && graphs[{node.kind, node.ordinal}] > 1;
    std::string stem = Shorten(
        nameless ? kind.op_type : absl::StripSuffix(kind.name, kNodeSuffix),
        kLongestNodeName);
    if (nameless) absl::StrAppend(&stem, "_", node.ordinal);
    if (shared) stem = absl::StrCat(stems[node.holder], "/", stem);
    if (nameless || shared) names[i] = absl::StrCat(stem, kNodeSuffix);
    stems[i] = Shorten(stem, kLongestNodeName);
  }
  return names;
}

}  // namespace

NodeNames NameNodes(const Recording& recording, const Dialect& dialect,
                    const Nesting& nesting) {
  if (dialect.runtime != Runtime::kOnnxRuntime) return {};
  const std::vector<Slice>& slices = recording.slices;
  const std::vector<uint32_t> alike = FirstAlike(recording.kinds);
  std::vector<Node> nodes(1);
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> known;
  std::vector<uint32_t> outermost(alike.size());  // Spares most a look-up.
  // By parent and kind. Each turn of a loop has a parent of its own.
  absl::flat_hash_map<std::pair<int32_t, uint32_t>, uint32_t> nameless;
  // The node that each slice is, or is in.
  std::vector<uint32_t> within(slices.size());
  NodeNames result = {.nodes = std::vector<uint32_t>(slices.size())};
  for (size_t i = 0; i < slices.size(); ++i) {
    const auto [block, parent] = nesting.places[i];
    if (parent >= 0) within[i] = within[parent];
    if (dialect.parts[slices[i].kind] != Part::kOperator || block < 0) continue;
    Node node = {.kind = alike[slices[i].kind], .holder = within[i]};
    if (recording.kinds[node.kind].name == kNodeSuffix) {
      node.ordinal = nameless[{parent, node.kind}]++;
    }
    const bool plain = node.holder == 0 && node.ordinal == 0;
    uint32_t& number = plain ? outermost[node.kind]
                             : known[{node.kind, node.holder, node.ordinal}];
    if (number == 0) {
      if (nodes.size() == kMostNodes) return {};
      number = nodes.size();
      nodes.push_back(node);
    }
    result.nodes[i] = within[i] = number;
  }
  result.names = MakeNames(recording.kinds, nodes);
  return result;
}

}  // namespace fleetprof::chrome
