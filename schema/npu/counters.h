#ifndef FLEETPROF_SCHEMA_NPU_COUNTERS_H_
#define FLEETPROF_SCHEMA_NPU_COUNTERS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "schema/trace.h"

// The names of an Ethos-U's counters in a Trace. Except for kQread, each value
// is an increase, so that a counter's samples add up to its total.
namespace fleetprof::npu {

// The span of a whole inference that was measured in the NPU's cycles alone.
inline constexpr absl::string_view kNpuJob = "NPU job";

inline constexpr absl::string_view kNpuCycles = "NPU cycles";
inline constexpr absl::string_view kNpuJobs = "NPU jobs";
// The byte offset of the executing command. Its ticks are NPU cycles.
inline constexpr absl::string_view kQread = "qread";

// From a runner's report.
inline constexpr absl::string_view kInferences = "inferences";
inline constexpr absl::string_view kCpuCycles = "CPU cycles";
inline constexpr absl::string_view kBackendCpuCycles = "CPU cycles in backend";
inline constexpr absl::string_view kWaitCpuCycles = "CPU cycles waiting";

// Starts the name of every PMU event counter.
inline constexpr absl::string_view kPmuPrefix = "ETHOSU_PMU_";

// The name of the counter for `event`, in the driver's numbering for `model`:
// "ETHOSU_PMU_NPU_ACTIVE", or "ETHOSU_PMU_EVENT_5" if either is unknown.
std::string PmuEventName(absl::string_view model, uint32_t event);

// The width of the memory ports of "u55", "u65" or "u85"; otherwise 0.
int BytesInABeat(absl::string_view model);

// The counter of that name, which is added if it is new. The reference is
// valid until another is added.
Counter& CounterNamed(absl::string_view name, RawUnit unit, Trace* trace);

}  // namespace fleetprof::npu

#endif  // FLEETPROF_SCHEMA_NPU_COUNTERS_H_
