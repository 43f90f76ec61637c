#include "agent/runner/publisher.h"

#include <cstdlib>
#include <utility>

#include "absl/time/clock.h"
#include "agent/device/device.h"
#include "agent/upload/conversions.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof::runner {

Publisher::Publisher(DumpFiles files, std::vector<Attachment> attachments)
    : files_(std::move(files)), attachments_(std::move(attachments)) {
  const char* launch = std::getenv("FLEETPROF_LAUNCH_ID");
  launch_id_ = launch != nullptr && *launch != '\0' ? launch : RandomId();
}

absl::Status Publisher::Open(OutboxFlags flags, const ClientFlags& client,
                             const Labels& labels) {
  sysfs_ = flags.sysfs.empty() ? device::kSysfs : flags.sysfs;
  if (client.server_given() || !flags.spool.empty()) {
    flags.no_upload |= !client.server_given();
    destination_ = flags.no_upload ? "spooled in " + flags.spool
                                   : "sent to " + client.channel.address;
    Labels heartbeat;
    for (const char* name : {"device", "device_type"}) {
      if (labels.contains(name)) heartbeat[name] = labels.at(name);
    }
    heartbeat.insert({"device_type", device::HostModel(sysfs_)});
    ASSIGN_OR_RETURN(outbox_, Outbox::Open(flags, client, heartbeat));
    outbox_->SetHeld(true);
  }
  conditions_ = ToProto(device::ReadConditions(sysfs_));
  return absl::OkStatus();
}

void Publisher::Describe(v1::PushRequest& run) {
  run.mutable_labels()->insert({"device", device::HostName()});
  run.mutable_labels()->insert({"device_type", device::HostModel(sysfs_)});
  v1::Context& context = *run.mutable_context();
  if (context.launch_id().empty()) context.set_launch_id(launch_id_);
  *context.mutable_device_time() = ToTimestamp(absl::Now());
  *context.mutable_conditions_before() =
      std::exchange(conditions_, ToProto(device::ReadConditions(sysfs_)));
  *context.mutable_conditions_after() = conditions_;
}

absl::Status Publisher::Publish(Submission run) {
  Describe(run.run);
  run.attachments.insert(run.attachments.begin(), attachments_.begin(),
                         attachments_.end());
  for (const Attachment& attachment : run.attachments) {
    *run.run.add_artifacts() = attachment.artifact;
  }
  if (outbox_ == nullptr) return files_.Save(run);

  // The sidecar has the id too, so pushing the file does not count it twice.
  run.run.set_id(RandomId());
  absl::Status status = files_.Save(run);
  status.Update(outbox_->Add(std::move(run)));
  outbox_->SetHeld(true);  // A full spool makes Add upload.
  ++run_count_;
  return status;
}

absl::Status Publisher::Close() {
  if (outbox_ == nullptr) return absl::OkStatus();
  RETURN_IF_ERROR(outbox_->Close());
  PrintNote(Counted(run_count_, "run") + " " + destination_);
  return absl::OkStatus();
}

}  // namespace fleetprof::runner
