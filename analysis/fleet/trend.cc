#include "analysis/fleet/trend.h"

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "analysis/compare/compare.h"
#include "analysis/fleet/operator_history.h"
#include "analysis/fleet/steps.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr uint32_t kDefaultPoints = 200;
constexpr size_t kMaxSeries = 2'000;
constexpr int64_t kRoundIntervalPoints = 100;
constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr std::array<int64_t, 12> kRoundIntervals = {
    1,         10,        60,   300,      900,       kHour,
    3 * kHour, 6 * kHour, kDay, 7 * kDay, 30 * kDay, 365 * kDay};

// The runs of one place in one build or interval.
struct Bucket {
  const DatedCohort* newest = nullptr;
  uint32_t runs = 0;
  uint32_t failed = 0;
};

// Keys are builds' positions in their place, or intervals counted from 1970.
using Buckets = std::map<int64_t, Bucket>;
using Points = std::map<int64_t, const Level*>;  // Null if runs only failed.

double MarginOf(const v1::GetTrendRequest& request) {
  return request.has_margin() ? request.margin() : kDefaultMargin;
}

int64_t IntervalOf(const v1::GetTrendRequest& request, const History& history) {
  if (request.interval_seconds() > 0) return request.interval_seconds();
  int64_t first = INT64_MAX;
  int64_t last = 0;
  for (const auto& [key, place] : history.places) {
    for (const auto& [cohort, dates] : place) {
      first = std::min(first, absl::ToUnixSeconds(cohort->dates.first_receipt));
      last = std::max(last, absl::ToUnixSeconds(cohort->last_receipt));
    }
  }
  for (const int64_t interval : kRoundIntervals) {
    if (last / interval - first / interval < kRoundIntervalPoints)
      return interval;
  }
  return kRoundIntervals.back();
}

bool ShareABuild(const std::vector<Line>& lines) {
  absl::flat_hash_set<const Cohort*> seen;
  for (const Line& line : lines) {
    for (const LinePart& part : line.parts) {
      if (!seen.insert(part.cohort).second) return true;
    }
  }
  return false;
}

// Without a method, a changed program has a new signature. If each build has
// one signature, they are one method's history; otherwise there is no telling
// which follows which.
std::vector<Line> JoinAcrossPrograms(std::vector<Line> lines) {
  std::map<std::pair<SeriesKey, std::string>, std::vector<Line>> families;
  for (Line& line : lines) {
    SeriesKey key = line.key;
    key.signature.clear();
    std::vector<Line>& family = families[{std::move(key), line.branch}];
    family.push_back(std::move(line));
  }
  std::vector<Line> joined;
  for (auto& [key, family] : families) {
    if (family.size() == 1 || ShareABuild(family)) {
      std::move(family.begin(), family.end(), std::back_inserter(joined));
      continue;
    }
    Line& whole = joined.emplace_back(Line{key.first, key.second, {}});
    for (const Line& line : family) {
      whole.parts.insert(whole.parts.end(), line.parts.begin(),
                         line.parts.end());
    }
    std::sort(whole.parts.begin(), whole.parts.end(),
              [](const LinePart& a, const LinePart& b) {
                return a.position < b.position;
              });
    whole.key.signature = whole.parts.back().series->key.signature;
  }
  return joined;
}

PlaceKey PlaceOf(const Line& line) {
  return {line.key.model, line.key.device_type, line.branch};
}

// Adds a line without parts for each place in which runs only failed.
void AddFailedPlaces(const History& history, std::vector<Line>* lines) {
  std::set<PlaceKey> timed;
  for (const Line& line : *lines) timed.insert(PlaceOf(line));
  for (const auto& [key, place] : history.places) {
    if (timed.contains(key) ||
        std::none_of(place.begin(), place.end(), [](const DatedCohort& one) {
          return one.cohort->failed_runs > 0;
        })) {
      continue;
    }
    lines->push_back({.key = {.model = key.model,
                              .device_type = key.device_type,
                              .unit = v1::UNIT_UNSPECIFIED,
                              .phase = v1::PHASE_UNSPECIFIED},
                      .branch = key.branch});
  }
}

absl::Time LastRunOf(const History& history, const Line& line) {
  absl::Time last = absl::InfinitePast();
  for (const LinePart& part : line.parts) {
    last = std::max(last, part.series->level.newest);
  }
  if (!line.parts.empty()) return last;
  for (const DatedCohort& one : history.places.at(PlaceOf(line))) {
    last = std::max(last, one.cohort->last_receipt);
  }
  return last;
}

void KeepNewestLines(const History& history, std::vector<Line>* lines) {
  std::multimap<absl::Time, Line, std::greater<>> by_time;
  for (Line& line : *lines) {
    const absl::Time last = LastRunOf(history, line);
    by_time.emplace(last, std::move(line));
  }
  lines->resize(kMaxSeries);
  auto newest = by_time.begin();
  for (Line& line : *lines) line = std::move(newest++->second);
}

