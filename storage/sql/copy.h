#ifndef FLEETPROF_STORAGE_SQL_COPY_H_
#define FLEETPROF_STORAGE_SQL_COPY_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "storage/sql/store.h"

namespace fleetprof::sql {

struct CopyProgress {
  int64_t runs = 0;       // That the source had when the copy began.
  int64_t copied = 0;     // Of those, how many were written,
  int64_t present = 0;    // were there already,
  int64_t verified = 0;   // and were read back and found equal.
  int64_t artifacts = 0;  // Likewise read back.
};

// Gives `to` all that `from` holds, and then reads the runs and artifacts back.
// It removes nothing, and passes over what `to` has, so it goes on where an
// earlier copy stopped. `report` is called often, and its failure stops the
// copy. DATA_LOSS if something comes back different.
absl::StatusOr<CopyProgress> Copy(
    Store& from, Store& to,
    const std::function<absl::Status(const CopyProgress&)>& report);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_COPY_H_
