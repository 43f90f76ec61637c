#ifndef FLEETPROF_AGENT_RUNNER_DUMP_FILES_H_
#define FLEETPROF_AGENT_RUNNER_DUMP_FILES_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "schema/source/submission.h"

namespace fleetprof::runner {

// Saves each run's dump and debug buffer, and a sidecar that says the rest. The
// second run of "a.etdp" is "a.2.etdp", and so on.
class DumpFiles {
 public:
  // With no `etdump_path` it saves nothing.
  DumpFiles(std::string etdump_path, std::string debug_path)
      : etdump_path_(std::move(etdump_path)),
        debug_path_(std::move(debug_path)) {}

  // A run with no dump is passed over.
  absl::Status Save(const Submission& run);

 private:
  std::string etdump_path_;
  std::string debug_path_;
  int count_ = 0;
};

}  // namespace fleetprof::runner

#endif  // FLEETPROF_AGENT_RUNNER_DUMP_FILES_H_
