#include "storage/sqlite/sqlite_store.h"

#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/file.h"
#include "base/status.h"
#include "storage/artifact_folder.h"
#include "storage/encoded_run.h"
#include "storage/sqlite/committer.h"
#include "storage/sqlite/reader.h"
#include "storage/sqlite/tables.h"
#include "storage/sqlite/upkeep.h"

namespace fleetprof {
namespace sqlite {
namespace {

constexpr size_t kMaxIdleReaders = 8;

class Store : public RunStore {
 public:
  Store(const SqliteOptions& options, Descriptor lock,
        std::unique_ptr<Connection> connection, Sequence newest)
      : options_(options),
        path_(options.folder + "/" + kDatabaseFile),
        lock_(std::move(lock)),
        artifacts_(options.folder + "/" + kArtifactFolder),
        committer_(std::move(connection), newest, options.on_commit) {}

  absl::Status Prepare() { return artifacts_.Prepare(); }

  std::future<absl::StatusOr<PutResult>> Put(EncodedRun run) override {
    struct Pending {
      EncodedRun run;
      absl::StatusOr<PutResult> result;
      std::promise<absl::StatusOr<PutResult>> promise;
    };
    const auto pending = std::make_shared<Pending>();
    pending->run = std::move(run);
    auto future = pending->promise.get_future();
    committer_.Submit({[this, pending](Writer& writer) {
                         const absl::Status files =
                             Require(pending->run.run.artifacts());
                         if (!files.ok()) {
                           pending->result = files;
                           return absl::OkStatus();
                         }
                         return writer.Put(pending->run, &pending->result);
                       },
                       [pending](const absl::Status& status) {
                         if (!status.ok()) pending->result = status;
                         pending->promise.set_value(std::move(pending->result));
                       }});
    return future;
  }

  absl::Status Reindex(EncodedRun run) override {
    return committer_.Run([&](Writer& writer) { return writer.Reindex(run); });
  }

  absl::Status Attach(const std::vector<v1::Artifact>& artifacts,
                      const std::vector<std::string>& run_ids) override {
    absl::Status files;
    RETURN_IF_ERROR(committer_.Run([&](Writer& writer) {
      files = Require(artifacts);
      return files.ok() ? writer.Attach(artifacts, run_ids) : absl::OkStatus();
    }));
    return files;
  }

  absl::Status RecordHeartbeat(const v1::HeartbeatRequest& heartbeat,
                               absl::Time now) override {
    return committer_.Run(
        [&](Writer& writer) { return writer.RecordHeartbeat(heartbeat, now); });
  }

  absl::StatusOr<v1::Run> Find(const std::string& id) override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->Find(id);
  }

  absl::Status AddProgramArtifacts(v1::Run* run) override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->AddProgramArtifacts(run);
  }

  absl::StatusOr<std::string> ReadPayload(const std::string& id) override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->ReadPayload(id);
  }

