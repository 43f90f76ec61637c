#ifndef FLEETPROF_CLI_COMPARE_LOCAL_SIDE_H_
#define FLEETPROF_CLI_COMPARE_LOCAL_SIDE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/measure/collector.h"
#include "schema/source/submission.h"

namespace fleetprof {

// The launches in a folder, or in one file.
struct LocalSide {
  LaunchSet launches;
  int unreadable = 0;  // Files, each reported on standard error.
  std::vector<std::string> warnings;
};

// Reads the runs at or below `path` that `options.selector` matches. Like the
// server, it counts copies of a run once.
absl::StatusOr<LocalSide> ReadLocalSide(const std::string& path,
                                        const RunDescription& flags,
                                        LaunchOptions options);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_LOCAL_SIDE_H_
