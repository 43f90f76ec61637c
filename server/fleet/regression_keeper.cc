#include "server/fleet/regression_keeper.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/time/clock.h"
#include "analysis/compare/summary.h"
#include "analysis/regressions/update.h"
#include "base/log.h"
#include "proto/values.h"
#include "server/compare/service.h"
#include "server/policy/service.h"

namespace fleetprof {
namespace {

using v1::Regression;

constexpr absl::Duration kShortestRest = absl::Seconds(2);
constexpr int kRestsPerWork = 9;
constexpr int kNiceness = 10;  // So that queries and pushes go first.

// Changes when any of their runs is added, changed or deleted.
uint64_t FingerprintOf(const std::vector<Strand>& strands) {
  uint64_t sum = 0;
  for (const Strand& strand : strands) {
    sum += absl::Hash<std::pair<uint64_t, Sequence>>()(
        {strand.extent.generation, strand.extent.last});
  }
  return sum;
}

}  // namespace

RegressionKeeper::RegressionKeeper(Store& store,
                                   std::shared_ptr<LaunchSummaries> summaries)
    : store_(store),
      summaries_(std::move(summaries)),
      thread_([this] { KeepUp(); }) {}

RegressionKeeper::~RegressionKeeper() {
  stopping_.Notify();
  thread_.join();
}

void RegressionKeeper::KeepUp() {
  setpriority(PRIO_PROCESS, gettid(), kNiceness);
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
  const auto& watched = policy.watched_branches;
  std::vector<Strand> strands;
  if (!watched.empty()) {
    ASSIGN_OR_RETURN(strands,
                     store_.Strands({watched.begin(), watched.end()}, {}));
  }
  ASSIGN_OR_RETURN(const uint64_t builds_revision, store_.BuildsRevision());
  Inputs inputs = {{FingerprintOf(strands), policy_text.revision,
                    builds_revision, stored.revision},
                   {}};
  if (!stored.records.empty()) {
    ASSIGN_OR_RETURN(const auto devices, store_.Devices());
    for (const v1::DeviceContact& device : devices) {
      if (device.retired()) inputs.second.insert(device.device());
    }
  }
  if (inputs == judged_) return stored;

  ASSIGN_OR_RETURN(std::vector<Regression> records,
                   Judge(strands, {stored.records, policy, policy_text.text},
                         inputs.second, alive));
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

absl::StatusOr<std::vector<Regression>> RegressionKeeper::Judge(
    const std::vector<Strand>& strands, const CheckpointBasis& basis,
    const std::set<std::string>& retired_devices, const AliveCheck& alive) {
  std::map<std::string, std::vector<Strand>> branches;
  for (const Strand& strand : strands)
    branches[strand.key.branch].push_back(strand);
  Checkpoints checkpoints;
  std::vector<CohortKey> cohorts;
  for (const auto& [branch, own] : branches) {
    ASSIGN_OR_RETURN(BranchState state,
                     CatchUp(*summaries_, own, basis, alive));
    checkpoints[branch] = std::move(state.checkpoint);
    cohorts.insert(cohorts.end(), state.cohorts.begin(), state.cohorts.end());
  }
  ASSIGN_OR_RETURN(const History history,
                   summaries_->Read(std::move(cohorts), {}, alive));
  ASSIGN_OR_RETURN(const auto order, store_.OrderOfBuilds());
  return UpdateRegressions(
      basis.records,
      {history, *order, basis.policy, retired_devices, std::move(checkpoints)},
      alive);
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
