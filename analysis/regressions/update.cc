#include "analysis/regressions/update.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "analysis/judge/judge.h"
#include "analysis/regressions/follower.h"
#include "base/status.h"

namespace fleetprof {
namespace {

using v1::Regression;

// A case that so many later builds of its model lack is no longer run.
constexpr size_t kBuildsUntilRetired = 3;

using Arrivals = std::vector<std::pair<Follower*, const Stop*>>;

PlaceKey PlaceOf(const Regression& record) {
  return {record.model(), record.device_type(), record.branch()};
}

bool IsOf(const Regression& record, const Line& line) {
  const CaseKey key = KeyOf(record);
  if (line.parts.empty()) {
    return record.metric() == kFailures && Failure{line.key}.Concerns(key);
  }
  return key == line.key ||
         std::ranges::any_of(line.parts, [&](const LinePart& part) {
           return part.samples->key == key;
         });
}

const v1::CellComparison& CellOf(const Judgement& judgement,
                                 const Follower& follower, const Stop& stop) {
  for (const Ruling& ruling : judgement.rulings) {
    const Case* const base = ruling.match.base;
    const CaseKey& key = follower.line().key;
    if (ruling.match.head == stop.samples &&
        (stop.samples != nullptr ||
         (base == nullptr ? Failure{KeyOf(ruling.cell)}.Concerns(key)
                          : base->key == key))) {
      return ruling.cell;
    }
  }
  return v1::CellComparison::default_instance();
}

// All the lines of a build are judged together, so that more cases bring no
// more false alarms.
void JudgeBuild(const Arrivals& arrivals, const Policy& policy) {
  const CohortKey& key = arrivals[0].second->cohort->key;
  Side head = {key.build, key.branch};
  LaunchSet references;
  LaunchSet previous;
  for (const auto& [follower, stop] : arrivals) {
    follower->AddBases(*stop, &references, &previous);
    const LaunchSet* const part = &stop->cohort->launches;
    if (head.parts.empty() || head.parts.back() != part) {
      head.parts.push_back(part);
    }
  }
  const Judgement on_references = Judge({.parts = {&references}}, head, policy);
  const Judgement on_previous = Judge({.parts = {&previous}}, head, policy);
  for (const auto& [follower, stop] : arrivals) {
    follower->Advance(*stop, CellOf(on_references, *follower, *stop),
                      CellOf(on_previous, *follower, *stop));
  }
}

class Updater {
 public:
  Updater(std::vector<Regression> records, const Watched& watched)
      : watched_(watched), records_(std::move(records)) {}

  absl::StatusOr<std::vector<Regression>> Update(const AliveCheck& alive) && {
    std::multimap<PlaceKey, Regression*> by_place;
    for (Regression& record : records_) {
      by_place.emplace(PlaceOf(record), &record);
    }
    const std::vector<Line> lines = LinesOf(watched_.history);
    std::deque<Follower> followers;
    std::vector<std::vector<Regression*>> owned;
    std::map<std::pair<std::string, size_t>, Arrivals> builds;
    for (const Line& line : lines) {
      const CohortKey& at = line.CohortAt(0).key;
      std::vector<Regression*>& own = owned.emplace_back();
      for (auto [one, end] =
               by_place.equal_range({at.model, at.device_type, at.branch});
           one != end;) {
        const bool taken = IsOf(*one->second, line);
        if (taken) own.push_back(one->second);
        one = taken ? by_place.erase(one) : std::next(one);
      }
      Follower& follower = followers.emplace_back(
          line, watched_.order, watched_.policy,
          std::vector<const Regression*>(own.begin(), own.end()));
      for (const Stop& stop : follower.stops()) {
        builds[{at.branch, stop.rank}].emplace_back(&follower, &stop);
      }
    }
    for (const auto& [build, arrivals] : builds) {
      RETURN_IF_ERROR(alive());
      JudgeBuild(arrivals, watched_.policy);
    }
    for (size_t i = 0; i < followers.size(); ++i) {
      Reconcile(followers[i], std::move(owned[i]));
    }
    for (Regression& record : added_) {
      record.set_id(records_.empty() ? 1 : records_.back().id() + 1);
      records_.push_back(std::move(record));
    }
    for (Regression& record : records_) {
      if (record.state() == Regression::STATE_OPEN && IsRetired(record)) {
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

  bool IsRetired(const Regression& record) const {
    if (!watched_.policy.Watches(record.branch()) ||
        std::ranges::all_of(record.devices(), [&](const std::string& device) {
          return watched_.retired_devices.contains(device);
        })) {
      return true;
    }
    const auto place = watched_.history.places.find(PlaceOf(record));
    const BuildOrder::Place* const latest =
        watched_.order.Find(record.branch(), record.latest_build());
    if (place == watched_.history.places.end() || latest == nullptr) {
      return false;
    }
    // Builds that only fail have not dropped the case.
    size_t later = 0;
    for (const DatedCohort& dated : place->second) {
      const BuildOrder::Place* const own =
          watched_.order.Find(record.branch(), dated.cohort->key.build);
      const LaunchSet& launches = dated.cohort->launches;
      if (own != nullptr && own->rank > latest->rank &&
          !launches.cases.empty() &&
          !IsOffTheLine(*dated.cohort, watched_.order, watched_.policy)) {
        ++later;
      }
    }
    return later >= kBuildsUntilRetired;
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

}  // namespace fleetprof
