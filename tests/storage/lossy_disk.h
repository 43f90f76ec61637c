#ifndef FLEETPROF_TESTS_STORAGE_LOSSY_DISK_H_
#define FLEETPROF_TESTS_STORAGE_LOSSY_DISK_H_

#include <sqlite3.h>

#include <atomic>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace fleetprof::testing {

// A SQLite VFS that works on real files, and knows what of them power loss
// could leave. Only one thread may write. Creating and removing a file count as
// durable at once, and so does what a file held before.
class LossyDisk {
 public:
  static constexpr char kName[] = "lossy";
  // What becomes of the writes that were not synced.
  enum class Loss { kAll, kSomeWrites, kSomeSectors };
  enum class Syncs { kWork, kDoNothing, kFail };

  // `before_sync` is called at each sync point.
  explicit LossyDisk(std::function<void()> before_sync);
  ~LossyDisk();

  // Fills `folder` with the files as they would be if the power went now.
  void WriteRemains(Loss loss, const std::string& folder);

  void set_syncs(Syncs syncs) { syncs_ = syncs; }

 private:
  struct Change {
    size_t offset = 0;
    std::string data;  // Empty if the file was cut at `offset`.
  };
  struct File {
    std::string synced;
    std::vector<Change> changes;
  };
  struct Handle {
    std::string name;
    const sqlite3_io_methods* real = nullptr;
    sqlite3_io_methods methods = {};
  };

  static void Apply(const Change& change, std::string* content);
  static int Open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file,
                  int flags, int* out_flags);
  static int Delete(sqlite3_vfs* vfs, const char* path, int sync_folder);
  static int Write(sqlite3_file* file, const void* data, int size,
                   sqlite3_int64 offset);
  static int Truncate(sqlite3_file* file, sqlite3_int64 size);
  static int Sync(sqlite3_file* file, int flags);

  std::atomic<Syncs> syncs_ = Syncs::kWork;
  const std::function<void()> before_sync_;
  sqlite3_vfs* const real_ = sqlite3_vfs_find(nullptr);
  sqlite3_vfs vfs_ = *real_;
  std::map<std::string, File> files_;
  std::map<sqlite3_file*, Handle> handles_;
  std::mt19937 random_{1};
};

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_STORAGE_LOSSY_DISK_H_
