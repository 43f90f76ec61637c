#ifndef FLEETPROF_STORAGE_SQLITE_DISK_H_
#define FLEETPROF_STORAGE_SQLITE_DISK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/file.h"
#include "storage/sql/disk.h"
#include "storage/sqlite/connection.h"

namespace fleetprof::sqlite {

// The files in a data folder.
class Disk : public sql::Disk {
 public:
  // The reserve starts open, since opening a database takes space too.
  explicit Disk(std::string folder);

  // Takes note of the files that `writer` has open, and closes the reserve.
  // `writer` must outlive all later calls but Check.
  absl::Status Adopt(Connection& writer);

  absl::Status Check() const override;
  absl::Status PrepareCommit() override;
  void OpenReserve() override;
  void CloseReserve() override;

 private:
  struct File {
    std::string path;
    uint64_t device = 0;
    uint64_t inode = 0;
    bool operator==(const File&) const = default;
  };

  static absl::StatusOr<File> Identify(const std::string& path);
  // Keeps as much as it gets.
  absl::Status FillReserve();

  const std::string folder_;
  const std::string reserve_path_;
  Connection* writer_ = nullptr;
  std::vector<File> files_;
  Descriptor artifacts_;  // Open, so that no new folder gets its inode.
  int64_t database_bytes_ = 0;
  int64_t reserve_bytes_ = 0;
  bool reserve_is_open_ = true;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_DISK_H_
