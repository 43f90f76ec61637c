#ifndef FLEETPROF_SCHEMA_EXECUTORCH_APP_READER_H_
#define FLEETPROF_SCHEMA_EXECUTORCH_APP_READER_H_

#include "schema/format.h"

namespace fleetprof {

// The benchmark_results.json of ExecuTorch's Android and Apple benchmark apps.
extern const Format kExecuTorchAppFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_EXECUTORCH_APP_READER_H_
