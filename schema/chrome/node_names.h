#ifndef FLEETPROF_SCHEMA_CHROME_NODE_NAMES_H_
#define FLEETPROF_SCHEMA_CHROME_NODE_NAMES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "schema/chrome/dialect.h"
#include "schema/chrome/nesting.h"
#include "schema/chrome/recording.h"

// Names for ONNX Runtime's nodes that the file does not tell apart.
namespace fleetprof::chrome {

inline constexpr size_t kLongestNodeName = 200;  // Of a part of a made name.

struct NodeNames {
  // Empty if the slice keeps the name that it has.
  absl::string_view Of(size_t slice) const {
    return nodes.empty() ? absl::string_view() : names[nodes[slice]];
  }

  std::vector<uint32_t> nodes;  // For each slice, in `names`; or none.
  std::vector<std::string> names;
};

// A node with no name is numbered among those of its type in its graph, as in
// "Conv_1". One in a subgraph that has a namesake in another graph is named
// after the node that holds it, as in "If_1/MatMul_0". The turns of a loop stay
// one node.
NodeNames NameNodes(const Recording& recording, const Dialect& dialect,
                    const Nesting& nesting);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_NODE_NAMES_H_
