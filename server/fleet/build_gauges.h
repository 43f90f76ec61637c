#ifndef FLEETPROF_SERVER_FLEET_BUILD_GAUGES_H_
#define FLEETPROF_SERVER_FLEET_BUILD_GAUGES_H_

#include <memory>

#include "server/fleet/survey_cache.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace fleetprof {

// The fleetprof_latest_build_* gauges: each cell of the overview as series.
// docs/reference/metrics.md lists them.
std::shared_ptr<prometheus::Collectable> NewBuildGauges(
    std::shared_ptr<SurveyCache> cache);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_BUILD_GAUGES_H_
