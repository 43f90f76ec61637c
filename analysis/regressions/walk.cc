#include "analysis/regressions/walk.h"

#include <algorithm>
#include <utility>

#include "analysis/history/cohort_codec.h"
#include "analysis/judge/judge.h"
#include "base/status.h"

namespace fleetprof {
namespace {

using stored::Checkpoint;
using v1::Regression;
using Arrivals = std::vector<std::pair<Follower*, const Stop*>>;

PlaceKey PlaceOf(const Line& line) { return PlaceOf(line.CohortAt(0).key); }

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

}  // namespace

PlaceKey PlaceOf(const Regression& record) {
  return {record.model(), record.device_type(), record.branch()};
}

Walk::Walk(const Watched& watched, std::vector<Regression>& records,
           size_t last_rank)
    : watched_(watched), history_(watched.history) {
  for (const auto& [branch, checkpoint] : watched.checkpoints) {
    for (const Checkpoint::Place& kept : checkpoint.places()) {
      Resume(branch, kept);
    }
  }
  std::multimap<PlaceKey, Regression*> unclaimed;
  for (Regression& record : records)
    unclaimed.emplace(PlaceOf(record), &record);
  lines_ = LinesOf(history_);
  for (const Line& line : lines_) {
    const PlaceKey place = PlaceOf(line);
    Follower::Stretch stretch = {.state = StateOf(line),
                                 .last_rank = last_rank};
    if (stretch.state != nullptr) {
      stretch.after_build = watched.checkpoints.at(place.branch).build();
    }
    std::vector<Regression*> own;
    for (auto [one, end] = unclaimed.equal_range(place); one != end;) {
      const bool taken =
          IsOf(*one->second, line) ||
          (stretch.state != nullptr &&
           std::ranges::count(stretch.state->records(), one->second->id()) > 0);
      if (taken) own.push_back(one->second);
      one = taken ? unclaimed.erase(one) : std::next(one);
    }
    trails_.push_back({Follower(line, watched.order, watched.policy,
                                {own.begin(), own.end()}, stretch),
                       own});
  }
}

void Walk::Resume(const std::string& branch, const Checkpoint::Place& kept) {
  const PlaceKey key = {kept.model(), kept.device_type(), branch};
  resumed_[key] = &kept;
  // It names no build, and so is no stop of any line.
  const auto before = std::make_shared<const Cohort>(
      Cohort{.key = {.model = key.model,
                     .branch = branch,
                     .device_type = key.device_type},
             .launches = DecodeLaunches(kept.latest())});
  Place& place = history_.places[key];
  place.insert(place.begin(), {before});
}

const Checkpoint::Line* Walk::StateOf(const Line& line) const {
  const auto resumed = resumed_.find(PlaceOf(line));
  if (resumed == resumed_.end()) return nullptr;
  const auto& states = resumed->second->lines();
  const LaunchSet& latest = line.CohortAt(0).launches;
  if (!line.parts.empty() && line.parts[0].position == 0) {
    return &states[static_cast<int>(line.parts[0].samples -
                                    latest.cases.data())];
  }
  auto at = static_cast<int>(latest.cases.size());
  for (const Failure& failure : latest.failures) {
    if (failure.Concerns(line.key)) return &states[at];
    ++at;
  }
  return nullptr;
}

absl::Status Walk::JudgeBuilds(const AliveCheck& alive) {
  std::map<std::pair<std::string, size_t>, Arrivals> builds;
  for (auto& [follower, records] : trails_) {
    for (const Stop& stop : follower.stops()) {
      builds[{stop.cohort->key.branch, stop.rank}].emplace_back(&follower,
                                                                &stop);
    }
  }
  for (const auto& [build, arrivals] : builds) {
    RETURN_IF_ERROR(alive());
    JudgeBuild(arrivals, watched_.policy);
  }
  return absl::OkStatus();
}

std::vector<std::string> Walk::MeasuredBuilds(const PlaceKey& place) const {
  std::vector<std::string> builds;
  if (const auto kept = resumed_.find(place); kept != resumed_.end()) {
    const auto& earlier = kept->second->measured();
    builds.assign(earlier.begin(), earlier.end());
  }
  const auto cohorts = history_.places.find(place);
  if (cohorts == history_.places.end()) return builds;
  for (const DatedCohort& dated : cohorts->second) {
    if (!dated.cohort->launches.cases.empty() &&
        !IsOffTheLine(*dated.cohort, watched_.order, watched_.policy)) {
      builds.push_back(dated.cohort->key.build);
    }
  }
  return builds;
}

Checkpoint Walk::Save() const {
  Checkpoint checkpoint;
  // A place's lines are in a row, and those that only failed come last.
  for (auto trail = trails_.begin(); trail != trails_.end();) {
    const Line& first = trail->follower.line();
    const PlaceKey place = PlaceOf(first);
    Checkpoint::Place& kept = *checkpoint.add_places();
    kept.set_model(place.model);
    kept.set_device_type(place.device_type);
    LaunchSet latest;
    for (;
         trail != trails_.end() && trail->follower.line().place == first.place;
         ++trail) {
      const Line& line = trail->follower.line();
      if (line.parts.empty()) {
        latest.failures.push_back({line.key, std::make_shared<Launch>()});
      } else {
        latest.cases.push_back(*line.parts.back().samples);
      }
      Checkpoint::Line& state = *kept.add_lines() = trail->follower.Save();
      for (const Regression* record : trail->records) {
        state.add_records(record->id());
      }
    }
    kept.set_latest(EncodeLaunches(latest));
    const std::vector<std::string> measured = MeasuredBuilds(place);
    for (const std::string& build : absl::MakeSpan(measured).last(
             std::min(measured.size(), kBuildsUntilRetired))) {
      kept.add_measured(build);
    }
  }
  return checkpoint;
}

}  // namespace fleetprof
