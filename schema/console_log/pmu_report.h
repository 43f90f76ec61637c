#ifndef FLEETPROF_SCHEMA_CONSOLE_LOG_PMU_REPORT_H_
#define FLEETPROF_SCHEMA_CONSOLE_LOG_PMU_REPORT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetprof::console_log {

// The NPU's counters, for a whole run or for one delegate.
struct PmuValues {
  std::optional<uint64_t> cycles;
  std::map<uint32_t, uint64_t> counters;  // By the counter's number.
};

// What ExecuTorch's Arm runner prints after its inferences. Values are totals
// over all of them. Zephyr's sample prints only `pmu`.
struct PmuReport {
  std::optional<uint64_t> inferences;
  std::optional<uint64_t> delegations;
  std::optional<uint64_t> backend_cpu_cycles;
  std::optional<uint64_t> runtime_cpu_cycles;
  std::optional<uint64_t> cpu_wait_cycles;
  // From the NPU's cycles and their "(X per inference)".
  std::optional<uint64_t> implied_inferences;
  PmuValues pmu;
  std::map<uint32_t, PmuValues> delegates;
  std::vector<std::string> event_names;  // Of counters 0, 1 and so on.
};

enum class ReportLine : uint8_t {
  kOther,  // Not a line of a report.
  kAdded,
  kNextReport,  // It cannot belong to this report, which is unchanged.
};

// Adds what one line says to `report`. Anything may precede the message.
ReportLine AddReportLine(absl::string_view line, PmuReport* report);

}  // namespace fleetprof::console_log

#endif  // FLEETPROF_SCHEMA_CONSOLE_LOG_PMU_REPORT_H_
