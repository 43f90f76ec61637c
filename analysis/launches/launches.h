#ifndef FLEETPROF_ANALYSIS_LAUNCHES_LAUNCHES_H_
#define FLEETPROF_ANALYSIS_LAUNCHES_LAUNCHES_H_

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "fleetprof/v1/run.pb.h"

// Runs boiled down to one sample for each launch, the unit of statistics.
// collector.h makes them.
namespace fleetprof {

// What samples must share to be pooled.
struct SeriesKey {
  auto operator<=>(const SeriesKey&) const = default;

  std::string model;
  std::string method;
  std::string signature;  // Empty if `method` is known.
  std::string device_type;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  bool traced = true;
  v1::Phase phase = v1::PHASE_STEADY;  // Load, first or steady.
};

// One start of the profiled process. Values are those of its first run, unless
// they say otherwise.
struct Launch {
  std::string run_id;  // Empty for a local file.
  std::string device;
  std::string build;
  std::string branch;
  std::string backend;
  std::optional<absl::Time> receive_time;
  std::optional<absl::Time> device_time;
  std::optional<absl::Time> build_time;
  std::optional<double> temperature_celsius;  // The highest in any run.
  std::optional<double> cpu_hz;  // The lowest mean over CPUs in any run.
  std::string governor;
  v1::TracingLevel tracing_level = v1::TRACING_LEVEL_UNSPECIFIED;
  double tick = 1;  // One tick of the run's clock, in the series' unit.
};

// An operator as it is known across launches.
struct OperatorInfo {
  bool operator==(const OperatorInfo&) const = default;

  std::string name;
  std::string type;
  std::string backend;
  std::string module;  // From an ETRecord, as is `source`.
  std::string source;
  int32_t instruction = -1;
  bool delegated = false;  // A delegate call, or inside one.
  bool delegate_call = false;
  bool on_host = true;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  double resolution = 1;  // The step of its clock, in `unit`.
};

// One method's operators in one program, in the order in which they first ran.
using OperatorList = std::vector<OperatorInfo>;

// One launch in one series.
struct LaunchSample {
  std::shared_ptr<const Launch> launch;
  uint32_t count = 0;  // Loads or inferences.
  double median = 0;
  double p90 = 0;
  // Null unless operators were asked for. Launches of one program share it.
  std::shared_ptr<const OperatorList> operators;
  // For each of `operators`: the median of its self time in one inference, or
  // NaN if it did not run in this launch.
  std::vector<double> operator_times;
};

// What was seen on the way to the samples.
struct LaunchTally {
  uint32_t runs = 0;
  uint32_t runs_without_launch_id = 0;
  uint32_t runs_with_assumed_clock = 0;
  uint32_t runs_with_dropped_events = 0;
  // Left to whoever reads the runs: a check needs more than their durations.
  uint32_t runs_with_failed_checks = 0;
  uint32_t failed_blocks = 0;  // Left out, as are the next.
  uint32_t blocks_with_intermediates = 0;
  std::set<std::string> naming_problems;  // Why attached files named nothing.
};

struct LaunchSet {
  // Each series has at least one sample, oldest first.
  std::map<SeriesKey, std::vector<LaunchSample>> series;
  LaunchTally tally;
};

// Says what was assumed or left out, a sentence each. `subject` goes before the
// nouns: "head" gives "2 head runs ...". It may be empty.
std::vector<std::string> DescribeTally(const LaunchTally& tally,
                                       const std::string& subject = "");

// The series that stand for latency: each one in steady state, and those of
// first inferences whose launches have no steady state.
std::vector<SeriesKey> LatencySeries(const LaunchSet& launches);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_LAUNCHES_LAUNCHES_H_
