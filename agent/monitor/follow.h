#ifndef FLEETPROF_AGENT_MONITOR_FOLLOW_H_
#define FLEETPROF_AGENT_MONITOR_FOLLOW_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "agent/monitor/ring_reader.h"
#include "agent/monitor/sample_sink.h"
#include "agent/monitor/target_memory.h"
#include "schema/event_recorder/assembler.h"

namespace fleetprof::monitor {

struct FollowOptions {
  RecorderLocation location;
  bool reset = false;
  bool only_new = false;
  std::optional<RingSlot> last_read;  // By an earlier monitor.
  // How long the target may take to be ready at first. Once it has been, there
  // is no limit.
  absl::Duration patience;
  // How long to follow it from then on. 0 reads the ring once.
  absl::Duration duration = absl::InfiniteDuration();
  // By default it suits the ring's size.
  std::optional<absl::Duration> poll_interval;
};

struct Followed {
  bool attached = false;
  event_recorder::RecordCounts counts;
  uint64_t lost = 0;
  std::optional<RingSlot> last_read;
  absl::Status fault;  // Why it ended early. `sink` has all that came before.
};

// Reads a live ring into `sink` until the time is up or a stop is requested.
Followed Follow(const Connector& connect, const FollowOptions& options,
                SampleSink& sink);

}  // namespace fleetprof::monitor

#endif  // FLEETPROF_AGENT_MONITOR_FOLLOW_H_
