#ifndef FLEETPROF_CLI_FLEET_SHARED_H_
#define FLEETPROF_CLI_FLEET_SHARED_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/flags/command.h"
#include "base/log.h"
#include "base/status.h"
#include "base/table.h"
#include "fleetprof/v1/run.pb.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// What `ops`, `trend` and `devices` have in common. Each draws its answer as
// text for a person, and as one flat table for a spreadsheet. What is not known
// is "-" in the first and empty in the second.

inline constexpr int64_t kNotGiven = -1;
inline constexpr double kMaxFlagValue = std::numeric_limits<int32_t>::max();

// 0 for a flag that is empty.
absl::StatusOr<uint32_t> ParseSeconds(const std::string& flag,
                                      const std::string& text);

Cell OrDash(bool known, Cell cell);

// Empty if `text` is.
std::string Prefixed(const std::string& prefix, const std::string& text);

// One line of the parts that are not empty.
std::string TitleLine(std::vector<std::string> parts);

// Prints an answer with its warnings. One with no rows is "no data".
template <typename Answer>
absl::StatusOr<Exit> Present(const ClientFlags& client, const Answer& answer,
                             bool empty, const std::function<Table()>& table,
                             std::string (*text)(const Answer&)) {
  RETURN_IF_ERROR(client.Print(answer, table, [&] { return text(answer); }));
  for (const std::string& warning : answer.warnings()) PrintWarning(warning);
  if (empty && answer.warnings().empty()) {
    PrintWarning("the selected runs have no timed inference");
  }
  return empty ? Exit::kNoAnswer : Exit::kSuccess;
}

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_FLEET_SHARED_H_
