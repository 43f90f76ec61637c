#include "storage/blobs/blob_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/file.h"
#include "base/status.h"

namespace fleetprof {

absl::Status BlobFolder::Write(const BlobName& name, absl::string_view data) {
  return AsUnavailable(WriteFileDurably(PathOf(name), data));
}

absl::Status BlobFolder::WriteFrom(const BlobName& name,
                                   const std::string& path) {
  const absl::StatusOr<Descriptor> file = OpenFile(path, O_RDONLY);
  if (!file.ok()) return AsUnavailable(file.status());
  if (fsync(file->get()) != 0 ||
      rename(path.c_str(), PathOf(name).c_str()) != 0) {
    return AsUnavailable(ErrnoStatus(path));
  }
  return AsUnavailable(SyncFolder(path_));
}

absl::StatusOr<Bytes> BlobFolder::Read(const BlobName& name) {
  absl::StatusOr<Bytes> content = Bytes::Map(PathOf(name));
  // A lack of descriptors or memory passes, and says nothing of the blob.
  if (!absl::IsResourceExhausted(content.status())) return content;
  return AsUnavailable(content.status());
}

bool BlobFolder::IsKnownLost(const BlobName& name) {
  std::error_code error;
  return std::filesystem::file_size(PathOf(name), error) != name.bytes;
}

absl::Status BlobFolder::Remove(const BlobName& name) {
  const std::string path = PathOf(name);
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
  return AsUnavailable(ErrnoStatus(path));
}

absl::Status BlobFolder::List(const Visitor& visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_, error), end;
       !error && entry != end; entry.increment(error)) {
    const auto name = BlobName::Parse(entry->path().filename().string());
    if (name) RETURN_IF_ERROR(visit(*name));
  }
  return error ? absl::ErrnoToStatus(error.value(), path_) : absl::OkStatus();
}

absl::Status BlobFolder::CopyTo(BlobFolder& other, const BlobName& name) {
  ASSIGN_OR_RETURN(const Bytes content, Read(name));
  return other.Write(name, content.view());
}

}  // namespace fleetprof
