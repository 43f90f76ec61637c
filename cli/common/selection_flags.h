#ifndef FLEETPROF_CLI_COMMON_SELECTION_FLAGS_H_
#define FLEETPROF_CLI_COMMON_SELECTION_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/flags/command.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// --where, --since and --until.
struct SelectionFlags {
  void AddTo(Command& command);
  absl::StatusOr<v1::RunSelection> Parse() const;
  // Also refuses whatever may select more than was meant, such as a flag whose
  // shell variable was not set.
  absl::StatusOr<v1::RunSelection> ParseForDeleting() const;

  // False if every flag is missing or empty.
  bool narrows() const;

  std::vector<std::string> where;  // All must hold.
  std::string since;
  std::string until;
  std::vector<Flag> flags;  // Those three, once they are added.
};

// For an age past which runs are deleted: "6m" is refused, since it could mean
// months.
absl::Status RefuseBareMinutes(absl::string_view text);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_SELECTION_FLAGS_H_
