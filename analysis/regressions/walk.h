#ifndef FLEETPROF_ANALYSIS_REGRESSIONS_WALK_H_
#define FLEETPROF_ANALYSIS_REGRESSIONS_WALK_H_

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analysis/regressions/follower.h"
#include "analysis/regressions/update.h"

namespace fleetprof {

// A case that so many later builds of its model lack is no longer run.
inline constexpr size_t kBuildsUntilRetired = 3;

PlaceKey PlaceOf(const v1::Regression& record);

// Follows every line from its branch's checkpoint through the history.
class Walk {
 public:
  struct Trail {
    Follower follower;
    std::vector<v1::Regression*> records;  // Those of its line.
  };

  // The arguments must outlive this. The history has no build past `last_rank`.
  Walk(const Watched& watched, std::vector<v1::Regression>& records,
       size_t last_rank = SIZE_MAX);

  // Call it once.
  absl::Status JudgeBuilds(const AliveCheck& alive);

  std::deque<Trail>& trails() { return trails_; }

  // At least the last kBuildsUntilRetired builds in which it had a case.
  std::vector<std::string> MeasuredBuilds(const PlaceKey& place) const;

  // Where it has got to, if it is on one branch.
  stored::Checkpoint Save() const;

 private:
  // Puts the latest case of each of its lines before the place's cohorts.
  void Resume(const std::string& branch, const stored::Checkpoint::Place& kept);
  // Null if it begins in the history.
  const stored::Checkpoint::Line* StateOf(const Line& line) const;

  const Watched& watched_;
  History history_;
  std::map<PlaceKey, const stored::Checkpoint::Place*> resumed_;
  std::vector<Line> lines_;
  std::deque<Trail> trails_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REGRESSIONS_WALK_H_
