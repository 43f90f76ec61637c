#include "server/fleet/build_gauges.h"

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "analysis/judge/wording.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// Well inside Prometheus's default scrape timeout of 10 s.
constexpr absl::Duration kScrapePatience = absl::Seconds(2);

constexpr size_t kMaxMetricSeries = 20'000;

using GaugeLabels = std::vector<prometheus::ClientMetric::Label>;

prometheus::MetricFamily Family(const std::string& suffix, std::string help) {
  return {.name = "fleetprof_latest_build_" + suffix,
          .help = std::move(help),
          .type = prometheus::MetricType::Gauge};
}

void AddGauge(prometheus::MetricFamily& family, GaugeLabels labels,
              double value, const GaugeLabels& more = {}) {
  labels.insert(labels.end(), more.begin(), more.end());
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  metric.gauge.value = value;
}

// Everything that tells one cell from another, so that no series is repeated.
GaugeLabels LabelsOf(const v1::TrendSeries& series) {
  const bool timed = series.unit() != v1::UNIT_UNSPECIFIED;
  const v1::Phase phase = series.phase() == v1::PHASE_UNSPECIFIED
                              ? v1::PHASE_STEADY
                              : series.phase();
  return {{"model", series.model()},
          {"method", series.method()},
          {"signature", series.signature()},
          {"device_type", series.device_type()},
          {"backend", series.backend()},
          {"branch", series.branch()},
          {"phase", timed ? PhaseName(phase) : ""},
          {"traced", series.traced() ? "true" : "false"},
          {"unit", timed ? UnitName(series.unit()) : ""}};
}

std::vector<prometheus::MetricFamily> GaugesOf(const Survey& survey) {
  auto verdicts = Family(
      "verdict",
      "1 for the verdict on the latest build against the one before, else 0.");
  auto ratio = Family(
      "ratio", "The latest build's latency over that of the one before.");
  auto low = Family("ratio_low", "The lower end of the ratio's 95% interval.");
  auto high =
      Family("ratio_high", "The upper end of the ratio's 95% interval.");
  auto values = Family(
      "metric_value",
      "A metric in the latest build; times in seconds, and sizes in bytes.");
  auto changes = Family(
      "metric_change", "A metric's change from the build before; 0.1 is +10%.");
  auto regressions =
      Family("metric_regressed",
             "1 if a metric regressed in the latest build, else 0.");
  for (const v1::OverviewCell& cell : survey.overview.cells()) {
    if (cell.build().empty()) continue;
    const GaugeLabels labels = LabelsOf(cell.trend());
    for (const v1::Verdict verdict :
         {v1::VERDICT_BROKEN, v1::VERDICT_REGRESSED, v1::VERDICT_IMPROVED,
          v1::VERDICT_NO_WORSE, v1::VERDICT_UNCHANGED, v1::VERDICT_INCONCLUSIVE,
          v1::VERDICT_NO_DATA}) {
      AddGauge(verdicts, labels, verdict == cell.verdict() ? 1 : 0,
               {{"verdict",
                 absl::StrReplaceAll(VerdictName(verdict), {{" ", "_"}})}});
    }
    for (const v1::MetricComparison& metric : cell.metrics()) {
      if (!metric.has_head() || values.metric.size() == kMaxMetricSeries)
        continue;
      const GaugeLabels name = {{"metric", metric.name()}};
      const double scale = metric.unit() == v1::UNIT_NANOSECONDS ? 1e-9 : 1;
      AddGauge(values, labels, metric.head() * scale, name);
      if (metric.has_change()) AddGauge(changes, labels, metric.change(), name);
      AddGauge(regressions, labels,
               metric.verdict() == v1::VERDICT_REGRESSED ? 1 : 0, name);
    }
    const v1::Change& change = cell.change();
    if (cell.has_change()) AddGauge(ratio, labels, 1 + change.change());
    if (change.has_low()) AddGauge(low, labels, 1 + change.low());
    if (change.has_high()) AddGauge(high, labels, 1 + change.high());
  }
  std::vector<prometheus::MetricFamily> families;
  for (prometheus::MetricFamily* family :
       {&verdicts, &ratio, &low, &high, &values, &changes, &regressions}) {
    if (!family->metric.empty()) families.push_back(std::move(*family));
  }
  return families;
}

class BuildGauges : public prometheus::Collectable {
 public:
  explicit BuildGauges(std::shared_ptr<SurveyCache> cache)
      : cache_(std::move(cache)) {}

  // An older survey is better than a scrape that fails for every metric.
  std::vector<prometheus::MetricFamily> Collect() const override {
    const absl::Time deadline = absl::Now() + kScrapePatience;
    const AliveCheck patient = [deadline] {
      return absl::Now() < deadline ? absl::OkStatus()
                                    : absl::DeadlineExceededError("");
    };
    const std::shared_ptr<const Survey> survey =
        cache_->Get(patient).value_or(cache_->Last());
    if (survey == nullptr) return {};
    return GaugesOf(*survey);
  }

 private:
  const std::shared_ptr<SurveyCache> cache_;
};

}  // namespace

std::shared_ptr<prometheus::Collectable> NewBuildGauges(
    std::shared_ptr<SurveyCache> cache) {
  return std::make_shared<BuildGauges>(std::move(cache));
}

}  // namespace fleetprof
