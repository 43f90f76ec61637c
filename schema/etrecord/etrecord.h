#ifndef FLEETPROF_SCHEMA_ETRECORD_ETRECORD_H_
#define FLEETPROF_SCHEMA_ETRECORD_ETRECORD_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

// ExecuTorch's ETRecord, a zip file that ties instructions to the nodes of the
// exported graph through debug handles. Only its JSON members are opened, never
// its pickles. All text is valid UTF-8.

namespace fleetprof {

using DebugHandles = std::vector<int64_t>;

struct GraphNode {
  std::string op_type;  // "aten.addmm.default"
  // Both outermost first. The model's own module has the empty path.
  std::vector<std::string> modules;  // "", "block1", "block1.conv"
  // Without the frames inside PyTorch, unless there are no others.
  std::vector<std::string> frames;  // "models/convnet.py:43"
};

// A handle can have several nodes, which are in the order of the graph.
using NodesByHandle = absl::flat_hash_map<int64_t, std::vector<GraphNode>>;

struct RecordedDelegate {
  std::string backend;
  // By delegate id as text. Many backends leave it empty.
  absl::flat_hash_map<std::string, DebugHandles> handles;
};

struct RecordedMethod {
  // Both by instruction.
  absl::flat_hash_map<int32_t, DebugHandles> handles;
  absl::flat_hash_map<int32_t, RecordedDelegate> delegates;
  NodesByHandle nodes;
};

struct EtRecord {
  // Those with an instruction map; early records have none.
  std::map<std::string, RecordedMethod> methods;
};

// Whether `data` starts as a zip file does.
bool IsZip(absl::string_view data);

absl::StatusOr<EtRecord> ReadEtRecord(absl::string_view data);

// An ETRecord with only the members that ReadEtRecord opens, and so without
// weights. Equal members give equal bytes.
absl::StatusOr<std::string> ExtractEtRecord(absl::string_view data);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ETRECORD_ETRECORD_H_
