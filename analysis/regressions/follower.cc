#include "analysis/regressions/follower.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/judge/evidence.h"
#include "analysis/judge/failures.h"
#include "analysis/judge/wording.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

using v1::Regression;

// More would take in the start of a slow creep.
constexpr size_t kReferenceBuilds = 3;
// Where devices are new, or noise would hide a creep anyway.
constexpr size_t kMostReferenceBuilds = 8;
constexpr size_t kMostBuildsInARow = 16;
constexpr size_t kBuildsUntilDevicesAreGone = 3;
constexpr uint32_t kPooledLaunches = 100;
// A line is tested again with each build, so its tests allow for so many.
constexpr size_t kLooks = 100;

void AddCounts(const v1::CellSide& more, v1::CellSide* sum) {
  sum->set_attempt_count(sum->attempt_count() + more.attempt_count());
  sum->set_failed_count(sum->failed_count() + more.failed_count());
  sum->set_wrong_count(sum->wrong_count() + more.wrong_count());
}

// A slower inference is one regression, though its mean and tail move too.
absl::string_view FamilyOf(absl::string_view metric) {
  const Metric* const known = FindMetric(metric);
  return known != nullptr && known->follows_latency ? kLatency : metric;
}

Reference LevelAt(const Stop& stop, const std::string& metric) {
  Reference level;
  const Series* const series =
      stop.samples == nullptr ? nullptr : stop.samples->Find(metric);
  if (series != nullptr && series->has_values()) {
    level.Add(stop.build(), *stop.samples, *series);
  }
  return level;
}

// Where noise is wider than the margin, the Judge's few mistakes add up over a
// branch's builds. So its verdict stands only if `head` differs from `base` at
// all by more than that many tries explain. Chance gives few long rows of slow
// or fast builds, so those need less.
bool Stands(const v1::MetricComparison& verdict, const Reference& base,
            const Reference& head) {
  const bool past_budget =
      verdict.has_budget() &&
      (verdict.higher_is_better() ? verdict.head() < verdict.budget()
                                  : verdict.head() > verdict.budget());
  const size_t row = head.builds.size();
  // A build is tried against the reference and against the one before.
  const double tries =
      std::max(1.0, 2.0 * kLooks / static_cast<double>(row * row));
  const bool exact = verdict.low() == verdict.high();
  return past_budget || exact || base.DiffersFrom(head, kAlpha / tries);
}

// Whether a build with no record is to be part of the reference. A noisy one
// would be too fast if it left out all that look a little slow.
bool Joins(const v1::MetricComparison& metric, const Reference& reference) {
  const double margin = metric.margin();
  const double width = metric.high() - metric.low();
  return reference.builds.size() <
             (width > 2 * margin ? kMostReferenceBuilds : kReferenceBuilds) &&
         Worsening(metric) <= std::clamp(width / 3, margin, 3 * margin);
}

void NoteLatest(const Stop& stop, Regression& record) {
  record.set_latest_build(stop.build());
  std::set<std::string> devices;
  for (const RunNote& run : stop.cohort->runs) devices.insert(run.device);
  record.mutable_devices()->Assign(devices.begin(), devices.end());
}

// The record that would open there.
Regression BeginningAt(const Stop& stop) {
  Regression record;
  record.set_state(Regression::STATE_OPEN);
  record.set_branch(stop.cohort->key.branch);
  record.set_build(stop.build());
  record.set_launch_count(
      stop.samples == nullptr ? 0 : stop.samples->launches.size());
  NoteLatest(stop, record);
  return record;
}

}  // namespace

bool IsOffTheLine(const Cohort& cohort, const BuildOrder& order,
                  const Policy& policy) {
  if (cohort.key.build.empty()) return true;
  if (!cohort.key.branch.empty()) return false;
  const BuildOrder::Place* const place = order.Find("", cohort.key.build);
  const auto tried = [](const auto& launch) { return launch->in_experiment; };
  return (place != nullptr &&
          policy.IsProposal(place->build.recorded_branch)) ||
         (std::ranges::all_of(cohort.launches.failures, tried,
                              &Failure::launch) &&
          std::ranges::all_of(cohort.launches.cases, [&](const Case& one) {
            return std::ranges::all_of(one.launches, tried);
          }));
}

