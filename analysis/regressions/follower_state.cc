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

Checkpoint::Reference Encode(const Reference& reference) {
  Checkpoint::Reference kept;
  kept.mutable_builds()->Add(reference.builds.begin(), reference.builds.end());
  const Series values = {.kind = reference.kind,
                         .tick = reference.tick,
                         .values = reference.values};
  kept.set_launches(EncodeLaunches({.cases = {{.launches = reference.launches,
                                               .metrics = {{"", values}}}}}));
  return kept;
}

Reference Decode(const Checkpoint::Reference& kept) {
  Case held = std::move(DecodeLaunches(kept.launches()).cases[0]);
  Series& series = held.metrics[""];
  return {.builds = {kept.builds().begin(), kept.builds().end()},
          .kind = series.kind,
          .tick = series.tick,
          .launches = std::move(held.launches),
          .values = std::move(series.values)};
}

}  // namespace

void Follower::Save(const std::string& metric, const Track& track,
                    Checkpoint::Track* kept) {
  kept->set_metric(metric);
  *kept->mutable_reference() = Encode(track.reference);
  *kept->mutable_suspects() = Encode(track.suspects);
  kept->set_last_good(track.last_good);
  if (track.first_suspect) {
    kept->set_first_suspect(track.first_suspect->SerializeAsString());
  }
  if (track.open) kept->set_open(track.open->SerializeAsString());
  kept->set_on_other_devices(track.on_other_devices);
}

Follower::Track Follower::Restore(const Checkpoint::Track& kept) {
  Track track = {.reference = Decode(kept.reference()),
                 .last_good = kept.last_good(),
                 .suspects = Decode(kept.suspects()),
                 .on_other_devices = kept.on_other_devices()};
  if (kept.has_first_suspect())
    track.first_suspect = RecordIn(kept.first_suspect());
  if (kept.has_open()) track.open = RecordIn(kept.open());
  return track;
}

Checkpoint::Line Follower::Save() const {
  Checkpoint::Line state;
  for (const auto& [metric, track] : tracks_)
    Save(metric, track, state.add_tracks());
  Save("", failures_, state.mutable_failures());
  if (sound_ != nullptr) {
    LaunchSet sound = {.failures = sound_->cohort->launches.failures};
    if (sound_->samples != nullptr) sound.cases = {*sound_->samples};
    state.set_sound(EncodeLaunches(sound));
    state.set_sound_build(sound_->build());
  }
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
  for (const Checkpoint::Track& kept : state.tracks()) {
    tracks_[kept.metric()] = Restore(kept);
  }
  failures_ = Restore(state.failures());
  if (state.has_sound()) {
    restored_sound_ = std::make_unique<std::pair<Cohort, Stop>>();
    auto& [cohort, stop] = *restored_sound_;
    cohort.key.build = state.sound_build();
    cohort.launches = DecodeLaunches(state.sound());
    stop.cohort = &cohort;
    if (!cohort.launches.cases.empty())
      stop.samples = cohort.launches.cases.data();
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
