#ifndef FLEETPROF_SCHEMA_ETDUMP_READER_H_
#define FLEETPROF_SCHEMA_ETDUMP_READER_H_

#include "schema/format.h"

namespace fleetprof {

// ExecuTorch's ETDump in today's layout, v0.1's and the legacy one, with or
// without a size prefix. Trace::format is "etdump", "etdump-v0.1" or
// "etdump-legacy".
extern const Format kEtDumpFormat;

// The memory image of ExecuTorch's older profiler: "raw-profiler".
extern const Format kRawProfilerFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ETDUMP_READER_H_
