#ifndef FLEETPROF_CLI_COMMON_TARGET_H_
#define FLEETPROF_CLI_COMMON_TARGET_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "base/flags/command.h"
#include "proto/rpc/client_flags.h"
#include "schema/source/submission.h"

// A TARGET on the command line: a local file or folder, or else the id of a
// stored run or a unique prefix of it.
namespace fleetprof {

// True if `target` exists, or is spelled like a path and not like an id.
bool IsLocal(const std::string& target);

// Whether the flags attach a file or declare anything about a run.
bool SaysHowToRead(const RunDescription& flags);

// Reads a local run, or downloads a stored one with its artifacts. What
// `flags` attach or declare is added.
absl::StatusOr<LoadedRun> LoadTarget(const std::string& target,
                                     const RunDescription& flags,
                                     const ClientFlags& client);

// Loads each run at or below `path` in turn. A bad file among others is
// reported on standard error and counted in `unreadable`; the rest go on.
absl::Status ForEachLocalRun(
    const std::string& path, const RunDescription& flags,
    const std::function<absl::Status(LoadedRun)>& visit, int* unreadable);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_TARGET_H_
