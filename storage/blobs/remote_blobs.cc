#include "storage/blobs/remote_blobs.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/hash.h"
#include "base/status.h"
#include "storage/blobs/scratch_file.h"

namespace fleetprof {
namespace {

constexpr uint64_t kMaxCopiedBytes = 2 * kGiB;
constexpr size_t kMaxCopies = 1024;

std::vector<std::string> KeysOf(const BlobName& name) {
  std::vector<std::string> keys;
  do {
    keys.push_back(absl::StrCat(name.ToString(), ".", keys.size()));
  } while (keys.size() * kMaxObjectBytes < name.bytes);
  return keys;
}

// The blobs that were used last.
class Copies {
 public:
  std::optional<Bytes> Find(const std::string& name) ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    const auto found = copies_.find(name);
    if (found == copies_.end()) return std::nullopt;
    found->second.used = ++uses_;
    return found->second.content;
  }

  void Add(const std::string& name, const Bytes& content)
      ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    if (!copies_.try_emplace(name, Copy{content, ++uses_}).second) return;
    bytes_ += content.size();
    while (copies_.size() > (bytes_ > kMaxCopiedBytes ? 1 : kMaxCopies)) {
      const auto oldest = std::min_element(
          copies_.begin(), copies_.end(), [](const auto& a, const auto& b) {
            return a.second.used < b.second.used;
          });
      bytes_ -= oldest->second.content.size();
      copies_.erase(oldest);
    }
  }

  void Clear() ABSL_LOCKS_EXCLUDED(mu_) {
    const absl::MutexLock lock(&mu_);
    copies_.clear();
    bytes_ = 0;
  }

 private:
  struct Copy {
    Bytes content;
    uint64_t used = 0;
  };

  absl::Mutex mu_;
  std::map<std::string, Copy> copies_ ABSL_GUARDED_BY(mu_);
  uint64_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t uses_ ABSL_GUARDED_BY(mu_) = 0;
};

class RemoteBlobs : public BlobStore {
 public:
  RemoteBlobs(std::unique_ptr<ObjectStore> objects, std::string scratch)
      : objects_(std::move(objects)), scratch_(std::move(scratch)) {}

  absl::Status Write(const BlobName& name, absl::string_view data) override {
    for (const std::string& key : KeysOf(name)) {
      const absl::string_view piece = data.substr(0, kMaxObjectBytes);
      const absl::Status status = objects_->Put(key, piece);
      writes_fail_ = !status.ok();
      RETURN_IF_ERROR(status);
      data.remove_prefix(piece.size());
    }
    return absl::OkStatus();
  }

  absl::Status WriteFrom(const BlobName& name,
                         const std::string& path) override {
    const absl::StatusOr<Bytes> content = Bytes::Map(path);
    if (!content.ok()) return AsUnavailable(content.status());
    return Write(name, content->view());
  }

  absl::StatusOr<Bytes> Read(const BlobName& name) override {
    if (auto copy = copies_.Find(name.ToString())) return *std::move(copy);
    ASSIGN_OR_RETURN(const Bytes content, Download(name));
    copies_.Add(name.ToString(), content);
    return content;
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
  absl::StatusOr<Bytes> Download(const BlobName& name) {
    ASSIGN_OR_RETURN(const auto file, ScratchFile::Create(scratch_));
    Sha256 hash;
    for (const std::string& key : KeysOf(name)) {
      ASSIGN_OR_RETURN(const std::string piece, objects_->Get(key));
      hash.Add(piece);
      RETURN_IF_ERROR(file->Append(piece));
    }
    if (hash.Finish() == name.sha256) return Bytes::Map(file->path());
    return absl::DataLossError("the blob " + name.ToString() +
                               " does not match its checksum");
  }

  const std::unique_ptr<ObjectStore> objects_;
  const std::string scratch_;
  Copies copies_;
  std::atomic<bool> writes_fail_ = false;
};

}  // namespace

std::unique_ptr<BlobStore> NewRemoteBlobs(std::unique_ptr<ObjectStore> objects,
                                          std::string scratch) {
  return std::make_unique<RemoteBlobs>(std::move(objects), std::move(scratch));
}

}  // namespace fleetprof
