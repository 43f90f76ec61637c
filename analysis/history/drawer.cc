#include "analysis/history/drawer.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "analysis/history/operator_history.h"
#include "analysis/history/steps.h"
#include "analysis/measure/readings.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr int64_t kRoundIntervalPoints = 100;
constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr std::array<int64_t, 12> kRoundIntervals = {
    1,         10,        60,   300,      900,       kHour,
    3 * kHour, 6 * kHour, kDay, 7 * kDay, 30 * kDay, 365 * kDay};

int64_t IntervalOf(const v1::GetTrendRequest& request, const History& history) {
  if (request.interval_seconds() > 0) return request.interval_seconds();
  int64_t first = INT64_MAX;
  int64_t last = 0;
  for (const auto& [key, place] : history.places) {
    for (const auto& [cohort, time, branch] : place) {
      first = std::min(first, absl::ToUnixSeconds(cohort->first_receipt));
      last = std::max(last, absl::ToUnixSeconds(cohort->last_receipt));
    }
  }
  for (const int64_t interval : kRoundIntervals) {
    if (last / interval - first / interval < kRoundIntervalPoints)
      return interval;
  }
  return kRoundIntervals.back();
}

// That of the latest build which has one.
absl::string_view HeadlineOf(const Line& line) {
  for (auto part = line.parts.rbegin(); part != line.parts.rend(); ++part) {
    const absl::string_view metric = part->samples->Headline();
    if (!metric.empty()) return metric;
  }
  return {};
}

void DescribeLevel(const Level& level, v1::TrendPoint* point) {
  point->set_latency(level.p50);
  point->set_p10(level.p10);
  point->set_p90(level.p90);
  point->set_launch_count(level.launch_count);
  point->set_device_count(level.devices.size());
  point->set_run_id(level.newest.launch->run_id);
}

// A metric that is only past its budget has not stepped.
bool Stepped(const v1::MetricComparison& metric) {
  const double least =
      metric.higher_is_better() ? -metric.high() : metric.low();
  return metric.verdict() == v1::VERDICT_IMPROVED ||
         (metric.verdict() == v1::VERDICT_REGRESSED && metric.has_low() &&
          least >= metric.margin());
}

// Builds that gave it in another unit are no part of its trend.
bool Has(const Case& one, absl::string_view metric, const MetricKind& kind) {
  const Series* const series = one.Find(metric);
  return series != nullptr && series->kind == kind;
}

// Of each series, with those that are skipped.
size_t PointsAskedFor(const v1::GetTrendRequest& request) {
  constexpr uint32_t kDefaultPoints = 200;
  return size_t{request.skip()} +
         (request.limit() > 0 ? request.limit() : kDefaultPoints);
}

}  // namespace

size_t BuildsNeededFor(const v1::GetTrendRequest& request) {
  return PointsAskedFor(request) + (2 * kStepWindow);
}

TrendDrawer::TrendDrawer(const v1::GetTrendRequest& request,
                         const History& history, const Policy& policy)
    : request_(request),
      history_(history),
      policy_(policy),
      interval_(IntervalOf(request, history)),
      limit_(PointsAskedFor(request)),
      verdicts_(history, policy) {}

Trend TrendDrawer::Draw(const Line& line) {
  Sketch sketch = {.line = line,
                   .metric = request_.metric().empty() ? HeadlineOf(line)
                                                       : request_.metric(),
                   .by_time = ByTime(line)};
  for (const LinePart& part : line.parts) {
    const Series* series = part.samples->Find(sketch.metric);
    if (series == nullptr) continue;
    sketch.kind = series->kind;
    sketch.positive &= series->is_positive();
    sketch.tick = std::max(sketch.tick, series->tick);
  }
  sketch.by_time ? PlotByTime(sketch) : PlotByBuild(sketch);
  if (sketch.points.empty() &&
      (!request_.metric().empty() || FollowsOperator(request_))) {
    return {};
  }
  const Buckets& buckets = BucketsOf(*line.place, sketch.by_time);
  const std::map<int64_t, v1::Change> steps = StepsOf(sketch, buckets);
  PlotFailures(sketch, buckets);
  Points& points = sketch.points;
  Trend trend = {.series = Heading(sketch)};
  trend.series.set_earlier_point_count(
      points.size() - std::min(points.size(), limit_) + UnreadBuildsOf(line));
  while (points.size() > limit_) points.erase(points.begin());
  for (uint32_t i = 0; i < request_.skip() && !points.empty(); ++i) {
    points.erase(std::prev(points.end()));
  }
  for (const auto& [key, level] : points) {
    const Bucket& bucket = buckets.at(key);
    v1::TrendPoint& point = *trend.series.add_points();
    point.set_build(bucket.newest->cohort->key.build);
    *point.mutable_time() =
        ToTimestamp(sketch.by_time ? absl::FromUnixSeconds(key * interval_)
                                   : bucket.newest->time);
    point.set_run_count(bucket.runs);
    point.set_failed_run_count(bucket.failed);
    if (level != nullptr) DescribeLevel(*level, &point);
    if (steps.contains(key)) *point.mutable_step() = steps.at(key);
    if (!sketch.by_time) DescribeBuild(sketch, key, &point);
  }
  if (!sketch.by_time && !FollowsOperator(request_))
    JudgeLatest(sketch, &trend);
  return trend;
}

