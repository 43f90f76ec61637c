#ifndef FLEETPROF_BASE_LOG_H_
#define FLEETPROF_BASE_LOG_H_

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

// Everything here writes to standard error and is safe from any thread.
namespace fleetprof {

// For daemons: one time-stamped line with a fixed message and named values.
//   LogWarning("run refused", {{"file", path}, {"reason", reason}});
using LogFields =
    std::initializer_list<std::pair<absl::string_view, absl::string_view>>;
void LogInfo(absl::string_view message, LogFields fields = {});
void LogWarning(absl::string_view message, LogFields fields = {});
void LogError(absl::string_view message, LogFields fields = {});

// Switches the daemon log to one JSON object a line.
void LogAsJson();

// For commands: a line for the person at the terminal.
void PrintNote(absl::string_view text);
void PrintWarning(absl::string_view text);
void PrintError(absl::string_view text);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_LOG_H_
