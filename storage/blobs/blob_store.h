#ifndef FLEETPROF_STORAGE_BLOBS_BLOB_STORE_H_
#define FLEETPROF_STORAGE_BLOBS_BLOB_STORE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/bytes.h"

namespace fleetprof {

// Names one upload of some bytes. No name is used twice, so removing a blob
// cannot harm another server's upload of the same bytes.
struct BlobName {
  static BlobName New(const std::string& sha256, uint64_t bytes);
  // Nothing unless `text` came from ToString.
  static std::optional<BlobName> Parse(absl::string_view text);
  std::string ToString() const;

  std::string sha256;
  uint64_t bytes = 0;
  int64_t begun_us = 0;  // When the upload began.
  std::string salt;
};

// Where the bytes that are too large for the index are kept. Safe to call from
// any thread. Trouble that may pass is UNAVAILABLE.
class BlobStore {
 public:
  using Visitor = std::function<absl::Status(const BlobName&)>;

  virtual ~BlobStore() = default;

  // Durable after OK.
  virtual absl::Status Write(const BlobName& name, absl::string_view data) = 0;
  // Likewise, for a local file, which it may take away.
  virtual absl::Status WriteFrom(const BlobName& name,
                                 const std::string& path) = 0;
  // NOT_FOUND if it is gone.
  virtual absl::StatusOr<Bytes> Read(const BlobName& name) = 0;
  // Whether Read is known to fail for good. It reads no large blob.
  virtual bool IsKnownLost(const BlobName& name) = 0;

  // OK if it is gone already.
  virtual absl::Status Remove(const BlobName& name) = 0;
  // Goes through every blob, unfinished ones too.
  virtual absl::Status List(const Visitor& visit) = 0;

  // Makes the next reads go to the store itself.
  virtual void DropCopies() {}
  // Tries the store, if it is across a network.
  virtual absl::Status Probe() { return absl::OkStatus(); }
};

// Whatever a disk's trouble is, the sender should try again later.
absl::Status AsUnavailable(const absl::Status& status);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_BLOBS_BLOB_STORE_H_
