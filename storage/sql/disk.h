#ifndef FLEETPROF_STORAGE_SQL_DISK_H_
#define FLEETPROF_STORAGE_SQL_DISK_H_

#include "absl/status/status.h"

namespace fleetprof::sql {

// The files of a database on this machine. All but Check are for the thread
// that writes.
class Disk {
 public:
  virtual ~Disk() = default;

  // UNAVAILABLE if what is written would not be there after a restart.
  virtual absl::Status Check() const = 0;
  // Takes all the space that the open transaction will ever need. Unless the
  // reserve is open, it must be whole too.
  virtual absl::Status PrepareCommit() = 0;

  // Deleting takes space before it gives any, so some is kept back for it.
  // Neither is called in a transaction.
  virtual void OpenReserve() = 0;
  virtual void CloseReserve() = 0;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_DISK_H_
