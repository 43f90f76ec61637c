#include "agent/outbox/outbox.h"

#include <filesystem>
#include <utility>

#include "agent/spool/user_folder.h"
#include "agent/upload/conversions.h"
#include "agent/upload/status.pb.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/validate.h"

namespace fleetprof {

Flag OutboxFlags::AddTo(Command& command, ClientFlags& client,
                        const std::vector<std::string>& more_formats) {
  client.AddTo(command, more_formats);
  Flag folder =
      command
          .Add("--spool", &spool, "Where runs wait until the server has them")
          .Shown("DIR")
          .FromEnvironment("FLEETPROF_SPOOL");
  command.Add("--max-spool", &max_spool, "The most that may wait there")
      .Shown("SIZE")
      .FromEnvironment("FLEETPROF_MAX_SPOOL");
  command.Add("--no-upload", &no_upload, "Only fill the spool");
  command
      .Add("--flush-timeout", &flush_timeout,
           "Before exiting, how long to wait for a server that takes nothing")
      .Shown("DURATION");
  command.Add("--heartbeat", &heartbeat, "How often to report to the server")
      .Shown("DURATION");
  command
      .Add("--sysfs", &sysfs,
           "Where to read the device's conditions (default /sys)")
      .Shown("DIR")
      .FromEnvironment("FLEETPROF_SYSFS");
  return folder;
}

absl::StatusOr<std::unique_ptr<Outbox>> Outbox::Open(const OutboxFlags& flags,
                                                     const ClientFlags& client,
                                                     const Labels& labels) {
  std::unique_ptr<Outbox> outbox(new Outbox(client));
  outbox->lists_runs_ = flags.lists_runs;
  spool::Options where = {
      .folder = flags.spool,
      .warn = [](const std::string& text) { LogWarning(text); }};
  UploaderOptions how = {.server = client.channel.address,
                         .labels = {labels.begin(), labels.end()},
                         .beat_for_senders = flags.beat_for_senders,
                         .sysfs = flags.sysfs};
  ASSIGN_OR_RETURN(where.max_bytes,
                   About("--max-spool", ParseSize(flags.max_spool)));
  ASSIGN_OR_RETURN(
      outbox->flush_timeout_,
      About("--flush-timeout", ParseDuration(flags.flush_timeout)));
  ASSIGN_OR_RETURN(how.heartbeat,
                   About("--heartbeat", ParseDuration(flags.heartbeat)));
  if (how.heartbeat < absl::Milliseconds(100)) {
    return Invalid("--heartbeat: the least is 100ms");
  }
  const std::string host = device::HostName();
  outbox->device_ = how.labels.emplace("device", host).first->second;
  // Under another name, the device may be a board that this host serves.
  if (how.sysfs.empty() && outbox->device_ == host) how.sysfs = device::kSysfs;
  if (flags.for_another_device) how.sysfs.clear();

  if (where.folder.empty()) {
    if (flags.no_upload) return Invalid("--no-upload needs --spool");
    RETURN_IF_ERROR(ToStatus(spool::MakeCommandSpool(&where.folder)));
    outbox->temporary_ = true;
  }
  RETURN_IF_ERROR(ToStatus(spool::Spool::Open(where, &outbox->spool_)));
  if (!flags.no_upload) {
    outbox->uploader_ = std::make_unique<Uploader>(
        outbox->spool_.get(), client.Connect(), std::move(how));
  }
  return outbox;
}

Outbox::~Outbox() {
  uploader_.reset();
  spool::Usage usage;
  if (temporary_ && spool_ != nullptr && !spool_->GetUsage(&usage) &&
      usage.runs + usage.set_aside_runs == 0) {
    std::error_code ignored;
    std::filesystem::remove_all(spool_->folder(), ignored);
  }
}

absl::Status Outbox::TryAdd(Submission submission) {
  v1::PushRequest& run = submission.run;
  if (run.id().empty()) run.set_id(RandomId());
  if (Label(run.labels(), "device").empty()) {
    (*run.mutable_labels())["device"] = device_;
  }
  RETURN_IF_ERROR(NormalizeRun(&run));
  const std::string description = run.SerializeAsString();
  spool::NewRun entry = {.description = description,
                         .payload = StdView(submission.payload.view())};
  for (const Attachment& attachment : submission.attachments) {
    RETURN_IF_ERROR(ValidateArtifact(attachment.artifact));
    entry.shared.push_back(
        {attachment.artifact.sha256(), StdView(attachment.content.view())});
  }
  RETURN_IF_ERROR(ToStatus(spool_->Append(entry)));
  if (uploader_ != nullptr) uploader_->Wake();
  if (lists_runs_) {
    const absl::MutexLock lock(&ids_mutex_);
    run_ids_.push_back(run.id());
  }
  return absl::OkStatus();
}

absl::Status Outbox::Add(Submission submission) {
  absl::Status added = TryAdd(submission);
  if (absl::IsResourceExhausted(added) && draining() && Flush().ok()) {
    added = TryAdd(std::move(submission));
  }
  if (absl::IsResourceExhausted(added) || absl::IsOutOfRange(added)) {
    (void)spool_->CountDropped(1);
  }
  return added;
}

absl::Status Outbox::Flush() {
  if (uploader_ == nullptr) return absl::OkStatus();
  uploader_->SetHeld(false);
  return uploader_->Flush(absl::InfiniteFuture(), flush_timeout_,
                          StopRequested);
}

void Outbox::SetHeld(bool held) {
  if (uploader_ != nullptr) uploader_->SetHeld(held);
}

bool Outbox::draining() const {
  return uploader_ != nullptr && uploader_->progress().problem.ok();
}

absl::Status Outbox::Close() {
  absl::Status flushed;
  if (uploader_ != nullptr) {
    if (!StopRequested()) {
      flushed = Flush();
    } else if (temporary_) {
      // No later start would come back for these runs.
      uploader_->SetHeld(false);
      flushed = uploader_->Flush(absl::InfiniteFuture(), flush_timeout_);
    }
    delivered_ = uploader_->progress();
    uploader_.reset();
  }
  (void)spool_->RemoveUnusedArtifacts();
  RETURN_IF_ERROR(ToStatus(spool_->GetUsage(&left_)));
  const std::string& folder = spool_->folder();
  if (!flushed.ok() && left_.runs > 0) {
    return {flushed.code(),
            absl::StrCat(flushed.message(), "\n", Counted(left_.runs, "run"),
                         " kept in the spool; send with: fleetprof-agent drain "
                         "--once --spool ",
                         folder)};
  }
  if (delivered_.set_aside > 0 && !StopRequested()) {
    return Invalid(Counted(delivered_.set_aside, "run"),
                   " set aside; see: fleetprof-agent status --spool ", folder);
  }
  return absl::OkStatus();
}

absl::StatusOr<Exit> Outbox::Finish() {
  const absl::Status closed = Close();
  agent::v1::Delivery delivery;
  delivery.set_sent_runs(delivered_.sent);
  delivery.set_set_aside_runs(delivered_.set_aside);
  delivery.set_waiting_runs(left_.runs);
  {
    const absl::MutexLock lock(&ids_mutex_);
    delivery.mutable_run_ids()->Add(run_ids_.begin(), run_ids_.end());
  }
  const absl::Status printed = client_.Print(
      delivery,
      [&] {
        Table table({"sent_runs", "set_aside_runs", "waiting_runs"});
        table.AddRow({Cell::Integer(delivery.sent_runs()),
                      Cell::Integer(delivery.set_aside_runs()),
                      Cell::Integer(delivery.waiting_runs())});
        return table;
      },
      [&] {
        return absl::StrCat(Counted(delivered_.sent, "run"), " sent, ",
                            delivered_.set_aside, " set aside, ", left_.runs,
                            " waiting\n");
      });
  RETURN_IF_ERROR(closed);
  RETURN_IF_ERROR(printed);
  return Exit::kSuccess;
}

}  // namespace fleetprof