Follower::Follower(const Line& line, const BuildOrder& order,
                   const Policy& policy, std::vector<const Regression*> records,
                   const Stretch& stretch)
    : line_(line), order_(order), pending_(std::move(records)) {
  if (stretch.state != nullptr) Restore(*stretch.state);
  ended_ &= line.parts.empty() || line.parts.back().position == 0;
  auto part = line.parts.begin();
  for (size_t position = 0; position <= line.end && !ended_; ++position) {
    const Cohort& cohort = line.CohortAt(position);
    const Case* samples = nullptr;
    if (part != line.parts.end() && part->position == position) {
      samples = part++->samples;
    }
    if ((samples != nullptr || line.FailedAt(position)) &&
        !IsOffTheLine(cohort, order, policy)) {
      stops_.push_back({RankOf(cohort.key.build), &cohort, samples});
    }
  }
  for (size_t next = line.end + 1; next < line.place->size(); ++next) {
    ended_ |= line.IsPassedOverAt(next);
  }
  const auto is_missing = [&](const std::string& build) {
    const size_t rank = RankOf(build);
    return (stretch.state == nullptr || rank > RankOf(stretch.after_build)) &&
           rank <= stretch.last_rank &&
           std::ranges::count(stops_, build, &Stop::build) == 0;
  };
  std::erase_if(pending_, [&](const Regression* record) {
    if (std::ranges::any_of(record->reference().builds(), is_missing)) {
      lost_.insert(record->id());
    }
    return record->state() == Regression::STATE_FIXED ||
           TakenLike(*record).contains(record->id()) ||
           (record->state() != Regression::STATE_ACCEPTED &&
            !HasLostItsReference(*record));
  });
}

size_t Follower::RankOf(const std::string& build) const {
  const BuildOrder::Place* const place =
      order_.Find(line_.CohortAt(0).key.branch, build);
  return place == nullptr ? 0 : place->rank;
}

std::set<uint32_t>& Follower::TakenLike(const Regression& record) {
  return record.state() == Regression::STATE_ACCEPTED ? taken_accepted_
                                                      : taken_open_;
}

// Where runs have been deleted, a record stands in for them.
void Follower::TakeUpLostRecords(const Stop& stop) {
  std::erase_if(pending_, [&](const Regression* record) {
    const bool accepted = record->state() == Regression::STATE_ACCEPTED;
    if (accepted ? RankOf(record->latest_build()) >= stop.rank
                 : RankOf(record->build()) > stop.rank) {
      return false;
    }
    TakenLike(*record).insert(record->id());
    const bool of_failures = record->metric() == kFailures;
    Track& track = of_failures ? failures_ : tracks_[record->metric()];
    if (!accepted) {
      track = {.reference = Reference::Of(*record, record->reference()),
               .open = *record};
      track.open->set_state(Regression::STATE_OPEN);
    } else {
      for (auto& [metric, other] : tracks_) {
        if (FamilyOf(metric) != FamilyOf(record->metric())) continue;
        Close(other, Regression::STATE_ACCEPTED, stop);
        other = {};
      }
      Close(track, Regression::STATE_ACCEPTED, stop);
      track = {.reference = Reference::Of(*record, record->latest_level()),
               .last_good = record->latest_build()};
    }
    // What is left of the builds before it is not at its level.
    if (accepted || of_failures) {
      sound_ = nullptr;
      pooled_failures_.Clear();
    }
    return true;
  });
}

void Follower::AddBases(const Stop& stop, LaunchSet* references,
                        LaunchSet* previous) {
  TakeUpLostRecords(stop);
  // With the head's key and program, these are matched to nothing else.
  const auto as_head = [&](Case one) {
    one.key = stop.samples == nullptr ? line_.key : stop.samples->key;
    if (stop.samples != nullptr) one.program = stop.samples->program;
    return one;
  };
  Case held;
  for (const auto& [metric, track] : tracks_) {
    track.reference.AddTo(metric, &held);
  }
  if (!held.launches.empty() && stop.samples != nullptr) {
    references->cases.push_back(as_head(std::move(held)));
  }
  if (sound_ == nullptr) return;
  if (sound_->samples != nullptr) {
    previous->cases.push_back(as_head(*sound_->samples));
  }
  for (const Failure& failure : sound_->cohort->launches.failures) {
    if (failure.Concerns(line_.key)) previous->failures.push_back(failure);
  }
}

