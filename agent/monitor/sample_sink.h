#ifndef FLEETPROF_AGENT_MONITOR_SAMPLE_SINK_H_
#define FLEETPROF_AGENT_MONITOR_SAMPLE_SINK_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "agent/monitor/run_feed.h"
#include "base/file.h"
#include "schema/event_recorder/record.h"
#include "schema/npu/jobs.h"

namespace fleetprof::monitor {

struct SinkOptions {
  std::string path = "-";  // "-" is standard output.
  bool binary = false;     // Records, not a JSON line for each sample.
  // How long an ended job may wait for others to share its run.
  absl::Duration run_interval = absl::InfiniteDuration();
};

// Where a monitor's findings go: to a file, and as runs to a server.
class SampleSink {
 public:
  // `feed` may be null. The file is made at the first Flush, so that a monitor
  // that never attaches leaves an earlier capture alone.
  SampleSink(SinkOptions options, RunFeed* feed);
  SampleSink(const SampleSink&) = delete;
  SampleSink& operator=(const SampleSink&) = delete;

  bool wants_records() const { return options_.binary; }
  void AddRecords(absl::string_view records);
  void AddEvent(const event_recorder::Event& event);
  // Records that were lost or damaged.
  void AddLoss(uint64_t records) { run_.dropped_events += records; }
  // While it is set, an earlier monitor has sent the jobs that end.
  void SetRepeating(bool repeating) { repeating_ = repeating; }
  // The firmware has started again.
  void Restart();

  // Writes what has gathered, and sends the run if it is due.
  absl::Status Flush();
  // Sends the jobs that are left, ended or not.
  void EndRun();

  uint64_t samples() const { return samples_; }

 private:
  void AddJob(const npu::Job& job);
  void SendRun();

  const SinkOptions options_;
  RunFeed* const feed_;
  Descriptor file_;
  std::string unwritten_;
  uint64_t samples_ = 0;
  bool repeating_ = false;
  npu::JobSplitter jobs_;
  BoardRun run_;
  absl::Time run_due_ = absl::InfiniteFuture();
};

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_SAMPLE_SINK_H_
