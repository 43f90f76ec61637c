#ifndef FLEETPROF_AGENT_RUNNER_PUBLISHER_H_
#define FLEETPROF_AGENT_RUNNER_PUBLISHER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agent/outbox/outbox.h"
#include "agent/runner/dump_files.h"
#include "proto/rpc/client_flags.h"
#include "schema/source/submission.h"

namespace fleetprof::runner {

// Adds the launch, the device and its conditions to runs, and saves them. Given
// a server or a spool it also sends them, but not before Close, so that no
// upload disturbs a measurement.
class Publisher {
 public:
  Publisher(DumpFiles files, std::vector<Attachment> attachments);

  // Call it just before measuring. `client` must outlive the publisher.
  absl::Status Open(OutboxFlags flags, const ClientFlags& client,
                    const Labels& labels);
  // A run that cannot be saved is still sent, and the other way round.
  absl::Status Publish(Submission run);
  absl::Status Close();

 private:
  void Describe(v1::PushRequest& run);

  DumpFiles files_;
  std::vector<Attachment> attachments_;
  std::string launch_id_;
  std::string sysfs_;
  v1::Conditions conditions_;
  std::unique_ptr<Outbox> outbox_;
  std::string destination_;
  int run_count_ = 0;
};

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_PUBLISHER_H_