void TrendDrawer::DescribeBuild(const Sketch& sketch, size_t position,
                                v1::TrendPoint* point) const {
  const Line& line = sketch.line;
  const Cohort& cohort = line.CohortAt(position);
  absl::flat_hash_set<const Launch*> failed;
  for (const Failure& failure : cohort.launches.failures) {
    if (failure.Concerns(line.key)) failed.insert(failure.launch.get());
  }
  const auto part =
      std::ranges::lower_bound(line.parts, position, {}, &LinePart::position);
  if (part != line.parts.end() && part->position == position) {
    const Case& one = *part->samples;
    for (size_t i = 0; i < one.wrong.size(); ++i) {
      if (one.wrong[i]) failed.insert(one.launches[i].get());
    }
  }
  point->set_failed_launch_count(failed.size());
  if (policy_.acceptances.empty()) return;
  const Subject subject = {line.key, cohort.key.build, cohort.key.branch};
  point->set_accepted(policy_.RuleFor(subject, sketch.metric).reason);
}

// The latest build's step is the verdict that a comparison would give.
void TrendDrawer::JudgeLatest(const Sketch& sketch, Trend* trend) {
  if (!sketch.points.contains(static_cast<int64_t>(sketch.line.end))) return;
  const auto [previous_build, cell] = verdicts_.Of(sketch.line);
  if (cell == nullptr) return;
  trend->previous_build = previous_build;
  trend->latest = *cell;
  v1::TrendPoint& point = *trend->series.mutable_points()->rbegin();
  point.set_verdict(cell->verdict());
  point.set_finding(cell->finding());
  point.clear_step();
  const v1::MetricComparison* metric = FindComparison(*cell, sketch.metric);
  if (metric != nullptr && Stepped(*metric)) {
    *point.mutable_step() = ChangeOf(*metric);
  }
}

uint32_t TrendDrawer::UnreadBuildsOf(const Line& line) const {
  const auto unread = history_.unread_builds.find(
      {PlaceOf(line.CohortAt(line.end).key), line.key.backend});
  return unread == history_.unread_builds.end() || ByTime(line)
             ? 0
             : unread->second;
}

bool TrendDrawer::ByTime(const Line& line) const {
  if (request_.axis() != v1::TREND_AXIS_UNSPECIFIED) {
    return request_.axis() == v1::TREND_AXIS_TIME;
  }
  return line.CohortAt(line.end).key.build.empty();
}

int64_t TrendDrawer::IntervalAt(absl::Time time) const {
  return absl::ToUnixSeconds(time) / interval_;
}

void TrendDrawer::PlotByBuild(Sketch& sketch) {
  for (const auto& [samples, position] : sketch.line.parts) {
    const Cohort& cohort = sketch.line.CohortAt(position);
    const auto key = static_cast<int64_t>(position);
    if (cohort.key.build.empty()) {
      launches_without_build_ += samples->launches.size();
    } else if (!Has(*samples, sketch.metric, sketch.kind)) {
      continue;
    } else if (samples->Headline() == sketch.metric) {
      sketch.points[key] =
          &*cohort.levels[samples - cohort.launches.cases.data()];
    } else if (const auto own = SamplesOf(*samples, sketch.metric);
               !own.empty()) {
      sketch.points[key] = &sketch.levels.emplace_back(own, sketch.tick);
    }
  }
}

