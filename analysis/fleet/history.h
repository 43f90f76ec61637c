#ifndef FLEETPROF_ANALYSIS_FLEET_HISTORY_H_
#define FLEETPROF_ANALYSIS_FLEET_HISTORY_H_

#include <bitset>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "analysis/launches/collector.h"

// What trends, devices and the overview are made from: each launch's medians,
// and which runs there were, failed ones too.
namespace fleetprof {

// Asked between the steps of long work. A failure ends the work.
using AliveCheck = std::function<absl::Status()>;

// One build of one model on one branch.
struct Build {
  std::string model;
  std::string branch;
  std::string name;  // Empty for runs with no `build` label.
  std::optional<absl::Time> build_time;
  absl::Time first_receipt;
  int64_t rank = 0;  // Higher for a later build; unique in a History.
};

// A model on a device type and branch.
struct PlaceKey {
  auto operator<=>(const PlaceKey&) const = default;

  std::string model;
  std::string device_type;
  std::string branch;
};

struct RunNote {
  absl::Time receive_time;
  const Build* build = nullptr;
  bool failed = false;
};

// A launch that ran several models is a launch in the place of each.
struct Place {
  LaunchSet launches;
  absl::flat_hash_map<std::string, Build*> builds;  // By name.
  std::vector<RunNote> runs;                        // Oldest first.
};

struct DeviceRuns {
  static constexpr uint32_t kRecent = 50;

  uint32_t count = 0;
  uint32_t failed = 0;
  std::bitset<kRecent> recent_failures;
};

struct History {
  // Places point into `builds`, so it can be moved but not copied.
  History() = default;
  History(History&&) = default;
  History& operator=(History&&) = default;

  std::map<std::tuple<std::string, std::string, std::string>, Build> builds;
  std::map<PlaceKey, Place> places;
  absl::flat_hash_map<std::string, DeviceRuns> devices;
  uint32_t run_count = 0;
  uint32_t failed_run_count = 0;
  std::vector<std::string> warnings;  // What was assumed or left out.

  // Only if the medians are an operator's: the step of its clock, and the name
  // that an instruction has under each signature.
  double resolution = 0;
  std::map<std::string, std::string> instruction_names;
};

class HistoryBuilder {
 public:
  // Corrects a build's times from runs that were not added.
  using BuildDater = std::function<absl::Status(Build&)>;

  // Methods that `selector` does not match are passed over.
  explicit HistoryBuilder(Selector selector) : selector_(std::move(selector)) {}

  // Takes a run's stored medians. Runs come oldest first.
  void Add(const v1::Run& run);

  absl::StatusOr<History> Finish(const BuildDater& date = {}) &&;

 private:
  struct OpenPlace {
    explicit OpenPlace(const Selector& selector)
        : launches({.selector = selector}) {}

    Place place;
    LaunchCollector launches;
  };

  Build& BuildOf(const v1::Run& run, const PlaceKey& key, Place& place);

  const Selector selector_;
  std::map<PlaceKey, OpenPlace> open_;
  LaunchTally tally_;
  History history_;
};

// Launches whose medians may be set against each other.
struct Line {
  SeriesKey key;
  std::string branch;
  std::vector<const LaunchSample*> samples;  // Oldest first; at least one.
};

// Steady state, and first inferences for the builds that have nothing else.
std::vector<Line> LatencyLines(const History& history);

// A launch's receipt.
absl::Time TimeOf(const LaunchSample& sample);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_FLEET_HISTORY_H_
