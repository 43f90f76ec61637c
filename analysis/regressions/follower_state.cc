// How a Follower goes into a checkpoint, and comes out again.
#include <utility>

#include "analysis/history/cohort_codec.h"
#include "analysis/regressions/follower.h"

namespace fleetprof {
namespace {

using stored::Checkpoint;
using v1::Regression;

Regression RecordIn(const std::string& data) {
  Regression record;
  record.ParseFromString(data);
  return record;
}

Checkpoint::Reference Encode(const Reference& reference, LaunchSet* launches) {
  Checkpoint::Reference kept;
  kept.mutable_builds()->Add(reference.builds.begin(), reference.builds.end());
  kept.set_position(launches->cases.size());
  const Series values = {.kind = reference.kind,
                         .tick = reference.tick,
                         .values = reference.values};
  launches->cases.push_back(
      {.launches = reference.launches, .metrics = {{"", values}}});
  return kept;
}

Reference Decode(const Checkpoint::Reference& kept, const LaunchSet& launches) {
  const Case& held = launches.cases[kept.position()];
  const Series& series = *held.Find("");
  return {.builds = {kept.builds().begin(), kept.builds().end()},
          .kind = series.kind,
          .tick = series.tick,
          .launches = held.launches,
          .values = series.values};
}

}  // namespace

void Follower::Save(const std::string& metric, const Track& track,
                    Checkpoint::Track* kept, LaunchSet* launches) {
  kept->set_metric(metric);
  *kept->mutable_reference() = Encode(track.reference, launches);
  *kept->mutable_row() = Encode(track.row, launches);
  kept->set_last_good(track.last_good);
  if (track.first_suspect) {
    kept->set_first_suspect(track.first_suspect->SerializeAsString());
  }
  if (track.open) kept->set_open(track.open->SerializeAsString());
  kept->set_on_other_devices(track.on_other_devices);
}

Follower::Track Follower::Restore(const Checkpoint::Track& kept,
                                  const LaunchSet& launches) {
  Track track = {.reference = Decode(kept.reference(), launches),
                 .last_good = kept.last_good(),
                 .row = Decode(kept.row(), launches),
                 .on_other_devices = kept.on_other_devices()};
  if (kept.has_first_suspect())
    track.first_suspect = RecordIn(kept.first_suspect());
  if (kept.has_open()) track.open = RecordIn(kept.open());
  return track;
}

Checkpoint::Line Follower::Save() const {
  Checkpoint::Line state;
  LaunchSet launches;
  for (const auto& [metric, track] : tracks_) {
    Save(metric, track, state.add_tracks(), &launches);
  }
  Save("", failures_, state.mutable_failures(), &launches);
  if (sound_ != nullptr) {
    state.set_sound_build(sound_->build());
    state.set_sound_has_case(sound_->samples != nullptr);
    if (sound_->samples != nullptr) launches.cases.push_back(*sound_->samples);
    launches.failures = sound_->cohort->launches.failures;
  }
  state.set_launches(EncodeLaunches(launches));
  state.set_pooled_failures(pooled_failures_.SerializeAsString());
  for (Regression record : closed_) {
    if (record.state() == Regression::STATE_FIXED) {
      record.clear_reference();
      record.clear_latest_level();
    }
    state.add_closed(record.SerializeAsString());
  }
  state.mutable_lost()->Add(lost_.begin(), lost_.end());
  state.mutable_taken_open()->Add(taken_open_.begin(), taken_open_.end());
  state.mutable_taken_accepted()->Add(taken_accepted_.begin(),
                                      taken_accepted_.end());
  state.set_ended(ended_);
  return state;
}

void Follower::Restore(const Checkpoint::Line& state) {
  LaunchSet launches = DecodeLaunches(state.launches());
  for (const Checkpoint::Track& kept : state.tracks()) {
    tracks_[kept.metric()] = Restore(kept, launches);
  }
  failures_ = Restore(state.failures(), launches);
  if (state.has_sound_build()) {
    restored_sound_ = std::make_unique<std::pair<Cohort, Stop>>();
    auto& [cohort, stop] = *restored_sound_;
    cohort.key.build = state.sound_build();
    cohort.launches.failures = std::move(launches.failures);
    stop.cohort = &cohort;
    if (state.sound_has_case()) {
      stop.samples =
          &cohort.launches.cases.emplace_back(std::move(launches.cases.back()));
    }
    sound_ = &stop;
  }
  pooled_failures_.ParseFromString(state.pooled_failures());
  for (const std::string& record : state.closed())
    closed_.push_back(RecordIn(record));
  lost_.insert(state.lost().begin(), state.lost().end());
  taken_open_.insert(state.taken_open().begin(), state.taken_open().end());
  taken_accepted_.insert(state.taken_accepted().begin(),
                         state.taken_accepted().end());
  ended_ = state.ended();
}

}  // namespace fleetprof
