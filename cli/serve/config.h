#ifndef FLEETPROF_CLI_SERVE_CONFIG_H_
#define FLEETPROF_CLI_SERVE_CONFIG_H_

#include <string>

#include "absl/status/status.h"
#include "base/flags/command.h"

namespace fleetprof {

// Gives the flags of `command` that are still unset their values from a TOML
// file. Keys are flag names, in any letter case and with '_' or '-'.
absl::Status ApplyConfig(const std::string& path, Command& command);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_SERVE_CONFIG_H_
