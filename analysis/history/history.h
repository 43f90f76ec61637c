#ifndef FLEETPROF_ANALYSIS_HISTORY_HISTORY_H_
#define FLEETPROF_ANALYSIS_HISTORY_HISTORY_H_

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/history/build_order.h"
#include "analysis/history/cohort.h"

// What trends, devices and the overview are made from: each launch's samples,
// and which runs there were, failed ones too.
namespace fleetprof {

// A model on a device type and branch.
struct PlaceKey {
  auto operator<=>(const PlaceKey&) const = default;

  std::string model;
  std::string device_type;
  std::string branch;
};

inline PlaceKey PlaceOf(const CohortKey& key) {
  return {key.model, key.device_type, key.branch};
}

// A place and a backend.
using StrandKey = std::pair<PlaceKey, std::string>;

struct DatedCohort {
  std::shared_ptr<const Cohort> cohort;
  absl::Time time;  // Its build's.
  // If its runs name no branch: the one on which its build was recorded.
  std::string recorded_branch;
};

// A place's cohorts, in the order of their builds.
using Place = std::vector<DatedCohort>;

struct History {
  // Cohorts must have different keys. Those without a run are left out.
  // `order` was read after their runs, and so has their builds.
  History(const std::vector<std::shared_ptr<const Cohort>>& cohorts,
          const BuildOrder& order);

  std::map<PlaceKey, Place> places;
  std::map<StrandKey, uint32_t> unread_builds;  // Before those that it has.
  uint32_t run_count = 0;
  uint32_t failed_run_count = 0;
  std::vector<std::string> warnings;  // What was assumed or left out.
  // If the samples are an instruction's: by trunk, the signature of the events
  // and the instruction's name.
  std::map<uint64_t, std::pair<std::string, std::string>> instructions;
};

class HistoryBuilder {
 public:
  // Methods that `selector` does not match are passed over.
  explicit HistoryBuilder(Selector selector) : selector_(std::move(selector)) {}

  // Runs come oldest first.
  void Add(const v1::Run& run, const RunSamples& samples);

  History Finish(const BuildOrder& order) &&;

 private:
  const Selector selector_;
  std::map<CohortKey, CohortBuilder> open_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_HISTORY_H_
