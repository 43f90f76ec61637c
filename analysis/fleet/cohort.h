#ifndef FLEETPROF_ANALYSIS_FLEET_COHORT_H_
#define FLEETPROF_ANALYSIS_FLEET_COHORT_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "analysis/launches/collector.h"
#include "analysis/stats/difference.h"

// A cohort is the runs of one build of one model on one branch and device type.
// No launch spans two, so each is summed up alone and can be kept.
namespace fleetprof {

struct BuildKey {
  auto operator<=>(const BuildKey&) const = default;

  std::string model;
  std::string branch;
  std::string name;  // Empty for runs with no `build` label.
};

struct CohortKey {
  static CohortKey Of(const v1::Run& run);
  auto operator<=>(const CohortKey&) const = default;

  // Its value of a label, or null if that is not one of its four.
  const std::string* Find(absl::string_view label) const;

  BuildKey build;
  std::string device_type;
};

// What orders builds.
struct BuildDates {
  static BuildDates Of(const v1::Run& run);

  // Keeps the earlier of each.
  void Merge(const BuildDates& other);
  absl::Time time() const {
    return built == absl::InfiniteFuture() ? first_receipt : built;
  }

  absl::Time built = absl::InfiniteFuture();  // If a run declares it.
  absl::Time first_receipt = absl::InfiniteFuture();
};

// One launch in one series. The fields are those of Launch and LaunchSample.
struct Sample {
  std::string run_id;
  std::string device;
  absl::Time time;
  double median = 0;
  double p90 = 0;
  std::optional<double> temperature_celsius;
  std::optional<double> cpu_hz;
};

// All that a trend needs of the launches in one of its points.
struct Level {
  struct Device {
    size_t name_hash = 0;
    Moments logs;  // Of its launches' medians.
  };

  // There must be a sample. `resolution` is the step of their clock.
  Level(absl::Span<const Sample* const> samples, double resolution);

  double p10 = 0;
  double p50 = 0;
  double p90 = 0;
  uint32_t launch_count = 0;
  std::vector<Device> devices;
  absl::Time newest = absl::InfinitePast();
  std::string newest_run_id;
};

struct CohortSeries {
  SeriesKey key;
  std::vector<Sample> samples;
  Level level;
};

struct RunNote {
  std::string device;
  absl::Time time;
  bool failed = false;
};

struct Cohort {
  size_t Bytes() const;  // About how much memory it takes.

  CohortKey key;
  BuildDates dates;
  absl::Time last_receipt = absl::InfinitePast();
  // Steady state, and first inferences where there is nothing else.
  std::vector<CohortSeries> series;
  std::vector<RunNote> runs;
  uint32_t failed_runs = 0;
  double resolution = 0;  // The coarsest step of its runs' clocks.
  LaunchTally tally;
};

class CohortBuilder {
 public:
  // Methods that `selector` does not match are passed over.
  CohortBuilder(CohortKey key, const Selector& selector);

  // Takes a run's stored medians. Runs come oldest first. `resolution` is the
  // step of the medians, if it may be coarser than a tick.
  void Add(const v1::Run& run, double resolution = 0);

  std::shared_ptr<const Cohort> Finish() &&;

 private:
  Cohort cohort_;
  LaunchCollector launches_;
  uint32_t runs_with_assumed_clock_ = 0;
  uint32_t untimed_runs_without_launch_id_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_COHORT_H_
