#ifndef FLEETPROF_AGENT_UPLOAD_UPLOADER_H_
#define FLEETPROF_AGENT_UPLOAD_UPLOADER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/spool/spool.h"
#include "agent/upload/batch.h"
#include "agent/upload/gated_channel.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof {

class StateFiles;

struct UploaderOptions {
  std::string server;  // Only shown; the channel decides where runs go.
  // How often to look for runs that other processes added.
  absl::Duration poll = absl::Milliseconds(500);

  // Heartbeats are sent if these hold a `device`.
  std::map<std::string, std::string> labels;
  absl::Duration heartbeat = absl::Seconds(30);
  // The spool may be another device's, whose agent last reported a backlog. So
  // once runs have left it, their devices get a heartbeat too.
  bool beat_for_senders = false;
  // Where heartbeats read the device's conditions. Empty for none.
  std::string sysfs;

  // Told of each run that is set aside, and when uploads stop and resume.
  // Default: the daemon log.
  std::function<void(const std::string&)> warn;
};

// The wait after `failures` failed attempts in a row: it doubles up to the
// longest, and `random`, from 0 to 1, spreads it over its upper half so that a
// farm's agents do not come back all at once.
absl::Duration BackOff(int failures, double random);

// Drains a spool to a server from a thread of its own. A run leaves the spool
// only when the server has acknowledged or refused it. Thread-safe.
class Uploader {
 public:
  struct Progress {
    uint64_t sent = 0;
    uint64_t set_aside = 0;
    absl::Status problem;  // Of the latest attempt.
  };

  // `spool` must outlive the uploader.
  Uploader(spool::Spool* spool, std::unique_ptr<Channel> channel,
           UploaderOptions options);
  // Abandons what is in flight, which stays in the spool.
  ~Uploader();

  // Says that the spool has a new run.
  void Wake();
  // While held, nothing more is read from disk or sent.
  void SetHeld(bool held) { channel_.SetHeld(held); }

  // Waits until every run that is in the spool now has left it, and a heartbeat
  // has said so. Gives up at `deadline`, after `patience` without progress,
  // when the token is refused, when all that is left is too large for a proxy,
  // or when `interrupted` says so.
  absl::Status Flush(absl::Time deadline,
                     absl::Duration patience = absl::InfiniteDuration(),
                     bool (*interrupted)() = nullptr);

  Progress progress() const;

 private:
  void Work(const absl::Status& starved);
  void Loop();
  absl::Status SendAll();
  // Sends the named runs. `kept` gains why some stay while others can go on.
  absl::Status Send(absl::Span<const std::string> names, absl::Status* kept);
  absl::Status RetryOversized(absl::Status* kept);
  void BeatIfDue(bool forced);
  void BeatForSenders(v1::HeartbeatRequest beat);
  void Report(const absl::Status& problem);
  void WriteState();

  spool::Spool& spool_;
  GatedChannel channel_;
  UploaderOptions options_;

  // Only the thread uses these.
  std::unique_ptr<StateFiles> state_files_;
  absl::Time next_heartbeat_ = absl::InfinitePast();
  absl::Time last_contact_ = absl::InfinitePast();
  absl::Time next_state_ = absl::InfinitePast();
  absl::Status heartbeat_problem_;
  std::set<std::string> senders_;  // Devices that are owed a heartbeat.
  // These back off by themselves, so that they hold up no other run.
  OversizedRuns oversized_;
  int oversized_failures_ = 0;
  absl::Time oversized_at_ = absl::InfinitePast();  // The latest refusal.

  mutable absl::Mutex mutex_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  // Flushes are numbered. An attempt serves those made before it began.
  uint64_t flushes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t flushes_tried_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t flushes_done_ ABSL_GUARDED_BY(mutex_) = 0;
  int flushing_ ABSL_GUARDED_BY(mutex_) = 0;
  Progress progress_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_progress_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_failure_ ABSL_GUARDED_BY(mutex_);

  std::thread thread_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_UPLOADER_H_
