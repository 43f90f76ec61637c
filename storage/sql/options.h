#ifndef FLEETPROF_STORAGE_SQL_OPTIONS_H_
#define FLEETPROF_STORAGE_SQL_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "storage/run_store.h"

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
  // For a store that is only read. SQLite then migrates a scratch copy, so that
  // the release that wrote the store still opens it.
  bool keep_format = false;
  // What could not fit in this size, beside the pinned runs, is refused. 0 is
  // no limit.
  uint64_t max_bytes = 0;
  std::vector<RunFilter> pinned;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SQL_OPTIONS_H_
