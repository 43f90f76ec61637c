#ifndef FLEETPROF_STORAGE_SQL_OPTIONS_H_
#define FLEETPROF_STORAGE_SQL_OPTIONS_H_

#include <functional>
#include <string>

#include "absl/time/time.h"

namespace fleetprof {

// What every engine takes.
struct StoreOptions {
  // This server's own folder, created if it is missing. It holds a SQLite
  // store, and for any other only scratch files.
  std::string folder;
  // Told how long each transaction took, its sync included.
  std::function<void(absl::Duration)> on_commit;
  // How old a blob that no row names must be before it is removed. An upload
  // that takes longer fails.
  absl::Duration orphan_age = absl::Hours(24);
  bool must_exist = false;  // Refuses to make a new store.
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SQL_OPTIONS_H_
