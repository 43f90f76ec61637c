#include "agent/monitor/sample_sink.h"

#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof::monitor {
namespace {

// A run ends with the job that takes it past this.
constexpr size_t kRunBytes = 2 * kMiB;

}  // namespace

SampleSink::SampleSink(SinkOptions options, RunFeed* feed)
    : options_(std::move(options)),
      feed_(feed),
      jobs_([this](const npu::Job& job) { AddJob(job); }) {}

void SampleSink::AddRecords(absl::string_view records) {
  if (options_.binary) unwritten_.append(records.data(), records.size());
}

void SampleSink::AddEvent(const event_recorder::Event& event) {
  if (event.id == event_recorder::kInitEvent) Restart();
  std::optional<npu::Sample> sample = npu::ToSample(event);
  if (!sample) return;
  ++samples_;
  if (!options_.binary) npu::AppendJsonLine(*sample, &unwritten_);
  if (feed_ != nullptr) jobs_.Add(*std::move(sample));
}

void SampleSink::Restart() {
  if (feed_ == nullptr) return;
  EndRun();
  feed_->StartLaunch();
}

absl::Status SampleSink::Flush() {
  if (absl::Now() >= run_due_) SendRun();
  const bool to_file = options_.path != "-";
  if (to_file && file_.get() < 0) {
    ASSIGN_OR_RETURN(file_,
                     OpenFile(options_.path, O_WRONLY | O_CREAT | O_TRUNC));
  }
  absl::Status written = to_file
                             ? WriteAll(file_.get(), unwritten_, options_.path)
                             : WriteFile("-", unwritten_);
  unwritten_.clear();
  return written;
}

void SampleSink::EndRun() {
  jobs_.Cut();
  SendRun();
}

// A run is a binary capture of whole jobs. Their records are made anew, since
// in the ring they lie among those of other jobs and components.
void SampleSink::AddJob(const npu::Job& job) {
  SavedFile* const file = feed_->file();
  const bool is_old = repeating_ || (file != nullptr && file->next_is_old());
  if (file != nullptr && job.ended()) file->CountItem();
  if (is_old) return feed_->Skip(job.ended() ? 1 : 0);
  std::string storage;
  for (const npu::Sample& sample : job.samples) {
    event_recorder::AppendRecords(npu::ToEvent(sample, &storage),
                                  &run_.payload);
  }
  run_.inferences += job.ended() ? 1 : 0;
  run_due_ = std::min(run_due_, absl::Now() + options_.run_interval);
  if (run_.payload.size() >= kRunBytes) SendRun();
}

void SampleSink::SendRun() {
  run_due_ = absl::InfiniteFuture();
  if (!run_.payload.empty()) feed_->Add(std::exchange(run_, {}));
}

}  // namespace fleetprof::monitor