void TrendDrawer::PlotByTime(Sketch& sketch) const {
  std::map<int64_t, std::vector<Sample>> intervals;
  for (const LinePart& part : sketch.line.parts) {
    if (!Has(*part.samples, sketch.metric, sketch.kind)) continue;
    for (const Sample& sample : SamplesOf(*part.samples, sketch.metric)) {
      intervals[IntervalAt(sample.time())].push_back(sample);
    }
  }
  for (const auto& [key, samples] : intervals) {
    sketch.points[key] = &sketch.levels.emplace_back(samples, sketch.tick);
  }
}

// Adds the points that have no value but must be seen: those that failed, and
// the latest.
void TrendDrawer::PlotFailures(Sketch& sketch, const Buckets& buckets) const {
  const Line& line = sketch.line;
  const auto is_shown = [&](int64_t key, const Bucket& bucket) {
    // Runs that succeeded may just lack the operator that is followed.
    if (FollowsOperator(request_)) return bucket.failed == bucket.runs;
    if (sketch.by_time) return bucket.failed > 0;
    return std::cmp_equal(key, line.end) ||
           (std::cmp_less(key, line.end) && line.FailedAt(key));
  };
  for (const auto& [key, bucket] : buckets) {
    if (!sketch.points.contains(key) && is_shown(key, bucket)) {
      sketch.points.try_emplace(key);
    }
  }
}

const TrendDrawer::Buckets& TrendDrawer::BucketsOf(const Place& place,
                                                   bool by_time) {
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
    } else if (!cohort.key.build.empty()) {
      buckets[&dated - place.data()] = {
          &dated, static_cast<uint32_t>(cohort.runs.size()),
          cohort.failed_runs};
    }
  }
  return buckets;
}

v1::TrendSeries TrendDrawer::Heading(const Sketch& sketch) const {
  const Line& line = sketch.line;
  v1::TrendSeries series;
  SetKey(line.key, &series);
  series.set_branch(line.CohortAt(line.end).key.branch);
  series.set_metric(std::string(sketch.metric));
  SetKind(sketch.kind, &series);
  series.set_phase(PhaseOf(sketch.metric));
  series.set_operator_name(request_.operator_name());
  if (request_.has_instruction_id()) {
    const auto& [signature, name] =
        history_.instructions.at(line.parts.back().samples->program.trunk);
    series.set_signature(signature);
    series.set_operator_name(name);
  }
  series.set_axis(sketch.by_time ? v1::TREND_AXIS_TIME : v1::TREND_AXIS_BUILD);
  if (sketch.by_time) series.set_interval_seconds(interval_);
  return series;
}

// Looks a little before the points that are shown, so that the first of them
// can be a step too.
std::map<int64_t, v1::Change> TrendDrawer::StepsOf(
    const Sketch& sketch, const Buckets& buckets) const {
  // Windows are tested on logarithms.
  if (!sketch.positive) return {};
  const Points& points = sketch.points;
  const size_t tested = std::min(points.size(), BuildsNeededFor(request_));
  const absl::string_view headline = HeadlineOf(sketch.line);
  const bool promoted = sketch.metric == kFirstInference
                            ? headline == kFirstInference
                            : FindMetric(sketch.metric) == nullptr &&
                                  FindMetric(headline) == nullptr;
  StepOptions options = {
      .unit = sketch.kind.unit, .tick = sketch.tick, .series_length = tested};
  absl::flat_hash_map<size_t, uint32_t> numbers;
  std::vector<int64_t> keys;
  std::vector<StepPoint> values;
  for (auto point = std::prev(points.end(), static_cast<ptrdiff_t>(tested));
       point != points.end(); ++point) {
    const CohortKey& at = buckets.at(point->first).newest->cohort->key;
    const Subject subject = {sketch.line.key, at.build, at.branch};
    options.exact = policy_.IsDeterministic(subject);
    keys.push_back(point->first);
    StepPoint& value = values.emplace_back(
        StepPoint{.rule = policy_.RuleFor(subject, sketch.metric, promoted,
                                          sketch.kind.better)});
    value.devices.reserve(point->second->devices.size());
    for (const auto& [device, logs] : point->second->devices) {
      value.devices.push_back(
          {numbers.try_emplace(device, numbers.size()).first->second, logs});
    }
  }
  std::map<int64_t, v1::Change> steps;
  for (auto& [at, change] : FindSteps(values, options)) {
    steps[keys[at]] = std::move(change);
  }
  return steps;
}

}  // namespace fleetprof
