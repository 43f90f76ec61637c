#include "agent/spool/user_folder.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "agent/spool/file_system.h"

namespace fleetprof::spool {
namespace {

// Empty unless the variable holds an absolute path.
std::string PathIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

// After `sudo -E`, the variables name the folders of another user.
bool IsAnothers(const std::string& path) {
  struct stat info = {};
  return stat(path.c_str(), &info) == 0 && info.st_uid != geteuid();
}

std::string Home() {
  std::string home = PathIn("HOME");
  if (!home.empty() && !IsAnothers(home)) return home;
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 4096> text = {};
  getpwuid_r(geteuid(), &entry, text.data(), text.size(), &found);
  return found == nullptr || found->pw_dir == nullptr ? "" : found->pw_dir;
}

Error MakePrivate(const std::string& parent, const std::string& path) {
  if (Error error = PosixFileSystem()->MakeFolders(parent)) return error;
  if (mkdir(path.c_str(), S_IRWXU) == 0) {
    return PosixFileSystem()->SyncFolder(parent);
  }
  struct stat info = {};
  if (errno != EEXIST || lstat(path.c_str(), &info) != 0) {
    return SystemError(errno, path);
  }
  if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid()) {
    return {EPERM, path + ": it is not a folder of this user"};
  }
  // This also fails where the folder has become read-only.
  return chmod(path.c_str(), S_IRWXU) == 0 ? Error() : SystemError(errno, path);
}

Error FindUserFolder(std::string* path) {
  std::vector<std::string> states = {PathIn("XDG_STATE_HOME")};
  if (const std::string home = Home(); !home.empty() && !IsAnothers(home)) {
    states.push_back(home + "/.local/state");
  }
  for (const std::string& parent : states) {
    *path = parent + "/fleetprof";
    if (!parent.empty() && !IsAnothers(parent) && !MakePrivate(parent, *path)) {
      return {};
    }
  }
  Error error;
  for (const std::string& parent :
       {PathIn("TMPDIR"), std::string("/var/tmp"), std::string("/tmp")}) {
    if (parent.empty()) continue;
    *path = parent + "/fleetprof-" + std::to_string(geteuid());
    error = MakePrivate(parent, *path);
    if (!error) return {};
  }
  error.message += "; name a spool with FLEETPROF_SPOOL";
  return error;
}

}  // namespace

Error FindDefaultSpool(std::string* path) {
  if (Error error = FindUserFolder(path)) return error;
  *path += "/spool";
  return {};
}

Error MakeCommandSpool(std::string* path) {
  if (Error error = FindDefaultSpool(path)) return error;
  const std::string parent = path->substr(0, path->rfind('/'));
  *path += "-XXXXXX";
  if (mkdtemp(path->data()) == nullptr) return SystemError(errno, *path);
  return PosixFileSystem()->SyncFolder(parent);
}

}  // namespace fleetprof::spool
