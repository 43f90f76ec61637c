#include "agent/farm/handover.h"

#include "absl/time/clock.h"
#include "base/stop_signal.h"
#include "proto/rpc/proxy.h"

namespace fleetprof {
namespace {

// A server that takes nothing for this long gets no more of the gap.
constexpr absl::Duration kLongestStall = absl::Milliseconds(500);

}  // namespace

void Handover::SetMeasuring(bool measuring) {
  if (holds_) outbox_->SetHeld(measuring);
}

absl::Status Handover::Store(Launcher& launcher, const LaunchRecord& launch) {
  absl::Status stored;
  if (outbox_ != nullptr) {
    for (const Submission& run : launch.runs) stored.Update(outbox_->Add(run));
    if (launch.dropped_runs > 0) {
      (void)outbox_->spool().CountDropped(launch.dropped_runs);
    }
  }
  if (stored.ok()) launcher.Stored(launch);
  return stored;
}

void Handover::UploadInGap(absl::Duration longest) {
  Uploader* const uploader = holds_ ? outbox_->uploader() : nullptr;
  if (uploader == nullptr ||
      !(outbox_->draining() ||
        IsTooLargeForProxy(uploader->progress().problem))) {
    return;
  }
  uploader->Flush(absl::Now() + longest, kLongestStall, StopRequested)
      .IgnoreError();
}

}  // namespace fleetprof
