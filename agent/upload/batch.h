#ifndef FLEETPROF_AGENT_UPLOAD_BATCH_H_
#define FLEETPROF_AGENT_UPLOAD_BATCH_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "agent/spool/spool.h"
#include "proto/rpc/channel.h"

namespace fleetprof {

// A run that stays in the spool because a proxy takes nothing so large.
struct OversizedRun {
  uint64_t bytes = 0;  // With its artifacts.
  absl::Status reason;
};
using OversizedRuns = std::map<std::string, OversizedRun>;  // By name.

struct BatchResult {
  size_t taken = 0;  // How many of the names were looked at.
  uint64_t sent = 0;
  std::set<std::string> devices;  // Those that the sent runs name.
  // Why each run that was set aside was.
  std::vector<std::string> set_aside;
  OversizedRuns oversized;
  // Why some other run stays in the spool. Later runs may fare better.
  absl::Status kept;
  // Why it is of no use to go on now.
  absl::Status failure;
};

// Sends the first of the named runs, a few megabytes of them, in one stream,
// after the artifacts that the server lacks. Forgets those that are
// acknowledged and sets aside those that are refused or damaged. Of a dump
// whose skeleton the server knows, only the times travel. Memory has a bound,
// whatever the size of a payload or an artifact.
BatchResult SendBatch(spool::Spool& spool, Channel& channel,
                      absl::Span<const std::string> names);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_BATCH_H_
