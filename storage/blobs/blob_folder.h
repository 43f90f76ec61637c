#ifndef FLEETPROF_STORAGE_BLOBS_BLOB_FOLDER_H_
#define FLEETPROF_STORAGE_BLOBS_BLOB_FOLDER_H_

#include <string>
#include <utility>

#include "storage/blobs/blob_store.h"

namespace fleetprof {

// Blobs as files in a folder that exists.
class BlobFolder : public BlobStore {
 public:
  explicit BlobFolder(std::string path) : path_(std::move(path)) {}

  absl::Status Write(const BlobName& name, absl::string_view data) override;
  // The file must be on the folder's file system.
  absl::Status WriteFrom(const BlobName& name,
                         const std::string& path) override;
  absl::StatusOr<Bytes> Read(const BlobName& name) override;
  bool IsKnownLost(const BlobName& name) override;
  absl::Status Remove(const BlobName& name) override;
  absl::Status List(const Visitor& visit) override;

  // Gives `other` a durable copy of one blob.
  absl::Status CopyTo(BlobFolder& other, const BlobName& name);

 private:
  std::string PathOf(const BlobName& name) const {
    return path_ + "/" + name.ToString();
  }

  const std::string path_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_BLOBS_BLOB_FOLDER_H_
