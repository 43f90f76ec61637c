#include "agent/upload/uploader.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <random>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "agent/upload/conversions.h"
#include "agent/upload/state_files.h"
#include "base/log.h"
#include "base/retry.h"
#include "base/status.h"
#include "base/text.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/rpc/proxy.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr size_t kNamesAtOnce = 4096;
constexpr absl::Duration kFirstRetry = absl::Milliseconds(200);
constexpr absl::Duration kLongestRetry = absl::Seconds(30);
constexpr absl::Duration kLongestServerDelay = absl::Minutes(10);
constexpr absl::Duration kHeartbeatTimeout = absl::Seconds(5);
// An artifact outlives its runs for a while, as the next run often has it too.
constexpr absl::Duration kArtifactLinger = absl::Minutes(10);

bool IsAccessDenied(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
}

absl::Status Explained(const absl::Status& status) {
  if (!absl::IsUnauthenticated(status)) return status;
  return About("the server refused the token; check FLEETPROF_TOKEN", status);
}

}  // namespace

absl::Duration BackOff(int failures, double random) {
  const double doubled = std::exp2(std::clamp(failures - 1, 0, 40));
  return std::min(kFirstRetry * doubled, kLongestRetry) * ((1 + random) / 2);
}

Uploader::Uploader(spool::Spool* spool, std::unique_ptr<Channel> channel,
                   UploaderOptions options)
    : spool_(*spool),
      channel_(std::move(channel)),
      options_(std::move(options)),
      state_files_(std::make_unique<StateFiles>(spool->folder())) {
  if (!options_.warn) {
    options_.warn = [](const std::string& text) { LogWarning(text); };
  }
  // The status is made now, while there is memory for it.
  thread_ = std::thread(
      &Uploader::Work, this,
      absl::ResourceExhaustedError("this process is out of memory or threads"));
}

Uploader::~Uploader() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  channel_.Close();
  thread_.join();
}

void Uploader::Wake() {
  const absl::MutexLock lock(&mutex_);
  woken_ = true;
}

Uploader::Progress Uploader::progress() const {
  const absl::MutexLock lock(&mutex_);
  return progress_;
}

absl::Status Uploader::Flush(absl::Time deadline, absl::Duration patience,
                             bool (*interrupted)()) {
  const absl::Time start = absl::Now();
  const absl::MutexLock lock(&mutex_);
  const uint64_t flush = ++flushes_;
  ++flushing_;
  const absl::Cleanup leave = [this] { --flushing_; };
  const auto done = [&] { return flushes_done_ >= flush; };
  while (true) {
    mutex_.AwaitWithDeadline(
        absl::Condition(&done),
        std::min(deadline, absl::Now() + absl::Milliseconds(50)));
    if (done()) return absl::OkStatus();
    if (interrupted != nullptr && interrupted()) {
      return absl::CancelledError("interrupted");
    }
    const absl::Status& problem = progress_.problem;
    if (flushes_tried_ >= flush &&
        (IsAccessDenied(problem) || IsTooLargeForProxy(problem)))
      return problem;
    // A long upload is progress, but one that fails each time is not.
    const bool failing =
        last_failure_ > std::max(start, last_progress_) + patience;
    const absl::Time active =
        std::max({start, last_progress_, channel_.last_activity()});
    if (failing || absl::Now() >= std::min(deadline, active + patience)) {
      if (!problem.ok()) return problem;
      return absl::DeadlineExceededError("the server at " + options_.server +
                                         " did not answer in time");
    }
  }
}

// An exception that left the thread would end the app.
void Uploader::Work(const absl::Status& starved) {
  while (true) {
    try {
      Loop();
      return;
    } catch (const std::exception&) {
      const absl::MutexLock lock(&mutex_);
      progress_.problem = starved;
      last_failure_ = absl::Now();
      if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_),
                                  absl::Seconds(1)))
        return;
    }
  }
}

