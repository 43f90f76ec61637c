#ifndef FLEETPROF_SCHEMA_NPU_READER_H_
#define FLEETPROF_SCHEMA_NPU_READER_H_

#include "schema/format.h"

namespace fleetprof {

inline constexpr char kNpuSamplesFormatName[] = "ethos-u-samples";

// An Ethos-U monitor's samples, in any form of schema/npu/capture.h.
//
// Each NPU job is a block. One that ended has a single span, its total; one
// whose end was lost has none. A tick is an NPU cycle, and the jobs are laid
// end to end. Each sample adds to the counters of schema/npu/counters.h.
extern const Format kNpuSamplesFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_NPU_READER_H_
