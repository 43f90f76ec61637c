#ifndef FLEETPROF_AGENT_FARM_COLLECTOR_H_
#define FLEETPROF_AGENT_FARM_COLLECTOR_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/farm/target.h"
#include "agent/outbox/outbox.h"

// Gets from a target what a launch left there.
namespace fleetprof {

// For each file at or below a path, text that changes when the file is written.
using FileStates = std::map<std::string, std::string>;

absl::StatusOr<FileStates> ReadFileStates(const Target& target,
                                          const std::string& path);

// The dumps at or below `path` that were written since `before`, as paths on
// this machine. A remote target's are copied below the folder `mirror`, with
// their sidecars and what those attach. Nothing on the target is changed.
absl::StatusOr<std::vector<std::string>> CollectDumps(
    const Target& target, const std::string& path, const FileStates& before,
    const std::string& mirror);

// Moves the runs of a spool on the target into the outbox, and says how many.
// Each is deleted there only once it is safe here.
absl::StatusOr<int> PullSpool(const Target& target, const std::string& folder,
                              Outbox& outbox);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_COLLECTOR_H_