void Follower::Advance(const Stop& stop, const v1::CellComparison& on_reference,
                       const v1::CellComparison& on_previous) {
  for (const v1::MetricComparison& metric : on_reference.metrics()) {
    const Series* const series =
        stop.samples == nullptr ? nullptr : stop.samples->Find(metric.name());
    if (series != nullptr && series->has_values()) {
      AdvanceMetric(stop, metric, FindComparison(on_previous, metric.name()));
    }
  }
  AdvanceFailures(stop, on_previous);
  ApplyAcceptances(stop);
}

void Follower::AdvanceFailures(const Stop& stop,
                               const v1::CellComparison& on_previous) {
  const bool worse = JudgeFailures(on_previous, 1) != v1::VERDICT_UNSPECIFIED;
  // Builds with few launches are shown to be broken only together.
  if (worse && !failures_.open && sound_ != nullptr) {
    if (!failures_.first_suspect) failures_.first_suspect = BeginningAt(stop);
    AddCounts(on_previous.head(), pooled_failures_.mutable_head());
  }
  if (!failures_.open &&
      (on_previous.verdict() == v1::VERDICT_BROKEN ||
       (worse && pooled_failures_.base().attempt_count() > 0 &&
        JudgeFailures(pooled_failures_, kLooks) == v1::VERDICT_BROKEN))) {
    failures_.last_good = sound_ == nullptr ? "" : sound_->build();
    failures_.reference = {};
    if (sound_ != nullptr) failures_.reference.builds = {sound_->build()};
    Open(kFailures, failures_.first_suspect.value_or(BeginningAt(stop)),
         failures_);
  }
  if (failures_.open && worse) {
    NoteLatest(stop, *failures_.open);
    failures_.open->set_finding(DescribeFailures(on_previous));
  } else if (stop.samples != nullptr && (!worse || sound_ == nullptr)) {
    Close(failures_, Regression::STATE_FIXED, stop);
    sound_ = &stop;
    failures_.first_suspect.reset();
    v1::CellSide& usual = *pooled_failures_.mutable_base();
    if (usual.attempt_count() > kPooledLaunches) usual.Clear();
    AddCounts(on_previous.head(), &usual);
    pooled_failures_.clear_head();
  }
}

void Follower::AdvanceMetric(const Stop& stop,
                             const v1::MetricComparison& on_reference,
                             const v1::MetricComparison* on_previous) {
  const std::string& name = on_reference.name();
  Track& track = tracks_[name];
  const Series& series = *stop.samples->Find(name);
  // A record does not keep whether a direction is the policy's.
  if (track.reference.kind.unit == series.kind.unit &&
      track.reference.kind.unit_name == series.kind.unit_name) {
    track.reference.kind = series.kind;
  } else if (!track.reference.values.empty()) {
    Close(track, Regression::STATE_RETIRED, stop);
    return Restart(name, stop);
  }
  if (on_reference.role() == v1::MetricComparison::ROLE_UNSPECIFIED) {
    return Close(track, Regression::STATE_RETIRED, stop);
  }
  if (!on_reference.has_low() && !track.reference.values.empty() &&
      on_reference.verdict() != v1::VERDICT_REGRESSED &&
      !track.reference.SharesADeviceWith(*stop.samples)) {
    return AdvanceOnOtherDevices(name, stop);
  }
  track.on_other_devices = 0;
  const v1::MetricComparison* size = &on_reference;
  AdvanceRow(stop, on_reference, track);
  const bool past = track.first_suspect.has_value();
  if (!track.open && std::ranges::any_of(tracks_, [&](const auto& other) {
        return other.second.open && FamilyOf(other.first) == FamilyOf(name);
      })) {
    return;
  }
  if (!track.open && on_reference.verdict() == v1::VERDICT_REGRESSED &&
      (Stands(on_reference, track.reference, LevelAt(stop, name)) ||
       (past && Stands(on_reference, track.reference, track.row)))) {
    Open(name, track.first_suspect.value_or(BeginningAt(stop)), track);
  } else if (!track.open && on_previous != nullptr &&
             on_previous->verdict() == v1::VERDICT_REGRESSED &&
             on_previous->has_base() && sound_ != nullptr &&
             Stands(*on_previous, LevelAt(*sound_, name),
                    LevelAt(stop, name))) {
    // The case had become better than its reference, too slowly to move it.
    Restart(name, *sound_);
    Open(name, BeginningAt(stop), track);
    size = on_previous;
  }
  if (track.open && size->blocks()) {
    NoteLatest(stop, *track.open);
    *track.open->mutable_latest_level() = LevelAt(stop, name).ToKeep();
    *track.open->mutable_size() = *size;
    track.open->mutable_size()->clear_launches_needed();
    track.open->set_finding(
        size->has_budget() && !(Worsening(*size) > size->margin())
            ? DescribeBudget(track.open->size(), size->head(), {})
            : DescribeChange(track.open->size(), {}));
    return;
  }
  Close(track, Regression::STATE_FIXED, stop);
  if (track.reference.values.empty() ||
      (on_reference.verdict() == v1::VERDICT_IMPROVED &&
       Stands(on_reference, track.reference, LevelAt(stop, name))) ||
      (!on_reference.accepted().empty() && !on_reference.blocks())) {
    return Restart(name, stop);
  }
  if (!past && !on_reference.blocks()) track.last_good = stop.build();
  if (on_reference.verdict() == v1::VERDICT_IMPROVED &&
      track.row.builds.size() > 1 &&
      Stands(on_reference, track.reference, track.row)) {
    track.reference = std::exchange(track.row, {});
  } else if (Joins(on_reference, track.reference)) {
    track.reference.Add(stop.build(), *stop.samples, series);
  }
}