void Uploader::Loop() {
  std::mt19937 random(std::random_device{}());
  absl::Time next_sweep = absl::Now() + kArtifactLinger;
  uint64_t served = 0;
  WriteState();
  for (int failures = 0; channel_.Pass();) {
    uint64_t flushes = 0;
    uint64_t sent = 0;
    {
      const absl::MutexLock lock(&mutex_);
      woken_ = false;
      flushes = flushes_;
      sent = progress_.sent;
    }
    const absl::Status problem = Explained(SendAll());
    if (!channel_.Pass()) break;
    Report(problem);
    if (problem.ok() && state_files_->missing()) WriteState();
    const absl::Duration asked =
        std::min(RetryDelay(problem).value_or(absl::ZeroDuration()),
                 kLongestServerDelay);
    if (asked == absl::ZeroDuration()) {
      BeatIfDue(/*forced=*/problem.ok() && flushes > served);
    }
    if (problem.ok()) served = flushes;
    if (absl::Now() >= next_sweep) {
      (void)spool_.RemoveUnusedArtifacts();
      next_sweep = absl::Now() + kArtifactLinger;
    }

    const absl::MutexLock lock(&mutex_);
    flushes_tried_ = flushes;
    flushes_done_ = served;
    const bool flowing = problem.ok() || IsTooLargeForProxy(problem);
    if (flowing || progress_.sent > sent) failures = 0;
    absl::Duration wait = std::min(options_.poll, options_.heartbeat);
    if (!flowing) {
      last_failure_ = absl::Now();
      // While someone waits, the delay stops growing at about a second.
      failures = std::min(failures + 1, flushing_ > 0 ? 4 : 64);
      const double jitter = std::uniform_real_distribution<>()(random);
      wait =
          std::max(BackOff(failures, jitter), asked * (1 + jitter / 4)) - asked;
      // Not even a flush cuts short the wait that the server asked for.
      mutex_.AwaitWithTimeout(absl::Condition(&stopping_), asked);
    }
    // A new run does not cut a back-off short.
    const auto called = [&] {
      return stopping_ || flushes_ > flushes || (woken_ && flowing);
    };
    mutex_.AwaitWithTimeout(absl::Condition(&called), wait);
  }
  WriteState();
}

absl::Status Uploader::SendAll() {
  absl::Status kept;
  std::vector<std::string> names;
  std::string after;
  for (bool more = true; more;) {
    RETURN_IF_ERROR(ToStatus(spool_.List(after, kNamesAtOnce, &names)));
    more = names.size() == kNamesAtOnce;
    if (more) after = names.back();
    std::erase_if(names, [this](const std::string& name) {
      return oversized_.contains(name);
    });
    RETURN_IF_ERROR(Send(names, &kept));
  }
  RETURN_IF_ERROR(RetryOversized(&kept));
  if (!oversized_.empty()) kept.Update(oversized_.begin()->second.reason);
  return kept;
}

absl::Status Uploader::Send(absl::Span<const std::string> names,
                            absl::Status* kept) {
  while (!names.empty()) {
    if (!channel_.Pass()) return absl::CancelledError("stopping");
    BatchResult result = SendBatch(spool_, channel_, names);
    names.remove_prefix(result.taken);
    for (const std::string& reason : result.set_aside) {
      options_.warn("a run was set aside: " + reason);
    }
    if (!result.oversized.empty()) {
      oversized_.merge(result.oversized);
      oversized_failures_ = std::min(oversized_failures_ + 1, 64);
      oversized_at_ = absl::Now();
    }
    if (options_.beat_for_senders) senders_.merge(result.devices);
    if (result.sent > 0) last_contact_ = absl::Now();
    if (result.sent > 0 || !result.set_aside.empty()) {
      const absl::MutexLock lock(&mutex_);
      progress_.sent += result.sent;
      progress_.set_aside += result.set_aside.size();
      last_progress_ = absl::Now();
    }
    RETURN_IF_ERROR(result.failure);
    kept->Update(result.kept);
    if (kept->ok() && oversized_.empty() && result.sent > 0) Report(*kept);
    BeatIfDue(/*forced=*/false);
  }
  return absl::OkStatus();
}

