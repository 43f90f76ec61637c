#include "server/fleet/regression_keeper.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "analysis/compare/summary.h"
#include "analysis/regressions/update.h"
#include "base/log.h"
#include "proto/values.h"
#include "re2/re2.h"
#include "server/compare/service.h"
#include "server/policy/service.h"

namespace fleetprof {
namespace {

using v1::Regression;

constexpr absl::Duration kShortestRest = absl::Seconds(2);
constexpr int kRestsPerWork = 9;

Selector WatchedBy(const Policy& policy) {
  const std::string names = absl::StrJoin(
      policy.watched_branches, "|", [](std::string* out, const auto& name) {
        *out += re2::RE2::QuoteMeta(name);
      });
  return {{{"branch", names, false, std::make_shared<re2::RE2>(names)}}};
}

}  // namespace

RegressionKeeper::RegressionKeeper(Store& store,
                                   std::shared_ptr<Summaries> summaries)
    : store_(store),
      summaries_(std::move(summaries)),
      thread_([this] { KeepUp(); }) {}

RegressionKeeper::~RegressionKeeper() {
  stopping_.Notify();
  thread_.join();
}

void RegressionKeeper::KeepUp() {
  const AliveCheck alive = [this] {
    return stopping_.HasBeenNotified() ? absl::CancelledError()
                                       : absl::OkStatus();
  };
  absl::Status last;
  for (absl::Duration rest = kShortestRest;
       !stopping_.WaitForNotificationWithTimeout(rest);) {
    const absl::Time began = absl::Now();
    const absl::Status status = Current(alive).status();
    if (!status.ok() && !absl::IsCancelled(status) && status != last) {
      LogWarning("regressions not updated", {{"reason", status.message()}});
    }
    last = status;
    rest = std::max(kShortestRest, kRestsPerWork * (absl::Now() - began));
  }
}

absl::StatusOr<StoredRegressions> RegressionKeeper::Current(
    const AliveCheck& alive) {
  const absl::MutexLock lock(&mu_);
  while (true) {
    RETURN_IF_ERROR(alive());
    absl::StatusOr<StoredRegressions> updated = Update(alive);
    if (!absl::IsAborted(updated.status())) return updated;
  }
}

absl::StatusOr<StoredRegressions> RegressionKeeper::Update(
    const AliveCheck& alive) {
  // Read first, so that a write fails if another server has seen later runs.
  ASSIGN_OR_RETURN(StoredRegressions stored, store_.Regressions());
  ASSIGN_OR_RETURN(const StoredPolicy policy_text, store_.Policy());
  ASSIGN_OR_RETURN(const Policy policy, ServersPolicy(store_));
  const RunFilter watched = {.selector = WatchedBy(policy)};
  ASSIGN_OR_RETURN(const Catalog::Selection runs,
                   summaries_->catalog().Select(watched.selector, alive));
  ASSIGN_OR_RETURN(const uint64_t builds_revision, store_.BuildsRevision());
  Inputs inputs = {
      {runs.revision, policy_text.revision, builds_revision, stored.revision},
      {}};
  if (!stored.records.empty()) {
    ASSIGN_OR_RETURN(const auto devices, store_.Devices());
    for (const v1::DeviceContact& device : devices) {
      if (device.retired()) inputs.second.insert(device.device());
    }
  }
  if (inputs == judged_) return stored;

  ASSIGN_OR_RETURN(const History history,
                   summaries_->ReadHistory(watched, alive));
  ASSIGN_OR_RETURN(std::vector<Build> builds, store_.Builds());
  const BuildOrder order(std::move(builds));
  ASSIGN_OR_RETURN(
      std::vector<Regression> records,
      UpdateRegressions(stored.records, {history, order, policy, inputs.second},
                        alive));
  std::vector<Regression> changed;
  for (size_t i = 0; i < records.size(); ++i) {
    Regression& record = records[i];
    RETURN_IF_ERROR(Blame(record, alive));
    if (i >= stored.records.size()) {
      *record.mutable_open_time() = ToTimestamp(absl::Now());
    } else if (record.SerializeAsString() ==
               stored.records[i].SerializeAsString()) {
      continue;
    }
    changed.push_back(record);
  }
  if (!changed.empty()) {
    RETURN_IF_ERROR(store_.PutRegressions(changed, stored.revision));
    inputs.first.back() = ++stored.revision;
  }
  judged_ = std::move(inputs);
  return StoredRegressions{std::move(records), stored.revision};
}

absl::Status RegressionKeeper::Blame(Regression& record,
                                     const AliveCheck& alive) const {
  if (record.state() != Regression::STATE_OPEN ||
      !IsDuration(record.metric()) || record.last_good_build().empty() ||
      record.blamed_launch_count() == record.launch_count()) {
    return absl::OkStatus();
  }
  v1::CompareRequest request;
  request.set_base(
      Selector().AndEquals("build", record.last_good_build()).ToString());
  request.set_head(Selector().AndEquals("build", record.build()).ToString());
  request.mutable_selection()->set_selector(
      Selector()
          .AndEquals("model", record.model())
          .AndEquals("device_type", record.device_type())
          .AndEquals("backend", record.backend())
          .AndEquals("branch", record.branch())
          .ToString());
  const auto answer = CompareStored(store_, request, alive);
  // A record does not wait for runs that cannot be read.
  if (!answer.ok()) return alive();
  record.set_blamed_launch_count(record.launch_count());
  for (int i = 0; i < answer->cells_size(); ++i) {
    if (answer->cells(i).method() != record.method()) continue;
    record.set_operator_name(OperatorToBlame(*answer, i));
    if (!record.operator_name().empty()) break;
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
