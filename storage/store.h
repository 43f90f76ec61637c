#ifndef FLEETPROF_STORAGE_STORE_H_
#define FLEETPROF_STORAGE_STORE_H_

#include "storage/artifact_store.h"
#include "storage/build_store.h"
#include "storage/device_store.h"
#include "storage/policy_store.h"
#include "storage/regression_store.h"
#include "storage/run_store.h"
#include "storage/sample_store.h"
#include "storage/summary_store.h"
#include "storage/token_store.h"
#include "storage/upkeep_store.h"

namespace fleetprof {

// All that an engine keeps. Take the narrowest part that serves.
//
// Each is safe to call from any thread, and reads never hold up writes.
// Whatever a call reports as written survives power loss.
class Store : public RunStore,
              public SampleStore,
              public SummaryStore,
              public BuildStore,
              public ArtifactStore,
              public DeviceStore,
              public TokenStore,
              public PolicyStore,
              public RegressionStore,
              public UpkeepStore {};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_STORE_H_
