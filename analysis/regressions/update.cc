#include "analysis/regressions/update.h"

#include <algorithm>
#include <utility>

#include "analysis/regressions/walk.h"
#include "base/status.h"

namespace fleetprof {
namespace {

using v1::Regression;

class Updater {
 public:
  Updater(std::vector<Regression> records, const Watched& watched)
      : watched_(watched), records_(std::move(records)) {}

  absl::StatusOr<std::vector<Regression>> Update(const AliveCheck& alive) && {
    Walk walk(watched_, records_);
    RETURN_IF_ERROR(walk.JudgeBuilds(alive));
    for (auto& [follower, own] : walk.trails()) {
      Reconcile(follower, std::move(own));
    }
    for (Regression& record : added_) {
      record.set_id(records_.empty() ? 1 : records_.back().id() + 1);
      records_.push_back(std::move(record));
    }
    for (Regression& record : records_) {
      if (record.state() == Regression::STATE_OPEN && IsRetired(record, walk)) {
        record.set_state(Regression::STATE_RETIRED);
      }
      if (record.state() != Regression::STATE_OPEN &&
          record.state() != Regression::STATE_RETIRED) {
        record.clear_reference();
      }
      if (record.state() == Regression::STATE_FIXED)
        record.clear_latest_level();
      record.set_commit(CommitOf(record, record.build()));
      record.set_last_good_commit(CommitOf(record, record.last_good_build()));
    }
    return std::move(records_);
  }

 private:
  // A record and a finding are one regression if they have a build in common,
  // or are both open.
  void Reconcile(Follower& follower, std::vector<Regression*> unmatched) {
    for (Regression& found : follower.Finish()) {
      auto match = std::ranges::find_if(unmatched, [&](const Regression* one) {
        return one->metric() == found.metric() &&
               follower.RankOf(one->build()) <=
                   follower.RankOf(found.latest_build()) &&
               follower.RankOf(found.build()) <=
                   follower.RankOf(one->latest_build());
      });
      if (match == unmatched.end() && found.state() == Regression::STATE_OPEN) {
        match = std::ranges::find_if(unmatched, [&](const Regression* one) {
          return one->metric() == found.metric() &&
                 one->state() == Regression::STATE_OPEN;
        });
      }
      if (match != unmatched.end()) {
        Replace(**match, std::move(found));
        unmatched.erase(match);
      } else if (found.state() != Regression::STATE_ACCEPTED) {
        added_.push_back(std::move(found));
      }
    }
    for (Regression* record : unmatched) {
      if (record->state() == Regression::STATE_OPEN &&
          !follower.HasLostItsReference(*record)) {
        record->set_state(Regression::STATE_FIXED);
      }
    }
  }

  static void Replace(Regression& record, Regression found) {
    if (record.state() == Regression::STATE_ACCEPTED) return;
    found.set_id(record.id());
    // Failures alone say less of their case than the record does.
    if (found.unit() == v1::UNIT_UNSPECIFIED) SetKey(KeyOf(record), &found);
    *found.mutable_open_time() = record.open_time();
    if (found.build() == record.build() &&
        found.last_good_build() == record.last_good_build()) {
      found.set_operator_name(record.operator_name());
      found.set_blamed_launch_count(record.blamed_launch_count());
    }
    record = std::move(found);
  }

  bool IsRetired(const Regression& record, const Walk& walk) const {
    if (!watched_.policy.Watches(record.branch()) ||
        std::ranges::all_of(record.devices(), [&](const std::string& device) {
          return watched_.retired_devices.contains(device);
        })) {
      return true;
    }
    const BuildOrder::Place* const latest =
        watched_.order.Find(record.branch(), record.latest_build());
    if (latest == nullptr) return false;
    // Builds that only fail have not dropped the case.
    const auto is_later = [&](const std::string& build) {
      const auto* const own = watched_.order.Find(record.branch(), build);
      return own != nullptr && own->rank > latest->rank;
    };
    return std::cmp_greater_equal(
        std::ranges::count_if(walk.MeasuredBuilds(PlaceOf(record)), is_later),
        kBuildsUntilRetired);
  }

  std::string CommitOf(const Regression& record,
                       const std::string& build) const {
    const BuildOrder::Place* const place =
        watched_.order.Find(record.branch(), build);
    return place == nullptr ? "" : place->build.commit;
  }

  const Watched& watched_;
  std::vector<Regression> records_;
  std::vector<Regression> added_;
};

}  // namespace

absl::StatusOr<std::vector<Regression>> UpdateRegressions(
    std::vector<Regression> records, const Watched& watched,
    const AliveCheck& alive) {
  return Updater(std::move(records), watched).Update(alive);
}

absl::StatusOr<stored::Checkpoint> Settle(std::vector<Regression> records,
                                          const Watched& watched,
                                          const BuildOrder::Place& last,
                                          const AliveCheck& alive) {
  Walk walk(watched, records, last.rank);
  RETURN_IF_ERROR(walk.JudgeBuilds(alive));
  stored::Checkpoint checkpoint = walk.Save();
  checkpoint.set_build(last.build.name);
  return checkpoint;
}

}  // namespace fleetprof
