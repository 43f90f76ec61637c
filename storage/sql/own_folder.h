#ifndef FLEETPROF_STORAGE_SQL_OWN_FOLDER_H_
#define FLEETPROF_STORAGE_SQL_OWN_FOLDER_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace fleetprof::sql {

// Creates a folder for a store or a backup. If it is new or empty, only its
// owner may then enter it: tokens do not guard files.
absl::Status MakePrivateFolder(const std::string& path);

// A server's own folder, which no other process is using.
struct OwnFolder {
  // Also removes the scratch files of an earlier server.
  static absl::StatusOr<OwnFolder> Take(const std::string& path);

  Descriptor lock;
  std::string scratch;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_OWN_FOLDER_H_
