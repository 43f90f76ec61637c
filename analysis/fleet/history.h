#ifndef FLEETPROF_ANALYSIS_FLEET_HISTORY_H_
#define FLEETPROF_ANALYSIS_FLEET_HISTORY_H_

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "analysis/fleet/cohort.h"

// What trends, devices and the overview are made from: each launch's medians,
// and which runs there were, failed ones too.
namespace fleetprof {

// Asked between the steps of long work. A failure ends the work.
using AliveCheck = std::function<absl::Status()>;

// A build's place in the order must not depend on the selection: an old build
// that ran again today is still old. So dates can come from outside it.
using BuildCalendar = std::map<BuildKey, BuildDates>;

// A model on a device type and branch.
struct PlaceKey {
  auto operator<=>(const PlaceKey&) const = default;

  std::string model;
  std::string device_type;
  std::string branch;
};

struct DatedCohort {
  std::shared_ptr<const Cohort> cohort;
  BuildDates dates;  // Its build's, on any device type.
};

// A place's cohorts, in the order of their builds.
using Place = std::vector<DatedCohort>;

struct History {
  // Cohorts must have different keys. Those without a run are left out.
  History(const std::vector<std::shared_ptr<const Cohort>>& cohorts,
          BuildCalendar calendar);

  std::map<PlaceKey, Place> places;
  uint32_t run_count = 0;
  uint32_t failed_run_count = 0;
  std::vector<std::string> warnings;  // What was assumed or left out.
  // If the medians are an instruction's: its name under each signature.
  std::map<std::string, std::string> instruction_names;
};

class HistoryBuilder {
 public:
  // Methods that `selector` does not match are passed over.
  explicit HistoryBuilder(Selector selector) : selector_(std::move(selector)) {}

  // As CohortBuilder::Add.
  void Add(const v1::Run& run, double resolution = 0);

  History Finish(BuildCalendar calendar = {}) &&;

 private:
  const Selector selector_;
  std::map<CohortKey, CohortBuilder> open_;
};

// One build's share of a line.
struct LinePart {
  const Cohort* cohort = nullptr;
  const CohortSeries* series = nullptr;
  size_t position = 0;  // Of the cohort in its place.
};

// Launches whose medians may be set against each other.
struct Line {
  SeriesKey key;
  std::string branch;
  std::vector<LinePart> parts;
};

// Each line has at least one part. They point into `history`.
std::vector<Line> LatencyLines(const History& history);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_HISTORY_H_
