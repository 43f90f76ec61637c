#ifndef FLEETPROF_AGENT_SPOOL_USER_FOLDER_H_
#define FLEETPROF_AGENT_SPOOL_USER_FOLDER_H_

#include <string>

#include "agent/spool/error.h"

// Where runs wait if no spool is named: in a folder that only this user can
// read, and that outlasts the process. It is `fleetprof` in XDG_STATE_HOME or
// ~/.local/state or, for a user who can write to neither, `fleetprof-UID` in
// TMPDIR, /var/tmp or /tmp. Both functions make it if it is missing.
namespace fleetprof::spool {

// The spool that this user's apps share.
Error FindDefaultSpool(std::string* path);

// A new empty folder beside it, for one command.
Error MakeCommandSpool(std::string* path);

}  // namespace fleetprof::spool

#endif  // FLEETPROF_AGENT_SPOOL_USER_FOLDER_H_
