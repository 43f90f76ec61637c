#ifndef FLEETPROF_AGENT_OUTBOX_OUTBOX_H_
#define FLEETPROF_AGENT_OUTBOX_OUTBOX_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/spool/spool.h"
#include "agent/upload/uploader.h"
#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"
#include "proto/values.h"
#include "schema/source/submission.h"

// How a command of fleetprof-agent sends runs: a spool and its uploader.
//
//   auto& flags = command.Own<OutboxFlags>();
//   flags.AddTo(command, client);
//   ...
//   ASSIGN_OR_RETURN(auto outbox, Outbox::Open(flags, client, labels));
//   RETURN_IF_ERROR(outbox->Add(std::move(submission)));
//   return outbox->Finish();
namespace fleetprof {

struct OutboxFlags {
  // Adds these and, through `client`, --server and --format. Returns --spool,
  // for a command that requires it.
  Flag AddTo(Command& command, ClientFlags& client,
             const std::vector<std::string>& more_formats = {});

  // Without one, runs wait in a new folder beside the user's default spool,
  // which is kept if they could not all be sent.
  std::string spool;
  std::string max_spool = "1GiB";
  std::string flush_timeout = "10s";
  std::string heartbeat = "30s";
  std::string sysfs;
  bool no_upload = false;
  // Not a flag. Keeps this machine's conditions out of the heartbeats.
  bool for_another_device = false;
  bool beat_for_senders = false;  // Not a flag. As in UploaderOptions.
  // Not a flag. Finish lists the runs' ids, so their number must be bounded.
  bool lists_runs = false;
};

// Thread-safe, apart from Finish.
class Outbox {
 public:
  // Starts uploading what the spool already holds. Heartbeats carry `labels`.
  // Their `device`, or else the host name, goes to runs that name none.
  // `client` must outlive the outbox.
  static absl::StatusOr<std::unique_ptr<Outbox>> Open(const OutboxFlags& flags,
                                                      const ClientFlags& client,
                                                      const Labels& labels);
  ~Outbox();

  // Spools a run with its attachments, under a new id unless it has one. After
  // OK it survives power loss. When the spool is full this waits for uploads to
  // make room; if they do not, the run is counted as dropped and the result is
  // RESOURCE_EXHAUSTED.
  absl::Status Add(Submission submission);
  // The same without waiting or counting, for a source that keeps its runs.
  absl::Status TryAdd(Submission submission);

  // Waits until the spool is empty, or uploads have stalled for the time-out.
  absl::Status Flush();
  // Pauses uploads, so that they do not disturb a measurement.
  void SetHeld(bool held);
  // False if uploads are off, or the latest attempt failed.
  bool draining() const;

  // Flushes, unless a signal asked the program to stop, and stops uploading.
  // An error says how many runs are left or were set aside, and where.
  absl::Status Close();
  // Closes, and prints what was sent in the chosen --format.
  absl::StatusOr<Exit> Finish();

  const std::string& device() const { return device_; }
  spool::Spool& spool() { return *spool_; }
  // Null with --no-upload, and after Close.
  Uploader* uploader() { return uploader_.get(); }

 private:
  explicit Outbox(const ClientFlags& client) : client_(client) {}

  const ClientFlags& client_;
  std::string device_;
  absl::Duration flush_timeout_;
  bool temporary_ = false;
  bool lists_runs_ = false;
  absl::Mutex ids_mutex_;
  std::vector<std::string> run_ids_ ABSL_GUARDED_BY(ids_mutex_);
  Uploader::Progress delivered_;  // Set by Close.
  spool::Usage left_;             // Likewise.
  std::unique_ptr<spool::Spool> spool_;
  std::unique_ptr<Uploader> uploader_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_OUTBOX_OUTBOX_H_
