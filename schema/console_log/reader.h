#ifndef FLEETPROF_SCHEMA_CONSOLE_LOG_READER_H_
#define FLEETPROF_SCHEMA_CONSOLE_LOG_READER_H_

#include "absl/status/statusor.h"
#include "schema/console_log/scanner.h"
#include "schema/format.h"

namespace fleetprof {

// The console log of ExecuTorch's Arm runner: "console-log". Its ETDumps give
// the blocks, in CPU cycles, and its PMU reports the counters of
// schema/npu/counters.h. A report without a dump is one block. Each start of
// the runner is a launch. `recognises` knows a log that has no result yet.
extern const Format kConsoleLogFormat;

// The same for one section of a log.
absl::StatusOr<Trace> DecodeSection(console_log::Section section,
                                    const ReadOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_CONSOLE_LOG_READER_H_
