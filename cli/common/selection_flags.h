#ifndef FLEETPROF_CLI_COMMON_SELECTION_FLAGS_H_
#define FLEETPROF_CLI_COMMON_SELECTION_FLAGS_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/flags/command.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// --where, --since and --until.
struct SelectionFlags {
  void AddTo(Command& command);
  absl::StatusOr<v1::RunSelection> Parse() const;

  std::string where;
  std::string since;
  std::string until;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_SELECTION_FLAGS_H_
