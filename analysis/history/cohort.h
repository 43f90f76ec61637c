#ifndef FLEETPROF_ANALYSIS_HISTORY_COHORT_H_
#define FLEETPROF_ANALYSIS_HISTORY_COHORT_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "analysis/history/cohort_key.h"
#include "analysis/measure/collector.h"
#include "analysis/stats/difference.h"

namespace fleetprof {

// One launch's value of one metric in one case.
struct Sample {
  absl::Time time() const {
    return launch->receive_time.value_or(absl::UnixEpoch());
  }

  const Launch* launch = nullptr;
  double value = 0;
};

// None if the case has no values of that metric. They point into it.
std::vector<Sample> SamplesOf(const Case& one, absl::string_view metric);

// All that a trend needs of the launches in one of its points.
struct Level {
  struct Device {
    size_t name_hash = 0;
    Moments logs;  // Of its launches' values.
  };

  // There must be a sample. `tick` is the step of their clock.
  Level(absl::Span<const Sample> samples, double tick);

  double p10 = 0;
  double p50 = 0;
  double p90 = 0;
  uint32_t launch_count = 0;
  std::vector<Device> devices;
  Sample newest;
};

struct RunNote {
  std::string device;
  absl::Time time;
  bool failed = false;
};

struct Cohort {
  size_t Bytes() const;  // About how much memory it takes.

  CohortKey key;
  absl::Time first_receipt = absl::InfiniteFuture();
  absl::Time last_receipt = absl::InfinitePast();
  LaunchSet launches;
  // For each case, that of its headline metric, which most trends follow.
  std::vector<std::optional<Level>> levels;
  std::vector<RunNote> runs;
  uint32_t failed_runs = 0;
};

std::shared_ptr<const Cohort> MakeCohort(CohortKey key, LaunchSet launches,
                                         std::vector<RunNote> runs);

class CohortBuilder {
 public:
  // Methods that `selector` does not match are passed over.
  CohortBuilder(CohortKey key, const Selector& selector);

  // Runs come oldest first.
  void Add(const v1::Run& run, const RunSamples& samples);

  std::shared_ptr<const Cohort> Finish() &&;

 private:
  CohortKey key_;
  std::vector<RunNote> runs_;
  LaunchCollector launches_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_COHORT_H_
