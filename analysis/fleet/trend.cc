#include "analysis/fleet/trend.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "analysis/compare/compare.h"
#include "analysis/fleet/operator_history.h"
#include "analysis/fleet/steps.h"
#include "analysis/quantile.h"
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

using Samples = std::vector<const LaunchSample*>;

// The runs of one place in one build or interval.
struct Bucket {
  const Build* build = nullptr;  // The newest.
  uint32_t runs = 0;
  uint32_t failed = 0;
};

// Keys are builds' ranks, or intervals counted from 1970.
struct Buckets {
  absl::flat_hash_map<int64_t, Bucket> all;
  std::set<int64_t> with_failures;
};

double MarginOf(const v1::GetTrendRequest& request) {
  return request.has_margin() ? request.margin() : kDefaultMargin;
}

int64_t IntervalOf(const v1::GetTrendRequest& request, const History& history) {
  if (request.interval_seconds() > 0) return request.interval_seconds();
  int64_t first = INT64_MAX;
  int64_t last = 0;
  for (const auto& [key, place] : history.places) {
    first =
        std::min(first, absl::ToUnixSeconds(place.runs.front().receive_time));
    last = std::max(last, absl::ToUnixSeconds(place.runs.back().receive_time));
  }
  for (const int64_t interval : kRoundIntervals) {
    if (last / interval - first / interval < kRoundIntervalPoints)
      return interval;
  }
  return kRoundIntervals.back();
}