// The smallest shows whether the proxy's limit was raised, and spares the link
// all the others if it was not.
absl::Status Uploader::RetryOversized(absl::Status* kept) {
  if (absl::AbsDuration(absl::Now() - oversized_at_) <
      BackOff(oversized_failures_, 1)) {
    return absl::OkStatus();
  }
  while (!oversized_.empty()) {
    const std::string name =
        std::ranges::min_element(oversized_, {}, [](const auto& run) {
          return run.second.bytes;
        })->first;
    oversized_.erase(name);
    RETURN_IF_ERROR(Send({name}, kept));
    if (oversized_.contains(name)) return absl::OkStatus();
  }
  oversized_failures_ = 0;
  return absl::OkStatus();
}

void Uploader::BeatIfDue(bool forced) {
  if (!options_.labels.contains("device")) return;
  // The second test is for a clock that was set back.
  const absl::Duration left = next_heartbeat_ - absl::Now();
  if (!forced && left > absl::ZeroDuration() && left <= options_.heartbeat) {
    return;
  }
  next_heartbeat_ = absl::Now() + options_.heartbeat;
  spool::Usage usage;
  if (spool_.GetUsage(&usage)) return;
  v1::HeartbeatRequest beat;
  for (const auto& [name, value] : options_.labels) {
    (*beat.mutable_labels())[ToValidUtf8(name)] = ToValidUtf8(value);
  }
  beat.set_spool_runs(usage.runs);
  beat.set_spool_bytes(usage.bytes);
  beat.set_dropped_runs(usage.dropped_runs);
  beat.set_set_aside_runs(usage.set_aside_runs);
  beat.set_agent_version(FLEETPROF_VERSION);
  if (usage.runs == 0) BeatForSenders(beat);
  if (!options_.sysfs.empty()) {
    *beat.mutable_conditions() =
        ToProto(device::ReadConditions(options_.sysfs));
  }
  const auto answer = channel_.Call<v1::HeartbeatResponse>(
      "Ingest/Heartbeat", beat, kHeartbeatTimeout);
  if (answer.ok()) last_contact_ = absl::Now();
  if (absl::IsCancelled(answer.status())) return;
  // With nothing to upload, this is the only sign of a wrong address or token.
  const absl::Status problem = Explained(answer.status());
  if (problem.code() != heartbeat_problem_.code() && !problem.ok() &&
      problem.code() != progress().problem.code()) {
    options_.warn(absl::StrCat("a heartbeat failed: ", problem.message()));
  }
  heartbeat_problem_ = problem;
  WriteState();
}

// A token that is tied to one device is refused these, which does no harm.
void Uploader::BeatForSenders(v1::HeartbeatRequest beat) {
  beat.clear_labels();
  for (const std::string& device : std::exchange(senders_, {})) {
    if (device.empty() || device == options_.labels["device"]) continue;
    (*beat.mutable_labels())["device"] = device;
    channel_
        .Call<v1::HeartbeatResponse>("Ingest/Heartbeat", beat,
                                     kHeartbeatTimeout)
        .IgnoreError();
  }
}

// Speaks when the kind of trouble changes, not at every attempt.
void Uploader::Report(const absl::Status& problem) {
  absl::Status before;
  {
    const absl::MutexLock lock(&mutex_);
    before = std::exchange(progress_.problem, problem);
  }
  const bool changed = problem.code() != before.code();
  if (changed) {
    heartbeat_problem_ = problem;
    if (problem.ok()) next_heartbeat_ = absl::InfinitePast();
    options_.warn(problem.ok() ? "uploads have resumed"
                               : absl::StrCat("runs are kept in the spool: ",
                                              problem.message()));
  }
  if (changed || last_contact_ > next_state_) WriteState();
}

void Uploader::WriteState() {
  next_state_ = absl::Now() + absl::Seconds(1);
  agent::v1::UploaderState state;
  state.set_server(ToValidUtf8(options_.server));
  if (last_contact_ != absl::InfinitePast()) {
    *state.mutable_last_contact() = ToTimestamp(last_contact_);
  }
  absl::Status problem = progress().problem;
  problem.Update(heartbeat_problem_);
  state.set_problem(ToValidUtf8(problem.message()));
  state_files_->Write(state);
}

}  // namespace fleetprof
