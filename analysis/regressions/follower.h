#ifndef FLEETPROF_ANALYSIS_REGRESSIONS_FOLLOWER_H_
#define FLEETPROF_ANALYSIS_REGRESSIONS_FOLLOWER_H_

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/history/build_order.h"
#include "analysis/history/lines.h"
#include "analysis/regressions/checkpoint.pb.h"
#include "analysis/regressions/reference.h"

namespace fleetprof {

// Whether its runs name no build or, having no branch, are an experiment's or
// of a build that was recorded on a branch that is not watched.
bool IsOffTheLine(const Cohort& cohort, const BuildOrder& order,
                  const Policy& policy);

// One build of a line.
struct Stop {
  const std::string& build() const { return cohort->key.build; }

  size_t rank = 0;  // Of the build on its branch.
  const Cohort* cohort = nullptr;
  const Case* samples = nullptr;  // Null if it only failed.
};

// Goes along one line, build by build, and finds where it was worse than its
// reference. The caller has each build judged.
class Follower {
 public:
  // The builds that it is shown, if they are not all that there are.
  struct Stretch {
    const stored::Checkpoint::Line* state = nullptr;  // As of `after_build`.
    std::string after_build;
    size_t last_rank = SIZE_MAX;
  };

  // `records` are those that the line has so far. They and `line` must outlive
  // this.
  Follower(const Line& line, const BuildOrder& order, const Policy& policy,
           std::vector<const v1::Regression*> records, const Stretch& stretch);

  const Line& line() const { return line_; }
  const std::vector<Stop>& stops() const { return stops_; }
  // The rank of a build of its branch; 0 if there is no such build.
  size_t RankOf(const std::string& build) const;
  // Whether runs that a record's reference came from have been deleted.
  bool HasLostItsReference(const v1::Regression& record) const {
    return lost_.contains(record.id());
  }

  // Adds what `stop` is to be judged against: a case with the references, and
  // one that is the last build that was not broken.
  void AddBases(const Stop& stop, LaunchSet* references, LaunchSet* previous);
  // Takes the two verdicts.
  void Advance(const Stop& stop, const v1::CellComparison& on_reference,
               const v1::CellComparison& on_previous);

  // Records without ids, times or operators. Call it once, at the end.
  std::vector<v1::Regression> Finish();

  // What another needs to go on after the last stop.
  stored::Checkpoint::Line Save() const;

 private:
  struct Track {
    Reference reference;
    std::string last_good;
    // The first of the latest builds whose estimates are all past the margin.
    std::optional<v1::Regression> first_suspect;
    // The launches of those builds until a record opens, or else of the latest
    // that are all past it on the good side.
    Reference row;
    std::optional<v1::Regression> open;
    size_t on_other_devices = 0;  // The latest builds that share none with it.
  };

  void Restore(const stored::Checkpoint::Line& state);
  static Track Restore(const stored::Checkpoint::Track& kept,
                       const LaunchSet& launches);
  static void Save(const std::string& metric, const Track& track,
                   stored::Checkpoint::Track* kept, LaunchSet* launches);
  // The ids of the records in that state that are no longer pending.
  std::set<uint32_t>& TakenLike(const v1::Regression& record);

  void AdvanceFailures(const Stop& stop, const v1::CellComparison& on_previous);
  void AdvanceMetric(const Stop& stop, const v1::MetricComparison& on_reference,
                     const v1::MetricComparison* on_previous);
  static void AdvanceRow(const Stop& stop,
                         const v1::MetricComparison& on_reference,
                         Track& track);
  void AdvanceOnOtherDevices(const std::string& metric, const Stop& stop);
  void TakeUpLostRecords(const Stop& stop);
  static void Open(const std::string& metric, v1::Regression first,
                   Track& track);
  void Close(Track& track, v1::Regression::State state, const Stop& stop);
  void Restart(const std::string& metric, const Stop& stop);
  void ApplyAcceptances(const Stop& stop);

  const Line& line_;
  const BuildOrder& order_;
  std::vector<Stop> stops_;
  // Those that are yet to be reached: accepted, or open with a lost reference.
  std::vector<const v1::Regression*> pending_;
  std::set<uint32_t> lost_;
  std::set<uint32_t> taken_open_;
  std::set<uint32_t> taken_accepted_;
  bool ended_ = false;  // A later build ran its backend without it.
  std::map<std::string, Track, std::less<>> tracks_;
  Track failures_;
  const Stop* sound_ = nullptr;
  // What that points to if it was restored.
  std::unique_ptr<std::pair<Cohort, Stop>> restored_sound_;
  // As its base the latest sound builds, and as its head those since.
  v1::CellComparison pooled_failures_;
  std::vector<v1::Regression> closed_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REGRESSIONS_FOLLOWER_H_
