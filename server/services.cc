#include "server/services.h"

#include <utility>

namespace fleetprof {

RunSource StoredRuns(RunStore& store, RunFilter filter, AliveCheck alive) {
  return [&store, alive = std::move(alive),
          filter = std::move(filter)](const RunVisitor& visit) {
    return store.Scan(filter, [&](const RunView& view) {
      RETURN_IF_ERROR(alive());
      return visit(view);
    });
  };
}

}  // namespace fleetprof
