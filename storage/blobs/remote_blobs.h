#ifndef FLEETPROF_STORAGE_BLOBS_REMOTE_BLOBS_H_
#define FLEETPROF_STORAGE_BLOBS_REMOTE_BLOBS_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"
#include "storage/blobs/blob_store.h"

namespace fleetprof {

inline constexpr size_t kMaxObjectBytes = 16 * kMiB;

// Small named objects across a network. Safe to call from any thread.
class ObjectStore {
 public:
  using KeyVisitor = std::function<absl::Status(const std::string&)>;

  virtual ~ObjectStore() = default;

  // Durable after OK.
  virtual absl::Status Put(const std::string& key, absl::string_view data) = 0;
  // NOT_FOUND if there is no such object.
  virtual absl::StatusOr<std::string> Get(const std::string& key) = 0;
  // OK if there is no such object.
  virtual absl::Status Delete(const std::string& key) = 0;
  // Goes through every key. `visit` may use the store.
  virtual absl::Status List(const KeyVisitor& visit) = 0;
  // Whether it can be reached, and is the one that was opened.
  virtual absl::Status Probe() = 0;
};

// Keeps each blob as the objects NAME.0, NAME.1 and so on. What was read lately
// is kept in nameless files in the folder `scratch`.
std::unique_ptr<BlobStore> NewRemoteBlobs(std::unique_ptr<ObjectStore> objects,
                                          std::string scratch);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_BLOBS_REMOTE_BLOBS_H_
