#ifndef FLEETPROF_STORAGE_SQLITE_WRITER_H_
#define FLEETPROF_STORAGE_SQLITE_WRITER_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/encoded_run.h"
#include "storage/run_store.h"
#include "storage/sqlite/connection.h"

namespace fleetprof::sqlite {

// The statements that change runs. They run inside the Committer's transaction.
class Writer {
 public:
  explicit Writer(Connection& connection) : connection_(connection) {}

  // Sets `result` to the stored run, or to the reason for refusing it.
  absl::Status Put(EncodedRun& encoded, absl::StatusOr<PutResult>* result);
  absl::Status Reindex(EncodedRun& encoded);
  absl::Status Attach(const std::vector<v1::Artifact>& artifacts,
                      const std::vector<std::string>& run_ids);
  absl::Status Delete(Sequence run);
  absl::Status RecordHeartbeat(const v1::HeartbeatRequest& heartbeat,
                               absl::Time now);
  // Writes about as much as a run does, and keeps nothing new.
  absl::Status Probe();

  // Writes what was summed over the transaction. Call it before committing.
  absl::Status Flush();
  // Drops what it remembers, after rows were rolled back or removed.
  void Forget();

  Connection& connection() { return connection_; }
  // The last run written since Forget, or 0.
  Sequence newest() const { return newest_; }
  // What was deleted or changed since the last call.
  Edits TakeEdits() { return std::exchange(edits_, {}); }

 private:
  struct StoredRow {
    Sequence sequence = 0;  // 0 if there is no such run.
    std::string content_sha256;
    v1::Run run;
  };

  absl::StatusOr<StoredRow> FindRow(const std::string& id);
  absl::Status Insert(const EncodedRun& encoded);
  absl::Status WriteColumns(Sequence sequence, const EncodedRun& encoded);
  absl::Status WriteSummary(const StoredRow& row);
  void NoteEdit(Sequence run);
  absl::Status AddArtifacts(const std::vector<v1::Artifact>& artifacts,
                            StoredRow* row);
  absl::Status Link(Sequence sequence, const v1::Artifact& artifact);
  absl::Status ServeProgram(const v1::Artifact& artifact, bool replace);
  absl::StatusOr<int64_t> PartId(const SharedPart& part);
  absl::StatusOr<std::vector<uint32_t>> LabelIds(const v1::Run& run);
  absl::Status See(
      const google::protobuf::Map<std::string, std::string>& labels,
      absl::Time now, const std::string& heartbeat);

  Connection& connection_;
  absl::flat_hash_map<std::pair<std::string, std::string>, uint32_t> label_ids_;
  absl::flat_hash_map<uint32_t, int64_t> label_count_changes_;
  Sequence newest_ = 0;
  Edits edits_;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_WRITER_H_
