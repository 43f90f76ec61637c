#include "server/verify/check_counter.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxCheckSeries = 1000;

}  // namespace

std::shared_ptr<CheckCounter> CheckCounter::Of(Services& services) {
  for (const auto& metrics : services.metrics) {
    if (auto known = std::dynamic_pointer_cast<CheckCounter>(metrics)) {
      return known;
    }
  }
  auto counter = std::make_shared<CheckCounter>();
  services.metrics.push_back(counter);
  return counter;
}

CheckCounter::CheckCounter()
    : cap_(kMaxCheckSeries),
      checks_("fleetprof_output_checks_total",
              "Runs whose outputs were checked, on the device or against a "
              "bundle.",
              {}) {}

void CheckCounter::Count(const Labels& run, v1::Outcome::Check check) {
  if (check == v1::Outcome::CHECK_UNSPECIFIED) return;
  SeriesCap::SeriesLabels labels = cap_.Admit(SeriesLabelsOf(run));
  // Both series exist from the first check on, so that a first failure is an
  // increase.
  const bool passed = check == v1::Outcome::CHECK_PASSED;
  labels["result"] = "passed";
  checks_.Add(labels).Increment(passed ? 1 : 0);
  labels["result"] = "failed";
  checks_.Add(labels).Increment(passed ? 0 : 1);
}

std::vector<prometheus::MetricFamily> CheckCounter::Collect() const {
  return checks_.Collect();
}

}  // namespace fleetprof
