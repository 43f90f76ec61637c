#include "storage/blobs/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/status.h"
#include "storage/blobs/blob_store.h"

namespace fleetprof {

absl::StatusOr<std::unique_ptr<ScratchFile>> ScratchFile::Create(
    const std::string& folder) {
  RETURN_IF_ERROR(AsUnavailable(MakeFolders(folder)));
  std::string path = folder + "/" + RandomId();
  auto file = OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file.ok()) return AsUnavailable(file.status());
  return std::unique_ptr<ScratchFile>(
      new ScratchFile(std::move(path), *std::move(file)));
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

absl::Status ScratchFile::Append(absl::string_view data) {
  return AsUnavailable(WriteAll(file_.get(), data, path_));
}

}  // namespace fleetprof