  absl::Status List(const RunFilter& filter, Order order,
                    const RunListener& listener) override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->List(filter, order, listener);
  }

  absl::Status Scan(const RunFilter& filter,
                    const RunVisitor& visitor) override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->Scan(filter, visitor);
  }

  absl::StatusOr<std::vector<std::string>> LabelValues(
      const std::string& label, const Selector& selector) override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->LabelValues(label, selector);
  }

  absl::StatusOr<std::vector<v1::DeviceContact>> Devices() override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->Devices();
  }

  Sequence WaitForRuns(Sequence after, absl::Duration timeout) override {
    return committer_.WaitForRuns(after, timeout);
  }

  uint64_t Revision() override { return committer_.revision(); }

  absl::StatusOr<Edits> EditsSince(uint64_t mark) override {
    return committer_.edits().Since(mark);
  }

  absl::StatusOr<std::unique_ptr<ArtifactWriter>> NewArtifact() override {
    return artifacts_.NewWriter();
  }

  absl::StatusOr<Bytes> ReadArtifact(const std::string& sha256) override {
    return artifacts_.Read(sha256);
  }

  absl::Status PutToken(const std::string& sha256,
                        const v1::Token& token) override {
    return committer_.Run([&](Writer& writer) {
      return writer.connection().Execute("REPLACE INTO tokens VALUES (?, ?)",
                                         sha256,
                                         Blob{token.SerializeAsString()});
    });
  }

  absl::StatusOr<std::map<std::string, v1::Token>> Tokens() override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->Tokens();
  }

  absl::Status Delete(const std::vector<Sequence>& runs) override {
    return upkeep_.Delete(runs);
  }

  absl::Status Reclaim(absl::Time forget_before) override {
    return upkeep_.Reclaim(forget_before);
  }

  absl::StatusOr<int64_t> BackUp(const std::string& folder) override {
    ASSIGN_OR_RETURN(
        const auto source,
        Connection::Open(path_, Connection::Mode::kReadOnly, options_.vfs));
    return upkeep_.BackUp(*source, folder);
  }

  absl::StatusOr<std::vector<std::string>> CheckIndex() override {
    ASSIGN_OR_RETURN(const auto snapshot, BeginReading());
    return snapshot->CheckIndex();
  }

  StoreSize Size() override {
    StoreSize size;
    std::error_code error;
    for (const std::string& file : {path_, path_ + "-wal"}) {
      const uintmax_t bytes = std::filesystem::file_size(file, error);
      if (!error) size.database_bytes += bytes;
    }
    for (const auto& file : artifacts_.Files())
      size.artifact_bytes += file.bytes;
    if (const auto snapshot = BeginReading(); snapshot.ok()) {
      size.live_bytes =
          size.artifact_bytes + (*snapshot)->BytesInUse().value_or(0);
    }
    const auto disk = std::filesystem::space(options_.folder, error);
    if (!error) {
      size.free_disk_bytes = disk.available;
      size.total_disk_bytes = disk.capacity;
    }
    return size;
  }

  absl::Status Health() override { return committer_.Health(); }

 private:
  // Asked on the writing thread, where no file can be removed meanwhile.
  template <typename Artifacts>
  absl::Status Require(const Artifacts& artifacts) const {
    for (const v1::Artifact& artifact : artifacts) {
      RETURN_IF_ERROR(artifacts_.Require(artifact));
    }
    return absl::OkStatus();
  }

  // A read transaction on a connection that goes back to the pool afterwards.
  class Snapshot : public Reader {
   public:
    Snapshot(Store& store, std::unique_ptr<Connection> connection)
        : Reader(*connection, store.layouts_),
          store_(store),
          owned_(std::move(connection)) {}
    ~Snapshot() {
      owned_->RollBack();
      const absl::MutexLock lock(&store_.mu_);
      if (store_.idle_.size() < kMaxIdleReaders) {
        store_.idle_.push_back(std::move(owned_));
      }
    }

   private:
    Store& store_;
    std::unique_ptr<Connection> owned_;
  };

  absl::StatusOr<std::unique_ptr<Snapshot>> BeginReading()
      ABSL_LOCKS_EXCLUDED(mu_) {
    std::unique_ptr<Connection> connection;
    {
      const absl::MutexLock lock(&mu_);
      if (!idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    if (connection == nullptr) {
      ASSIGN_OR_RETURN(
          connection,
          Connection::Open(path_, Connection::Mode::kReadOnly, options_.vfs));
      // Queries must go on when the disk is full.
      RETURN_IF_ERROR(connection->Execute("PRAGMA temp_store = MEMORY"));
    }
    RETURN_IF_ERROR(connection->Execute("BEGIN"));
    return std::make_unique<Snapshot>(*this, std::move(connection));
  }

  const SqliteOptions options_;
  const std::string path_;
  const Descriptor lock_;
  ArtifactFolder artifacts_;
  LayoutCache layouts_;
  // Closes after the readers, since only the last to close empties the log.
  Committer committer_;
  Upkeep upkeep_{committer_, artifacts_};
  absl::Mutex mu_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mu_);
};

absl::StatusOr<std::unique_ptr<Connection>> OpenForWriting(
    const SqliteOptions& options) {
  const std::string path = options.folder + "/" + kDatabaseFile;
  ASSIGN_OR_RETURN(
      auto connection,
      Connection::Open(path, Connection::Mode::kReadWrite, options.vfs));
  RETURN_IF_ERROR(connection->Script(
      "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
      "PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4096;"
      "PRAGMA journal_size_limit = 33554432"));
  RETURN_IF_ERROR(Migrate(*connection, path));
  // A server that was killed may have written a transaction and not synced it.
  // Its runs are about to be acknowledged as duplicates.
  RETURN_IF_ERROR(SyncFolder(options.folder));
  if (const absl::Status synced =
          connection->Execute("PRAGMA wal_checkpoint(PASSIVE)");
      absl::IsDataLoss(synced)) {
    return synced;
  }
  // From here on, waiting for a reader would only hold up the runs.
  RETURN_IF_ERROR(connection->Script("PRAGMA busy_timeout = 100"));
  return connection;
}

}  // namespace
}  // namespace sqlite

absl::StatusOr<std::unique_ptr<RunStore>> OpenSqliteStore(
    const SqliteOptions& options) {
  RETURN_IF_ERROR(MakeFolders(options.folder));
  absl::StatusOr<Descriptor> lock = LockFile(options.folder + "/lock");
  if (absl::IsFailedPrecondition(lock.status())) {
    return absl::FailedPreconditionError(
        options.folder + " is in use by another fleetprof process");
  }
  RETURN_IF_ERROR(lock.status());
  ASSIGN_OR_RETURN(auto connection, sqlite::OpenForWriting(options));
  ASSIGN_OR_RETURN(const Sequence newest,
                   connection->Integer(
                       "SELECT seq FROM sqlite_sequence WHERE name = 'runs'"));
  auto store = std::make_unique<sqlite::Store>(options, *std::move(lock),
                                               std::move(connection), newest);
  RETURN_IF_ERROR(store->Prepare());
  return store;
}

}  // namespace fleetprof
