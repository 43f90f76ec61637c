// Words for the scripts that run on a target.

#ifndef FLEETPROF_AGENT_FARM_SHELL_H_
#define FLEETPROF_AGENT_FARM_SHELL_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetprof {

// `word` as a POSIX shell must be given it.
std::string ShellQuoted(absl::string_view word);
std::string ShellWords(const std::vector<std::string>& words);

// A word that sets our lines apart from a login banner's or a command's.
std::string NewMark();

// `path` as a tool must be given it, and so as `find` prints it.
std::string NotAnOption(const std::string& path);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_SHELL_H_
