#include "storage/blobs/remote_blobs.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/cache.h"
#include "base/hash.h"
#include "base/status.h"
#include "storage/blobs/scratch_file.h"

namespace fleetprof {
namespace {

// A copy is a mapped scratch file, and takes disk and not memory. It counts in
// the cache as this part of its size, within these shares of the whole budget.
constexpr uint64_t kCopyDiscount = 16;
constexpr size_t kFewestCopies = 4;
constexpr size_t kMostCopies = 1024;

std::vector<std::string> KeysOf(const BlobName& name) {
  std::vector<std::string> keys;
  do {
    keys.push_back(absl::StrCat(name.ToString(), ".", keys.size()));
  } while (keys.size() * kMaxObjectBytes < name.bytes);
  return keys;
}

absl::StatusOr<Bytes> MapScratch(const std::string& path) {
  absl::StatusOr<Bytes> content = Bytes::Map(path);
  RETURN_IF_ERROR(AsUnavailable(content.status()));
  return content;
}

class RemoteBlobs : public BlobStore {
 public:
  RemoteBlobs(std::unique_ptr<ObjectStore> objects, std::string scratch)
      : objects_(std::move(objects)), scratch_(std::move(scratch)) {}

  absl::Status Write(const BlobName& name, absl::string_view data) override {
    return Upload(name, data, {});
  }

  absl::Status WriteFrom(const BlobName& name,
                         const std::string& path) override {
    ASSIGN_OR_RETURN(const Bytes content, MapScratch(path));
    return Upload(name, content.view(), content);
  }

  absl::StatusOr<Bytes> Read(const BlobName& name) override {
    std::string key = name.ToString();
    if (const auto copy = copies_.Find(key); copy != nullptr && copy->ok())
      return *copy;
    absl::StatusOr<Bytes> content = Download(name);
    if (absl::IsUnavailable(content.status())) return content;
    const size_t budget = CacheBudget();
    copies_.Put(std::move(key),
                std::make_shared<absl::StatusOr<Bytes>>(content),
                std::clamp(name.bytes / kCopyDiscount, budget / kMostCopies,
                           budget / kFewestCopies));
    return content;
  }

  bool IsKnownLost(const BlobName& name) override {
    if (name.bytes <= kMaxObjectBytes) Read(name).IgnoreError();
    const auto copy = copies_.Find(name.ToString());
    return copy != nullptr && !copy->ok();
  }

  absl::Status Remove(const BlobName& name) override {
    for (const std::string& key : KeysOf(name)) {
      RETURN_IF_ERROR(objects_->Delete(key));
    }
    return absl::OkStatus();
  }

  absl::Status List(const Visitor& visit) override {
    std::string last_blob;
    return objects_->List([&](const std::string& key) {
      const std::string blob = key.substr(0, key.find('.'));
      const auto name = BlobName::Parse(blob);
      return name && std::exchange(last_blob, blob) != blob ? visit(*name)
                                                            : absl::OkStatus();
    });
  }

  void DropCopies() override { copies_.Clear(); }

  absl::Status Probe() override {
    RETURN_IF_ERROR(objects_->Probe());
    if (!writes_fail_) return absl::OkStatus();
    // A store that is full or still starting can be read and not written.
    const std::string data = RandomId();
    const BlobName name = BlobName::New(Sha256Hex(data), data.size());
    RETURN_IF_ERROR(Write(name, data));
    Remove(name).IgnoreError();  // Then it is an orphan like any other.
    return absl::OkStatus();
  }

 private:
  // If `data` is `mapped`, no more than an object of it is in memory.
  absl::Status Upload(const BlobName& name, absl::string_view data,
                      const Bytes& mapped) {
    size_t at = 0;
    for (const std::string& key : KeysOf(name)) {
      const absl::Status status =
          objects_->Put(key, data.substr(at, kMaxObjectBytes));
      writes_fail_ = !status.ok();
      RETURN_IF_ERROR(status);
      mapped.Release(at, at + kMaxObjectBytes);
      at += kMaxObjectBytes;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Bytes> Download(const BlobName& name) {
    ASSIGN_OR_RETURN(const auto file, ScratchFile::Create(scratch_));
    Sha256 hash;
    for (const std::string& key : KeysOf(name)) {
      ASSIGN_OR_RETURN(const std::string piece, objects_->Get(key));
      hash.Add(piece);
      RETURN_IF_ERROR(file->Append(piece));
    }
    if (hash.Finish() != name.sha256) {
      return absl::DataLossError("the blob " + name.ToString() +
                                 " does not match its checksum");
    }
    return MapScratch(file->path());
  }

  const std::unique_ptr<ObjectStore> objects_;
  const std::string scratch_;
  Cache<absl::StatusOr<Bytes>> copies_;
  std::atomic<bool> writes_fail_ = false;
};

}  // namespace

std::unique_ptr<BlobStore> NewRemoteBlobs(std::unique_ptr<ObjectStore> objects,
                                          std::string scratch) {
  return std::make_unique<RemoteBlobs>(std::move(objects), std::move(scratch));
}

}  // namespace fleetprof