double ResolutionOf(const Line& line) {
  double resolution = 0;
  for (const LinePart& part : line.parts) {
    resolution = std::max(resolution, part.cohort->resolution);
  }
  return resolution;
}

void DescribeLevel(const Level& level, v1::TrendPoint* point) {
  point->set_latency(level.p50);
  point->set_p10(level.p10);
  point->set_p90(level.p90);
  point->set_launch_count(level.launch_count);
  point->set_device_count(level.devices.size());
  point->set_run_id(level.newest_run_id);
}

class TrendDrawer {
 public:
  TrendDrawer(const v1::GetTrendRequest& request, const History& history)
      : request_(request),
        history_(history),
        interval_(IntervalOf(request, history)),
        limit_(request.limit() > 0 ? request.limit() : kDefaultPoints) {}

  Trend Draw(const Line& line) {
    const Place& place = history_.places.at(PlaceOf(line));
    const bool by_time = ByTime(line, place);
    const Buckets& buckets = BucketsOf(place, by_time);
    Trend trend = {.series = Heading(line, by_time)};
    std::deque<Level> levels;
    Points points =
        by_time ? PointsByTime(line, &levels) : PointsByBuild(line, &trend);
    const std::map<int64_t, v1::Change> steps =
        StepsOf(points, ResolutionOf(line));
    size_t failures = 0;
    for (auto bucket = buckets.rbegin();
         bucket != buckets.rend() && failures < limit_; ++bucket) {
      if (!ShowsFailure(bucket->second)) continue;
      points.try_emplace(bucket->first);
      ++failures;
    }
    while (points.size() > limit_) points.erase(points.begin());
    for (const auto& [key, level] : points) {
      const Bucket& bucket = buckets.at(key);
      v1::TrendPoint& point = *trend.series.add_points();
      point.set_build(bucket.newest->cohort->key.build.name);
      *point.mutable_time() =
          ToTimestamp(by_time ? absl::FromUnixSeconds(key * interval_)
                              : bucket.newest->dates.time());
      point.set_run_count(bucket.runs);
      point.set_failed_run_count(bucket.failed);
      if (level != nullptr) DescribeLevel(*level, &point);
      if (steps.contains(key)) *point.mutable_step() = steps.at(key);
    }
    return trend;
  }

  size_t launches_without_build() const { return launches_without_build_; }

 private:
  // Whether failure explains a bucket with no time. Runs that succeeded may
  // just lack the operator that is followed.
  bool ShowsFailure(const Bucket& bucket) const {
    return FollowsOperator(request_) ? bucket.failed == bucket.runs
                                     : bucket.failed > 0;
  }

  bool ByTime(const Line& line, const Place& place) const {
    if (request_.axis() != v1::TREND_AXIS_UNSPECIFIED) {
      return request_.axis() == v1::TREND_AXIS_TIME;
    }
    if (line.parts.empty()) {
      return place.size() == 1 && place[0].cohort->key.build.name.empty();
    }
    return line.parts.size() == 1 &&
           line.parts[0].cohort->key.build.name.empty();
  }

  int64_t IntervalAt(absl::Time time) const {
    return absl::ToUnixSeconds(time) / interval_;
  }

  Points PointsByBuild(const Line& line, Trend* trend) {
    Points points;
    for (const LinePart& part : line.parts) {
      if (part.cohort->key.build.name.empty()) {
        launches_without_build_ += part.series->samples.size();
        continue;
      }
      points[static_cast<int64_t>(part.position)] = &part.series->level;
      trend->previous = std::exchange(trend->latest, part);
    }
    return points;
  }

  // The points' levels are put in `levels`.
  Points PointsByTime(const Line& line, std::deque<Level>* levels) const {
    std::map<int64_t, std::vector<const Sample*>> intervals;
    for (const LinePart& part : line.parts) {
      for (const Sample& sample : part.series->samples) {
        intervals[IntervalAt(sample.time)].push_back(&sample);
      }
    }
    const double resolution = ResolutionOf(line);
    Points points;
    for (const auto& [key, samples] : intervals) {
      points[key] = &levels->emplace_back(samples, resolution);
    }
    return points;
  }

  const Buckets& BucketsOf(const Place& place, bool by_time) {
    const auto [entry, added] = buckets_.try_emplace({&place, by_time});
    Buckets& buckets = entry->second;
    if (!added) return buckets;
    for (const DatedCohort& dated : place) {
      const Cohort& cohort = *dated.cohort;
      if (by_time) {
        for (const RunNote& run : cohort.runs) {
          Bucket& bucket = buckets[IntervalAt(run.time)];
          bucket.newest = &dated;
          ++bucket.runs;
          bucket.failed += run.failed ? 1 : 0;
        }
      } else if (!cohort.key.build.name.empty()) {
        buckets[&dated - place.data()] = {
            &dated, static_cast<uint32_t>(cohort.runs.size()),
            cohort.failed_runs};
      }
    }
    return buckets;
  }