void Follower::AdvanceRow(const Stop& stop,
                          const v1::MetricComparison& on_reference,
                          Track& track) {
  const bool slow = Worsening(on_reference) > on_reference.margin();
  const bool fast = Worsening(on_reference) < -on_reference.margin();
  const bool counts = (slow || fast) && !track.open;
  if (!counts || slow != track.first_suspect.has_value() ||
      track.row.builds.size() == kMostBuildsInARow) {
    track.row = {};
  }
  if (counts) {
    track.row.Add(stop.build(), *stop.samples,
                  *stop.samples->Find(on_reference.name()));
  }
  if (!slow) track.first_suspect.reset();
  if (slow && !track.first_suspect) track.first_suspect = BeginningAt(stop);
}

// Too few devices to compare unpaired, and none that the reference has.
void Follower::AdvanceOnOtherDevices(const std::string& metric,
                                     const Stop& stop) {
  Track& track = tracks_[metric];
  if (track.open && ++track.on_other_devices < kBuildsUntilDevicesAreGone) {
    return;
  }
  if (!track.open && track.reference.builds.size() < kMostReferenceBuilds) {
    track.last_good = stop.build();
    track.reference.Add(stop.build(), *stop.samples,
                        *stop.samples->Find(metric));
    return;
  }
  Close(track, Regression::STATE_RETIRED, stop);
  Restart(metric, stop);
}

void Follower::Open(const std::string& metric, Regression first, Track& track) {
  Regression& record = track.open.emplace(std::move(first));
  record.set_metric(metric);
  record.set_last_good_build(track.last_good);
  *record.mutable_reference() = track.reference.ToKeep();
}

void Follower::Close(Track& track, Regression::State state, const Stop& stop) {
  if (!track.open) return;
  Regression& record = closed_.emplace_back(*std::exchange(track.open, {}));
  record.set_state(state);
  if (state == Regression::STATE_FIXED) record.set_fixed_build(stop.build());
}

// Makes a build the reference.
void Follower::Restart(const std::string& metric, const Stop& stop) {
  tracks_[metric] = {.reference = LevelAt(stop, metric),
                     .last_good = stop.build()};
}

void Follower::ApplyAcceptances(const Stop& stop) {
  std::erase_if(pending_, [&](const Regression* record) {
    if (record->state() != Regression::STATE_ACCEPTED ||
        record->latest_build() != stop.build()) {
      return false;
    }
    taken_accepted_.insert(record->id());
    if (record->metric() == kFailures) {
      Close(failures_, Regression::STATE_ACCEPTED, stop);
      sound_ = &stop;
      failures_.first_suspect.reset();
      pooled_failures_.Clear();
    }
    for (auto& [metric, track] : tracks_) {
      if (FamilyOf(metric) != FamilyOf(record->metric())) continue;
      Close(track, Regression::STATE_ACCEPTED, stop);
      Restart(metric, stop);
    }
    return true;
  });
}

std::vector<Regression> Follower::Finish() {
  if (failures_.open) closed_.push_back(*std::move(failures_.open));
  for (auto& [metric, track] : tracks_) {
    if (track.open) closed_.push_back(*std::move(track.open));
  }
  for (Regression& record : closed_) SetKey(line_.key, &record);
  return std::move(closed_);
}

}  // namespace fleetprof
