#ifndef FLEETPROF_SCHEMA_ETRECORD_GRAPH_H_
#define FLEETPROF_SCHEMA_ETRECORD_GRAPH_H_

#include <string>

#include "absl/status/statusor.h"
#include "schema/etrecord/etrecord.h"

namespace fleetprof {

// Finds the nodes with a debug handle in the JSON of an exported program, those
// in the bodies of loops and branches too.
absl::StatusOr<NodesByHandle> ReadGraph(const std::string& json);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ETRECORD_GRAPH_H_