  v1::TrendSeries Heading(const Line& line, bool by_time) const {
    v1::TrendSeries series;
    series.set_model(line.key.model);
    series.set_method(line.key.method);
    series.set_signature(line.key.signature);
    series.set_device_type(line.key.device_type);
    series.set_branch(line.branch);
    series.set_unit(line.key.unit);
    series.set_traced(line.key.traced);
    series.set_phase(line.key.phase);
    const auto named = history_.instruction_names.find(line.key.signature);
    series.set_operator_name(named == history_.instruction_names.end()
                                 ? request_.operator_name()
                                 : named->second);
    series.set_axis(by_time ? v1::TREND_AXIS_TIME : v1::TREND_AXIS_BUILD);
    if (by_time) series.set_interval_seconds(interval_);
    return series;
  }

  // Looks a little before the points that are shown, so that the first of them
  // can be a step too.
  std::map<int64_t, v1::Change> StepsOf(const Points& points,
                                        double resolution) const {
    const StepOptions options = {.margin = MarginOf(request_),
                                 .resolution = resolution,
                                 .series_length = points.size()};
    const size_t tested = std::min(points.size(), limit_ + 2 * kStepWindow);
    absl::flat_hash_map<size_t, uint32_t> numbers;
    std::vector<int64_t> keys;
    std::vector<std::vector<StepSample>> values;
    for (auto point = std::prev(points.end(), static_cast<ptrdiff_t>(tested));
         point != points.end(); ++point) {
      keys.push_back(point->first);
      values.emplace_back().reserve(point->second->devices.size());
      for (const auto& [device, logs] : point->second->devices) {
        values.back().push_back(
            {numbers.try_emplace(device, numbers.size()).first->second, logs});
      }
    }
    std::map<int64_t, v1::Change> steps;
    for (auto& [at, change] : FindSteps(values, options)) {
      steps[keys[at]] = std::move(change);
    }
    return steps;
  }

  const v1::GetTrendRequest& request_;
  const History& history_;
  const int64_t interval_;
  const size_t limit_;
  std::map<std::pair<const Place*, bool>, Buckets> buckets_;
  size_t launches_without_build_ = 0;
};

}  // namespace

absl::Status ValidateTrendRequest(const v1::GetTrendRequest& request) {
  if (!v1::TrendAxis_IsValid(request.axis())) {
    return Invalid("the axis must be build or time");
  }
  if (request.limit() > kMaxTrendPoints) {
    return Invalid("a series can have at most ", FormatCount(kMaxTrendPoints),
                   " points");
  }
  if (request.instruction_id() < 0) {
    return Invalid("an instruction id cannot be negative");
  }
  return ValidateMargin(MarginOf(request));
}

absl::StatusOr<std::vector<Trend>> DrawTrends(
    const v1::GetTrendRequest& request, const History& history,
    const AliveCheck& alive, std::vector<std::string>* warnings) {
  std::vector<Line> lines = LatencyLines(history);
  // An instruction id means something else in another program.
  if (!request.has_instruction_id())
    lines = JoinAcrossPrograms(std::move(lines));
  if (!FollowsOperator(request)) AddFailedPlaces(history, &lines);
  if (lines.size() > kMaxSeries) {
    warnings->push_back(absl::StrCat(
        "left out the ",
        FormatCount(static_cast<double>(lines.size() - kMaxSeries)),
        " series that ran least recently; narrow the selection to see them"));
    KeepNewestLines(history, &lines);
  }
  const auto order = [](const Line& line) {
    const SeriesKey& key = line.key;
    return std::tie(key.model, key.method, key.device_type, line.branch, key);
  };
  std::sort(lines.begin(), lines.end(),
            [&](const Line& a, const Line& b) { return order(a) < order(b); });

  TrendDrawer drawer(request, history);
  std::vector<Trend> trends;
  for (const Line& line : lines) {
    RETURN_IF_ERROR(alive());
    Trend trend = drawer.Draw(line);
    if (!trend.series.points().empty()) trends.push_back(std::move(trend));
  }
  if (const size_t count = drawer.launches_without_build(); count > 0) {
    warnings->push_back("left out " + Counted(count, "launch", "launches") +
                        " with no build label; a trend by time has them");
  }
  return trends;
}

absl::StatusOr<v1::GetTrendResponse> GetTrend(
    const v1::GetTrendRequest& request, const History& history,
    const AliveCheck& alive) {
  RETURN_IF_ERROR(ValidateTrendRequest(request));
  std::vector<std::string> warnings = history.warnings;
  ASSIGN_OR_RETURN(std::vector<Trend> trends,
                   DrawTrends(request, history, alive, &warnings));
  v1::GetTrendResponse answer;
  answer.set_margin(MarginOf(request));
  for (Trend& trend : trends) *answer.add_series() = std::move(trend.series);
  answer.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return answer;
}

}  // namespace fleetprof
