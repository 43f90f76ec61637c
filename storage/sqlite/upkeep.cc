#include "storage/sqlite/upkeep.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "absl/types/span.h"
#include "base/file.h"
#include "base/status.h"
#include "storage/sqlite/restore.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof::sqlite {
namespace {

constexpr size_t kDeletionsPerCommit = 200;
// How long an upload that no run uses yet is kept.
constexpr absl::Duration kUnusedArtifactLife = absl::Hours(7 * 24);
constexpr char kUsedArtifacts[] =
    "SELECT sha256 FROM run_artifacts UNION "
    "SELECT sha256 FROM program_artifacts";

absl::Status Collect(Rows rows, absl::flat_hash_set<std::string>* values) {
  while (rows.Next()) values->emplace(rows.Text(0));
  return rows.status();
}

absl::Status DropUnusedRows(Connection& connection, absl::Time forget_before,
                            absl::flat_hash_set<std::string>* released) {
  absl::flat_hash_set<std::string> idle_programs;
  RETURN_IF_ERROR(
      Collect(connection.Query("SELECT program FROM program_artifacts EXCEPT "
                               "SELECT program FROM runs"),
              &idle_programs));
  for (const std::string& program : idle_programs) {
    const absl::Time before = released->contains(program)
                                  ? absl::InfiniteFuture()
                                  : absl::Now() - kUnusedArtifactLife;
    RETURN_IF_ERROR(Collect(
        connection.Query("DELETE FROM program_artifacts WHERE program = ? AND "
                         "attached_us < ? RETURNING sha256",
                         program, absl::ToUnixMicros(before)),
        released));
  }
  RETURN_IF_ERROR(connection.Execute(
      "DELETE FROM shared_parts WHERE id NOT IN "
      "(SELECT layout FROM runs UNION SELECT skeleton FROM runs)"));
  return connection.Execute(
      "DELETE FROM devices WHERE last_seen_us < ? AND device NOT IN "
      "(SELECT value FROM label_values WHERE name = 'device')",
      absl::ToUnixMicros(forget_before));
}

}  // namespace

absl::Status Upkeep::Delete(const std::vector<Sequence>& runs) {
  const absl::MutexLock lock(&mu_);
  Hashes& released = released_;
  for (size_t first = 0; first < runs.size(); first += kDeletionsPerCommit) {
    RETURN_IF_ERROR(committer_.Run([&](Writer& writer) -> absl::Status {
      for (const Sequence run :
           absl::MakeSpan(runs).subspan(first, kDeletionsPerCommit)) {
        RETURN_IF_ERROR(Collect(
            writer.connection().Query(
                "SELECT sha256 FROM run_artifacts WHERE sequence = ?1 UNION "
                "ALL SELECT program FROM runs WHERE sequence = ?1",
                run),
            &released));
        RETURN_IF_ERROR(writer.Delete(run));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

absl::Status Upkeep::Reclaim(absl::Time forget_before) {
  const absl::MutexLock lock(&mu_);
  Hashes& released = released_;
  RETURN_IF_ERROR(committer_.Run([&](Writer& writer) {
    return DropUnusedRows(writer.connection(), forget_before, &released);
  }));
  RETURN_IF_ERROR(RemoveUnusedFiles(released));
  released.clear();
  return ShrinkDatabase();
}

// Files go on the writing thread and between transactions, since that is the
// only time at which no run can be taking one into use.
absl::Status Upkeep::RemoveUnusedFiles(const Hashes& released) {
  std::vector<ArtifactFolder::File> files = artifacts_.Files();
  std::erase_if(files, [&](const ArtifactFolder::File& file) {
    return !released.contains(file.sha256) &&
           file.written > absl::Now() - kUnusedArtifactLife;
  });
  if (files.empty()) return absl::OkStatus();
  return committer_.RunBetweenCommits([&](Connection& connection) {
    Hashes used;
    RETURN_IF_ERROR(Collect(connection.Query(kUsedArtifacts), &used));
    for (const ArtifactFolder::File& file : files) {
      if (used.contains(file.sha256)) continue;
      unlink(artifacts_.PathOf(file.sha256).c_str());
    }
    return absl::OkStatus();
  });
}

absl::Status Upkeep::ShrinkDatabase() {
  for (int64_t free_pages = 1; free_pages > 0;) {
    RETURN_IF_ERROR(committer_.Run([&](Writer& writer) -> absl::Status {
      Connection& connection = writer.connection();
      RETURN_IF_ERROR(connection.Execute("PRAGMA incremental_vacuum(1024)"));
      ASSIGN_OR_RETURN(free_pages, connection.Integer("PRAGMA freelist_count"));
      return absl::OkStatus();
    }));
  }
  // A query in progress keeps the log as it is, until the next time.
  return committer_.RunBetweenCommits([](Connection& connection) {
    return connection.Execute("PRAGMA wal_checkpoint(TRUNCATE)");
  });
}

absl::StatusOr<int64_t> Upkeep::BackUp(Connection& source,
                                       const std::string& folder) {
  const absl::MutexLock lock(&mu_);
  RETURN_IF_ERROR(MakeEmptyFolder(folder));
  const std::string path = folder + "/" + kDatabaseFile;
  // The database gets its name last, so a backup that has one is whole.
  const std::string unfinished = path + ".partial";
  RETURN_IF_ERROR(source.Execute("VACUUM INTO ?", unfinished));
  Hashes used;
  int64_t runs = 0;
  {
    ASSIGN_OR_RETURN(const auto copy,
                     Connection::Open(unfinished, Connection::Mode::kReadOnly));
    RETURN_IF_ERROR(Collect(copy->Query(kUsedArtifacts), &used));
    ASSIGN_OR_RETURN(runs, copy->Integer("SELECT count(*) FROM runs"));
  }
  const ArtifactFolder copies(folder + "/" + kArtifactFolder);
  RETURN_IF_ERROR(MakeFolders(folder + "/" + kArtifactFolder));
  for (const std::string& sha256 : used) {
    ASSIGN_OR_RETURN(const Bytes content, artifacts_.Read(sha256));
    RETURN_IF_ERROR(WriteFileDurably(copies.PathOf(sha256), content.view()));
  }
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(unfinished, O_RDONLY));
  if (fsync(file.get()) != 0 || rename(unfinished.c_str(), path.c_str()) != 0) {
    return ErrnoStatus(path);
  }
  RETURN_IF_ERROR(SyncFolder(folder));
  return runs;
}

}  // namespace fleetprof::sqlite
