#ifndef FLEETPROF_SCHEMA_TREE_H_
#define FLEETPROF_SCHEMA_TREE_H_

#include "absl/status/status.h"
#include "schema/trace.h"

namespace fleetprof {

// INVALID_ARGUMENT unless the parents of every slot lead to a root within the
// limit of nesting. Whatever walks up a shape relies on that.
absl::Status CheckTree(const Shape& shape);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_TREE_H_
