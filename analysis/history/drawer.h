#ifndef FLEETPROF_ANALYSIS_HISTORY_DRAWER_H_
#define FLEETPROF_ANALYSIS_HISTORY_DRAWER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <utility>

#include "analysis/history/lines.h"
#include "analysis/history/trend.h"

namespace fleetprof {

// Earlier points of a series change nothing in its trend.
size_t BuildsNeededFor(const v1::GetTrendRequest& request);

// Turns lines into series of points, with their steps.
class TrendDrawer {
 public:
  // The arguments must outlive this.
  TrendDrawer(const v1::GetTrendRequest& request, const History& history,
              const Policy& policy);

  // The series has no point if the line has nothing to show.
  Trend Draw(const Line& line);

  size_t launches_without_build() const { return launches_without_build_; }

 private:
  // The runs of one place in one build or interval.
  struct Bucket {
    const DatedCohort* newest = nullptr;
    uint32_t runs = 0;
    uint32_t failed = 0;
  };
  // Keys are builds' positions in their place, or intervals counted from 1970.
  using Buckets = std::map<int64_t, Bucket>;
  using Points = std::map<int64_t, const Level*>;  // Null if runs only failed.

  // One line while it is drawn.
  struct Sketch {
    const Line& line;
    absl::string_view metric;
    bool by_time = false;
    MetricKind kind = {v1::UNIT_UNSPECIFIED};  // That of the latest build.
    bool positive = true;
    double tick = 0;
    Points points;
    std::deque<Level> levels;  // Those that no cohort keeps.
  };

  uint32_t UnreadBuildsOf(const Line& line) const;
  bool ByTime(const Line& line) const;
  int64_t IntervalAt(absl::Time time) const;
  void PlotByBuild(Sketch& sketch);
  void PlotByTime(Sketch& sketch) const;
  void PlotFailures(Sketch& sketch, const Buckets& buckets) const;
  const Buckets& BucketsOf(const Place& place, bool by_time);
  v1::TrendSeries Heading(const Sketch& sketch) const;
  std::map<int64_t, v1::Change> StepsOf(const Sketch& sketch,
                                        const Buckets& buckets) const;
  // Its failures, and what the policy accepts of it.
  void DescribeBuild(const Sketch& sketch, size_t position,
                     v1::TrendPoint* point) const;
  void JudgeLatest(const Sketch& sketch, Trend* trend);

  const v1::GetTrendRequest& request_;
  const History& history_;
  const Policy& policy_;
  const int64_t interval_;
  const size_t limit_;  // With the points that are skipped.
  LatestVerdicts verdicts_;
  std::map<std::pair<const Place*, bool>, Buckets> buckets_;
  size_t launches_without_build_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_DRAWER_H_
