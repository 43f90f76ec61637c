#include "tests/storage/lossy_disk.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/file.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

constexpr size_t kSectorBytes = 512;

LossyDisk* disk = nullptr;  // SQLite's callbacks for files carry no context.

std::string NameOf(const char* path) {
  return std::filesystem::path(path).filename();
}

}  // namespace

LossyDisk::LossyDisk(std::function<void()> before_sync)
    : before_sync_(std::move(before_sync)) {
  disk = this;
  vfs_.zName = kName;
  vfs_.xOpen = Open;
  vfs_.xDelete = Delete;
  sqlite3_vfs_register(&vfs_, /*makeDflt=*/0);
}

LossyDisk::~LossyDisk() {
  sqlite3_vfs_unregister(&vfs_);
  disk = nullptr;
}

void LossyDisk::Apply(const Change& change, std::string* content) {
  const size_t end = change.offset + change.data.size();
  content->resize(change.data.empty() ? end : std::max(content->size(), end));
  content->replace(change.offset, change.data.size(), change.data);
}

void LossyDisk::WriteRemains(Loss loss, const std::string& folder) {
  for (const auto& [name, file] : files_) {
    std::string content = file.synced;
    for (const Change& change : file.changes) {
      if (loss == Loss::kAll) break;
      if (loss == Loss::kSomeWrites || change.data.empty()) {
        if (random_() % 4 != 0) Apply(change, &content);
        continue;
      }
      for (size_t at = 0; at < change.data.size();) {
        const size_t offset = change.offset + at;
        const Change sector = {
            offset,
            change.data.substr(at, kSectorBytes - offset % kSectorBytes)};
        if (random_() % 32 != 0) Apply(sector, &content);
        at += sector.data.size();
      }
    }
    EXPECT_OK(WriteFile(folder + "/" + name, content));
  }
}

int LossyDisk::Open(sqlite3_vfs*, const char* path, sqlite3_file* file,
                    int flags, int* out_flags) {
  if (path != nullptr && !disk->files_.contains(NameOf(path)) &&
      std::filesystem::exists(path)) {
    disk->files_[NameOf(path)].synced = Slurp(path);
  }
  const int code =
      disk->real_->xOpen(disk->real_, path, file, flags, out_flags);
  if (code != SQLITE_OK || path == nullptr) return code;
  Handle& handle = disk->handles_[file];
  handle = {NameOf(path), file->pMethods, *file->pMethods};
  handle.methods.xWrite = Write;
  handle.methods.xTruncate = Truncate;
  handle.methods.xSync = Sync;
  file->pMethods = &handle.methods;
  return code;
}

int LossyDisk::Delete(sqlite3_vfs*, const char* path, int sync_folder) {
  disk->files_.erase(NameOf(path));
  return disk->real_->xDelete(disk->real_, path, sync_folder);
}

int LossyDisk::Write(sqlite3_file* file, const void* data, int size,
                     sqlite3_int64 offset) {
  const Handle& handle = disk->handles_.at(file);
  disk->files_[handle.name].changes.push_back(
      {static_cast<size_t>(offset),
       std::string(static_cast<const char*>(data), size)});
  return handle.real->xWrite(file, data, size, offset);
}

int LossyDisk::Truncate(sqlite3_file* file, sqlite3_int64 size) {
  const Handle& handle = disk->handles_.at(file);
  disk->files_[handle.name].changes.push_back({static_cast<size_t>(size)});
  return handle.real->xTruncate(file, size);
}

int LossyDisk::Sync(sqlite3_file* file, int) {
  if (disk->syncs_ == Syncs::kFail) return SQLITE_IOERR_FSYNC;
  disk->before_sync_();
  if (disk->syncs_ == Syncs::kDoNothing) return SQLITE_OK;
  File& synced = disk->files_[disk->handles_.at(file).name];
  for (const Change& change : std::exchange(synced.changes, {})) {
    Apply(change, &synced.synced);
  }
  return SQLITE_OK;
}

}  // namespace fleetprof::testing
