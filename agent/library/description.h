#ifndef FLEETPROF_AGENT_LIBRARY_DESCRIPTION_H_
#define FLEETPROF_AGENT_LIBRARY_DESCRIPTION_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "agent/device/device.h"
#include "fleetprof/agent.h"

namespace fleetprof::agent::internal {

// A run between Submit and the spool.
struct QueuedRun {
  RunInfo info;       // Its files' `data` is no longer valid.
  std::string bytes;  // The payload, then each file.
  size_t payload_size = 0;
  std::vector<uint64_t> times;
  uint64_t dropped_events = 0;
  std::chrono::system_clock::time_point submitted;
  std::shared_ptr<const device::Conditions> before;
  std::shared_ptr<const device::Conditions> after;
  size_t cost = 0;  // What it takes of the queue.
};

// The run as a serialized fleetprof.v1.PushRequest without its payload. It is
// written here by hand so that an app need not link protobuf. Bytes that are
// not UTF-8 are spelled \xNN.
std::string Describe(const QueuedRun& run, const std::string& id,
                     const Labels& agent_labels, const std::string& launch_id);

}  // namespace fleetprof::agent::internal

#endif  // FLEETPROF_AGENT_LIBRARY_DESCRIPTION_H_
