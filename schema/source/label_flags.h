#ifndef FLEETPROF_SCHEMA_SOURCE_LABEL_FLAGS_H_
#define FLEETPROF_SCHEMA_SOURCE_LABEL_FLAGS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/flags/command.h"
#include "schema/source/submission.h"

namespace fleetprof {

// The flags that describe runs: --model, --label, --time-unit, --attach and
// the rest.
class LabelFlags {
 public:
  // All of them, for commands that send runs.
  void AddTo(Command& command);
  // Only those that change how a file is read, for commands that look at one.
  // --method is not among them.
  void AddReadingFlagsTo(Command& command);

  absl::StatusOr<RunDescription> Parse() const;

 private:
  std::map<std::string, std::string> settings_;
  std::vector<std::string> labels_;
  std::vector<std::string> attach_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_SOURCE_LABEL_FLAGS_H_
