#include "server/services.h"

#include <utility>

namespace fleetprof {

RunSource StoredRuns(RunStore& store, RunFilter filter, Call& call) {
  return [&store, &call, filter = std::move(filter)](const RunVisitor& visit) {
    return store.Scan(filter, [&](const RunView& view) {
      RETURN_IF_ERROR(call.Alive());
      return visit(view);
    });
  };
}

}  // namespace fleetprof
