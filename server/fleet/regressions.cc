#include "server/fleet/regressions.h"

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/log.h"
#include "server/compare/page_url.h"
#include "server/fleet/regression_keeper.h"

namespace fleetprof {
namespace {

using v1::Regression;

constexpr size_t kMaxReasonBytes = 1000;

std::string PageOf(const std::string& public_url, const Regression& record) {
  return PageUrl(public_url, "regression", {{"id", absl::StrCat(record.id())}});
}

bool IsChosen(const Selector& selector, const Regression& record) {
  const CaseKey key = KeyOf(record);
  return std::ranges::all_of(selector.matchers, [&](const Matcher& matcher) {
    const std::string* const value =
        matcher.label == "branch" ? &record.branch() : key.Find(matcher.label);
    return value == nullptr || matcher.Matches(*value);
  });
}

class RegressionService : public prometheus::Collectable {
 public:
  RegressionService(const Services& services,
                    std::shared_ptr<LaunchSummaries> summaries)
      : store_(services.store),
        public_url_(services.public_url),
        keeper_(store_, std::move(summaries)) {}

  absl::StatusOr<v1::ListRegressionsResponse> List(
      const v1::ListRegressionsRequest& request, Call& call) {
    ASSIGN_OR_RETURN(const Selector selector,
                     Selector::Parse(request.selector()));
    ASSIGN_OR_RETURN(StoredRegressions stored, keeper_.Current(AliveOf(call)));
    v1::ListRegressionsResponse response;
    for (Regression& record : stored.records) {
      if ((request.all() || record.state() == Regression::STATE_OPEN) &&
          IsChosen(selector, record)) {
        *response.add_regressions() = ForAnAnswer(std::move(record));
      }
    }
    return response;
  }

  absl::StatusOr<Regression> Accept(const v1::AcceptRegressionRequest& request,
                                    Call& call) {
    if (absl::StripAsciiWhitespace(request.reason()).empty() ||
        request.reason().size() > kMaxReasonBytes) {
      return Invalid("give a reason, of at most ", kMaxReasonBytes, " bytes");
    }
    while (true) {
      ASSIGN_OR_RETURN(StoredRegressions stored,
                       keeper_.Current(AliveOf(call)));
      const auto record =
          std::ranges::find(stored.records, request.id(), &Regression::id);
      if (record == stored.records.end()) {
        return absl::NotFoundError(
            absl::StrCat("there is no regression ", request.id()));
      }
      if (record->state() == Regression::STATE_FIXED) {
        return absl::FailedPreconditionError(
            absl::StrCat("regression ", request.id(), " is fixed already"));
      }
      record->set_state(Regression::STATE_ACCEPTED);
      record->set_reason(request.reason());
      const absl::Status put =
          store_.PutRegressions({*record}, stored.revision);
      if (absl::IsAborted(put)) continue;
      RETURN_IF_ERROR(put);
      LogInfo("regression accepted", {{"id", absl::StrCat(request.id())},
                                      {"reason", request.reason()}});
      return ForAnAnswer(std::move(*record));
    }
  }

  // A scrape takes the records as they are stored, and so never waits.
  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::MetricFamily family = {
        .name = "fleetprof_regression_open",
        .help = "1 for each regression that is open.",
        .type = prometheus::MetricType::Gauge};
    const StoredRegressions stored =
        store_.Regressions().value_or(StoredRegressions());
    for (const Regression& record : stored.records) {
      if (record.state() != Regression::STATE_OPEN) continue;
      prometheus::ClientMetric& metric = family.metric.emplace_back();
      metric.label = {{"id", absl::StrCat(record.id())},
                      {"model", record.model()},
                      {"method", record.method()},
                      {"backend", record.backend()},
                      {"device_type", record.device_type()},
                      {"branch", record.branch()},
                      {"metric", record.metric()},
                      {"page", PageOf(public_url_, record)}};
      metric.gauge.value = 1;
    }
    if (family.metric.empty()) return {};
    return {std::move(family)};
  }

 private:
  Regression ForAnAnswer(Regression record) const {
    record.clear_reference();
    record.clear_latest_level();
    record.set_page_url(PageOf(public_url_, record));
    return record;
  }

  Store& store_;
  const std::string public_url_;
  RegressionKeeper keeper_;
};

}  // namespace

void AddRegressionService(Services& services,
                          std::shared_ptr<LaunchSummaries> summaries) {
  const auto service =
      std::make_shared<RegressionService>(services, std::move(summaries));
  services.metrics.push_back(service);
  services.router.AddUnary<v1::ListRegressionsRequest>(
      "Query/ListRegressions", [service](const auto& request, Call& call) {
        return service->List(request, call);
      });
  services.router.AddUnary<v1::AcceptRegressionRequest>(
      "Admin/AcceptRegression", [service](const auto& request, Call& call) {
        return service->Accept(request, call);
      });
}

}  // namespace fleetprof
