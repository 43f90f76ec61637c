#include "agent/monitor/run_feed.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/artifacts/load.h"
#include "schema/validate.h"

namespace fleetprof::monitor {
namespace {

constexpr size_t kMaxQueuedBytes = 32 * kMiB;
constexpr size_t kBytesInADescription = kKiB;
constexpr absl::Duration kLastUploadTime = absl::Seconds(3);

std::string IdFrom(absl::string_view text) {
  return Sha256Hex(text).substr(0, 32);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RunFeed>> RunFeed::Open(
    const OutboxFlags& outbox, const ClientFlags& client,
    const LabelFlags& labels, const FeedSource& source) {
  ASSIGN_OR_RETURN(RunDescription description, labels.Parse());
  Submission common = {.run = std::move(description.run)};
  common.run.set_source_name(source.path.substr(source.path.rfind('/') + 1));
  ASSIGN_OR_RETURN(common.attachments, LoadAttachments(description.attach));
  for (const Attachment& attachment : common.attachments) {
    *common.run.add_artifacts() = attachment.artifact;
  }
  RETURN_IF_ERROR(NormalizeRun(&common.run));
  std::optional<Bookmark> bookmark;
  if (const bool is_file = !source.saved.empty();
      is_file || !source.target.empty()) {
    std::error_code ignored;
    const std::string subject = absl::StrCat(
        is_file
            ? std::filesystem::weakly_canonical(source.path, ignored).string()
            : source.target,
        "\n", client.channel.address, "\n", outbox.spool, "\n",
        FormatLabels(common.run.labels()), "\n",
        common.run.context().SerializeAsString());
    ASSIGN_OR_RETURN(bookmark, Bookmark::Open(subject, /*wait=*/is_file));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Outbox> opened,
                   Outbox::Open(outbox, client, common.run.labels()));
  return std::unique_ptr<RunFeed>(new RunFeed(
      std::move(opened), std::move(common), std::move(bookmark), source.saved));
}

RunFeed::RunFeed(std::unique_ptr<Outbox> outbox, Submission common,
                 std::optional<Bookmark> bookmark, absl::string_view saved)
    : outbox_(std::move(outbox)),
      common_(std::move(common)),
      bookmark_(std::move(bookmark)),
      first_launch_id_(context().launch_id()),
      inferences_in_launch_(context().first_inference_index()),
      spooler_([this] { SpoolUntilDrained(); }) {
  if (bookmark_ && !saved.empty()) file_.emplace(saved, bookmark_->words());
  if (!first_launch_id_.empty()) return;
  first_launch_id_ =
      file_ ? IdFrom(file_->first_hash() + FormatLabels(common_.run.labels()))
            : RandomId();
}

RunFeed::~RunFeed() { StopSpooling(); }

void RunFeed::StartLaunch() {
  if (runs_in_launch_ == 0) return;
  ++launch_;
  runs_in_launch_ = 0;
  inferences_in_launch_ = 0;
}

void RunFeed::Skip(uint64_t inferences) {
  ++runs_in_launch_;
  inferences_in_launch_ += inferences;
  skipped_inferences_ += inferences;
}

void RunFeed::Add(BoardRun run) {
  Submission submission = common_;
  v1::Context& context = *submission.run.mutable_context();
  context.set_launch_id(launch_ == 1
                            ? first_launch_id_
                            : absl::StrCat(first_launch_id_, "-", launch_));
  context.set_first_inference_index(inferences_in_launch_);
  context.set_dropped_events(run.dropped_events);
  if (!run.failure.empty()) {
    context.mutable_outcome()->set_result(v1::Outcome::RESULT_FAILED);
    context.mutable_outcome()->set_reason(run.failure);
  }
  if (!file_) {
    *context.mutable_device_time() = ToTimestamp(absl::Now());
  } else {
    submission.run.set_id(IdFrom(absl::StrCat(
        file_->hash(), " ", runs_in_launch_, " ", outbox_->device(), " ",
        FormatLabels(common_.run.labels()), context.SerializeAsString())));
  }
  submission.payload = Bytes(std::move(run.payload));
  ++runs_in_launch_;
  inferences_in_launch_ += run.inferences;

  const absl::MutexLock lock(&mu_, absl::Condition(this, &RunFeed::HasRoom));
  queued_bytes_ += submission.payload.size() + kBytesInADescription;
  queue_.push_back(std::move(submission));
}

absl::Status RunFeed::Drain() {
  StopSpooling();
  if (StopRequested() && outbox_->uploader() != nullptr) {
    outbox_->uploader()
        ->Flush(absl::Now() + kLastUploadTime, kLastUploadTime)
        .IgnoreError();
  }
  if (skipped_inferences_ > 0) {
    PrintNote("left out " + Counted(skipped_inferences_, "inference") +
              " that an earlier command sent");
  }
  RETURN_IF_ERROR(About("not every run was spooled", first_failure_));
  return bookmark_ && file_ ? bookmark_->Save(file_->Words())
                            : absl::OkStatus();
}

void RunFeed::SpoolUntilDrained() {
  for (;;) {
    Submission next;
    {
      const absl::MutexLock lock(&mu_,
                                 absl::Condition(this, &RunFeed::HasWork));
      if (queue_.empty()) return;
      next = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= next.payload.size() + kBytesInADescription;
    }
    const absl::Status added = outbox_->Add(std::move(next));
    if (!added.ok()) LogError("run dropped", {{"reason", added.message()}});
    first_failure_.Update(added);
  }
}

void RunFeed::StopSpooling() {
  {
    const absl::MutexLock lock(&mu_);
    draining_ = true;
  }
  if (spooler_.joinable()) spooler_.join();
}

bool RunFeed::HasRoom() const { return queued_bytes_ < kMaxQueuedBytes; }
bool RunFeed::HasWork() const { return draining_ || !queue_.empty(); }

}  // namespace fleetprof::monitor