bool ShareABuild(const std::vector<Line>& lines) {
  absl::flat_hash_map<absl::string_view, const Line*> owners;
  for (const Line& line : lines) {
    for (const LaunchSample* sample : line.samples) {
      if (owners.try_emplace(sample->launch->build, &line).first->second !=
          &line) {
        return true;
      }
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
    absl::Time newest = absl::InfinitePast();
    for (const Line& part : family) {
      whole.samples.insert(whole.samples.end(), part.samples.begin(),
                           part.samples.end());
      if (TimeOf(*part.samples.back()) < newest) continue;
      newest = TimeOf(*part.samples.back());
      whole.key.signature = part.key.signature;
    }
    std::stable_sort(whole.samples.begin(), whole.samples.end(),
                     [](const LaunchSample* a, const LaunchSample* b) {
                       return TimeOf(*a) < TimeOf(*b);
                     });
  }
  return joined;
}

PlaceKey PlaceOf(const Line& line) {
  return {line.key.model, line.key.device_type, line.branch};
}

// Adds a line without samples for each place in which runs only failed.
void AddFailedPlaces(const History& history, std::vector<Line>* lines) {
  std::set<PlaceKey> timed;
  for (const Line& line : *lines) timed.insert(PlaceOf(line));
  for (const auto& [key, place] : history.places) {
    if (timed.contains(key) ||
        std::none_of(place.runs.begin(), place.runs.end(),
                     [](const RunNote& run) { return run.failed; })) {
      continue;
    }
    lines->push_back({.key = {.model = key.model,
                              .device_type = key.device_type,
                              .unit = v1::UNIT_UNSPECIFIED,
                              .phase = v1::PHASE_UNSPECIFIED},
                      .branch = key.branch});
  }
}

void KeepNewestLines(const History& history, std::vector<Line>* lines) {
  const auto last_run = [&](const Line& line) {
    return line.samples.empty()
               ? history.places.at(PlaceOf(line)).runs.back().receive_time
               : TimeOf(*line.samples.back());
  };
  std::nth_element(
      lines->begin(), lines->begin() + kMaxSeries, lines->end(),
      [&](const Line& a, const Line& b) { return last_run(a) > last_run(b); });
  lines->resize(kMaxSeries);
}

void DescribeLaunches(const Samples& samples, v1::TrendPoint* point) {
  if (samples.empty()) return;
  std::vector<double> medians;
  absl::flat_hash_set<absl::string_view> devices;
  for (const LaunchSample* sample : samples) {
    medians.push_back(sample->median);
    devices.insert(sample->launch->device);
  }
  std::sort(medians.begin(), medians.end());
  point->set_latency(Quantile(medians, 0.5));
  point->set_p10(Quantile(medians, 0.1));
  point->set_p90(Quantile(medians, 0.9));
  point->set_launch_count(samples.size());
  point->set_device_count(devices.size());
  point->set_run_id(samples.back()->launch->run_id);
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
    std::map<int64_t, Samples> points;
    for (const LaunchSample* sample : line.samples) {
      const Build* build = place.builds.at(sample->launch->build);
      if (const auto key = KeyOf(*build, TimeOf(*sample), by_time)) {
        points[*key].push_back(sample);
      } else {
        ++launches_without_build_;
      }
    }
    Trend trend = {.series = Heading(line, by_time)};
    auto newest = points.rbegin();
    if (newest != points.rend()) trend.latest = newest++->second;
    if (newest != points.rend()) trend.previous = newest->second;

    const std::map<int64_t, v1::Change> steps = StepsOf(points);
    auto failure = buckets.with_failures.rbegin();
    for (size_t i = 0; i < limit_ && failure != buckets.with_failures.rend();
         ++i) {
      points.try_emplace(*failure++);
    }
    while (points.size() > limit_) points.erase(points.begin());
    for (const auto& [key, samples] : points) {
      const Bucket& bucket = buckets.all.at(key);
      const Build& build = *bucket.build;
      v1::TrendPoint& point = *trend.series.add_points();
      point.set_build(build.name);
      *point.mutable_time() =
          ToTimestamp(by_time ? absl::FromUnixSeconds(key * interval_)
                              : build.build_time.value_or(build.first_receipt));
      point.set_run_count(bucket.runs);
      point.set_failed_run_count(bucket.failed);
      DescribeLaunches(samples, &point);
      if (steps.contains(key)) *point.mutable_step() = steps.at(key);
    }
    return trend;
  }

  size_t launches_without_build() const { return launches_without_build_; }

 private:
  bool ByTime(const Line& line, const Place& place) const {
    if (request_.axis() != v1::TREND_AXIS_UNSPECIFIED) {
      return request_.axis() == v1::TREND_AXIS_TIME;
    }
    if (line.samples.empty()) {
      return place.builds.size() == 1 && place.builds.contains("");
    }
    return std::all_of(line.samples.begin(), line.samples.end(),
                       [](const LaunchSample* sample) {
                         return sample->launch->build.empty();
                       });
  }

  std::optional<int64_t> KeyOf(const Build& build, absl::Time time,
                               bool by_time) const {
    if (by_time) return absl::ToUnixSeconds(time) / interval_;
    if (build.name.empty()) return std::nullopt;
    return build.rank;
  }

  const Buckets& BucketsOf(const Place& place, bool by_time) {
    const auto [entry, added] = buckets_.try_emplace({&place, by_time});
    Buckets& buckets = entry->second;
    if (!added) return buckets;
    for (const RunNote& run : place.runs) {
      const auto key = KeyOf(*run.build, run.receive_time, by_time);
      if (!key) continue;
      Bucket& bucket = buckets.all[*key];
      if (bucket.build == nullptr || bucket.build->rank < run.build->rank) {
        bucket.build = run.build;
      }
      ++bucket.runs;
      if (run.failed && bucket.failed++ == 0)
        buckets.with_failures.insert(*key);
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
  std::map<int64_t, v1::Change> StepsOf(
      const std::map<int64_t, Samples>& points) const {
    StepOptions options = {.margin = MarginOf(request_),
                           .resolution = history_.resolution,
                           .series_length = points.size()};
    const size_t tested = std::min(points.size(), limit_ + 2 * kStepWindow);
    absl::flat_hash_map<absl::string_view, uint32_t> devices;
    std::vector<int64_t> keys;
    std::vector<std::vector<StepSample>> values;
    for (auto point = std::prev(points.end(), static_cast<ptrdiff_t>(tested));
         point != points.end(); ++point) {
      keys.push_back(point->first);
      values.emplace_back();
      for (const LaunchSample* sample : point->second) {
        const Launch& launch = *sample->launch;
        options.resolution = std::max(options.resolution, launch.tick);
        // A time of zero is one below the clock's step, and has no logarithm.
        const double least = std::max(history_.resolution, launch.tick) / 2;
        values.back().push_back(
            {devices.try_emplace(launch.device, devices.size()).first->second,
             std::log(std::max(sample->median, least))});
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
