#ifndef FLEETPROF_CLI_COMPARE_LOCAL_SIDE_H_
#define FLEETPROF_CLI_COMPARE_LOCAL_SIDE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/history/build.h"
#include "analysis/judge/judge.h"
#include "analysis/measure/collector.h"
#include "schema/source/submission.h"

namespace fleetprof {

// One build's launches, from runs that are loaded here one after another.
class LocalLaunches {
 public:
  LocalLaunches(const Selector& selector, bool operators);
  LocalLaunches(const LocalLaunches&) = delete;
  LocalLaunches& operator=(const LocalLaunches&) = delete;

  void Add(const LoadedRun& loaded, const RunSamples& samples);
  LaunchCollector& collector() { return collector_; }

 private:
  const bool operators_;
  const LoadedRun* current_ = nullptr;
  LaunchCollector collector_;
};

// The launches in a folder, or in one file.
struct LocalSide {
  // That of the latest build. It points into this.
  absl::StatusOr<Side> Latest() const;

  std::string path;
  Selector selector;
  // By build. Runs that name none go with the others, if those name only one.
  std::map<std::string, LaunchSet> launches;
  std::vector<Build> builds;
  bool some_name_no_build = false;
  int unreadable = 0;  // Files, each reported on standard error.
  std::vector<std::string> warnings;
};

// Reads the runs at or below `path` that `selector` matches. Like the server,
// it counts copies of a run once.
absl::StatusOr<LocalSide> ReadLocalSide(const std::string& path,
                                        const RunDescription& flags,
                                        const Selector& selector,
                                        bool operators);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_LOCAL_SIDE_H_
