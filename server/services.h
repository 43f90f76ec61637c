#ifndef FLEETPROF_SERVER_SERVICES_H_
#define FLEETPROF_SERVER_SERVICES_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analysis/alive.h"
#include "analysis/measure/measure.h"
#include "analysis/run_view.h"
#include "server/router.h"
#include "storage/store.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace fleetprof {

// Looks at a run that is being pushed, before it is stored, and returns what
// to do once it proves new, or null. It is how runs are counted exactly once.
using RunObserver =
    std::function<std::function<void()>(const LoadedRun&, const RunSamples&)>;

// What the parts of the server plug into. It outlives all of them.
struct Services {
  Store& store;
  std::string public_url;  // Of the web page; empty if unknown.
  Router router;
  std::vector<RunObserver> observers;
  // Each is asked for its series at every scrape of /metrics.
  std::vector<std::shared_ptr<prometheus::Collectable>> metrics;
};

inline AliveCheck AliveOf(Call& call) {
  return [&call] { return call.Alive(); };
}

// The runs that match `filter`. It stops when `alive` fails.
RunSource StoredRuns(RunStore& store, RunFilter filter, AliveCheck alive);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_SERVICES_H_
