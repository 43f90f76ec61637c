#ifndef FLEETPROF_AGENT_FARM_SENDER_H_
#define FLEETPROF_AGENT_FARM_SENDER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/farm/lease.h"
#include "agent/farm/target.h"

// Puts runners and models on a device.
namespace fleetprof {

struct FileToSend {
  std::string local;
  std::string remote;
  std::string sha256;
  bool executable = false;
};

// The files that each LOCAL:REMOTE names. A folder's content goes below REMOTE,
// and so does a file if REMOTE ends in a slash.
absl::StatusOr<std::vector<FileToSend>> ListFilesToSend(
    const std::vector<std::string>& pairs);

// Sends those that the target does not have, and says how many. A file gets its
// name only once its checksum is right.
absl::StatusOr<int> SendFiles(const Target& target, const Lease& lease,
                              const std::vector<FileToSend>& files);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_SENDER_H_
