#ifndef FLEETPROF_ANALYSIS_MEASURE_TALLY_H_
#define FLEETPROF_ANALYSIS_MEASURE_TALLY_H_

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace fleetprof {

// What was seen on the way to the samples.
struct LaunchTally {
  void Add(const LaunchTally& other);

  uint32_t runs = 0;
  uint32_t runs_without_launch_id = 0;
  uint32_t runs_with_assumed_clock = 0;
  uint32_t runs_with_dropped_events = 0;
  uint32_t runs_with_failed_checks = 0;
  uint32_t failed_blocks = 0;  // They give no time, nor do the next.
  uint32_t blocks_with_intermediates = 0;
  std::set<std::string> naming_problems;  // Why attached files named nothing.

  static constexpr std::array kCounts = {
      &LaunchTally::runs,
      &LaunchTally::runs_without_launch_id,
      &LaunchTally::runs_with_assumed_clock,
      &LaunchTally::runs_with_dropped_events,
      &LaunchTally::runs_with_failed_checks,
      &LaunchTally::failed_blocks,
      &LaunchTally::blocks_with_intermediates};
};

// Says what was assumed or left out, a sentence each. `subject` goes before the
// nouns: "head" gives "2 head runs ...". It may be empty.
std::vector<std::string> DescribeTally(const LaunchTally& tally,
                                       const std::string& subject = "");

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_TALLY_H_
