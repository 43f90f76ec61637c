#include "storage/sql/upkeep.h"

#include <algorithm>
#include <future>
#include <limits>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "storage/sql/artifacts.h"

namespace fleetprof::sql {
namespace {

constexpr int64_t kRowsPerCommit = 500;
// Each removal may be a request across a network.
constexpr size_t kRemovers = 8;
// How long an artifact is kept once it was found to be in use.
constexpr int64_t kInUse = std::numeric_limits<int64_t>::max();

absl::Status DropProgramsAndDevices(Connection& connection,
                                    absl::Time forget_before) {
  ASSIGN_OR_RETURN(
      const auto artifacts,
      connection
          .Query("DELETE FROM program_artifacts AS p WHERE keep_until_us < ?1 "
                 "AND NOT EXISTS (SELECT 1 FROM runs r WHERE "
                 "r.program = p.program AND r.program != '') RETURNING sha256",
                 absl::ToUnixMicros(absl::Now()))
          .FirstColumn());
  RETURN_IF_ERROR(connection.ExecuteAll(
      "UPDATE artifacts SET keep_until_us = 0 WHERE sha256 IN (?1)",
      Batch::Of(artifacts)));
  return DeleteDevicesRetiredBefore(connection, forget_before);
}

// Looks at some of the artifacts that are no longer kept for a run to come. One
// that is in use is looked at again when a run or a program lets go of it.
absl::StatusOr<size_t> DropSomeArtifacts(Transaction& transaction,
                                         int64_t most) {
  Connection& connection = transaction.connection();
  ASSIGN_OR_RETURN(
      const auto due,
      connection
          .Query("UPDATE artifacts SET keep_until_us = ?1 WHERE sha256 IN "
                 "(SELECT sha256 FROM artifacts WHERE keep_until_us < ?2 "
                 "LIMIT ?3) RETURNING sha256",
                 kInUse, absl::ToUnixMicros(absl::Now()), most)
          .FirstColumn());
  ASSIGN_OR_RETURN(
      const auto blobs,
      connection
          .QueryAll("DELETE FROM artifacts AS a WHERE sha256 IN (?1) AND NOT "
                    "EXISTS (SELECT 1 FROM run_artifacts r "
                    "WHERE r.sha256 = a.sha256) AND NOT EXISTS (SELECT 1 FROM "
                    "program_artifacts p WHERE p.sha256 = a.sha256) "
                    "RETURNING blob",
                    Batch::Of(due))
          .FirstColumn());
  RETURN_IF_ERROR(transaction.Release(blobs));
  return due.size();
}

absl::StatusOr<size_t> DropSomeParts(Transaction& transaction, int64_t most) {
  RETURN_IF_ERROR(transaction.Settle());
  Connection& connection = transaction.connection();
  Batch unused;
  {
    Rows rows = connection.Query(
        "SELECT part FROM part_uses WHERE runs = 0 LIMIT ?1", most);
    while (rows.Next()) unused.Add(rows.Integer(0));
    RETURN_IF_ERROR(rows.status());
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "DELETE FROM part_uses WHERE part IN (?1)", unused));
  std::vector<std::string> blobs;
  {
    Rows rows = connection.QueryAll(
        "DELETE FROM shared_parts WHERE id IN (?1) RETURNING blob, "
        "length(data)",
        unused);
    while (rows.Next()) {
      blobs.emplace_back(rows.Text(0));
      transaction.state().row_bytes -= rows.Integer(1);
    }
    RETURN_IF_ERROR(rows.status());
  }
  RETURN_IF_ERROR(transaction.Release(blobs));
  return unused.size();
}

// An artifact that no run has, and that serves the program of none.
#define FLEETPROF_UNUSED                                                      \
  "NOT EXISTS (SELECT 1 FROM run_artifacts r WHERE r.sha256 = a.sha256) AND " \
  "NOT EXISTS (SELECT 1 FROM program_artifacts p WHERE p.sha256 = a.sha256 "  \
  "AND EXISTS (SELECT 1 FROM runs r WHERE r.program = p.program AND "         \
  "r.program != ''))"

struct Waiting {
  absl::Time uploaded;
  std::string sha256;
  uint64_t bytes = 0;
};

// The artifacts that wait for a run, oldest first.
absl::StatusOr<std::vector<Waiting>> FindWaiting(Pool& readers) {
  ASSIGN_OR_RETURN(const Pool::Lease connection, readers.Begin());
  Rows rows = connection->Query(
      "SELECT keep_until_us, sha256, blob FROM artifacts a "
      "WHERE " FLEETPROF_UNUSED);
  std::vector<Waiting> waiting;
  while (rows.Next()) {
    // One without an end has waited long enough to be looked at before.
    const int64_t until_us = rows.Integer(0) == kInUse ? 0 : rows.Integer(0);
    waiting.push_back({absl::FromUnixMicros(until_us) - kUnusedArtifactLife,
                       std::string(rows.Text(1)), BlobBytes(rows.Text(2))});
  }
  RETURN_IF_ERROR(rows.status());
  std::sort(waiting.begin(), waiting.end(),
            [](const Waiting& a, const Waiting& b) {
              return a.uploaded < b.uploaded;
            });
  return waiting;
}

// False if a run has come for it meanwhile.
absl::StatusOr<bool> DropIfUnused(Transaction& transaction,
                                  const std::string& sha256) {
  Connection& connection = transaction.connection();
  ASSIGN_OR_RETURN(const auto blobs,
                   connection
                       .Query("DELETE FROM artifacts AS a WHERE sha256 = ?1 "
                              "AND " FLEETPROF_UNUSED " RETURNING blob",
                              sha256)
                       .FirstColumn());
  if (blobs.empty()) return false;
  RETURN_IF_ERROR(connection.Execute(
      "DELETE FROM program_artifacts WHERE sha256 = ?1", sha256));
  RETURN_IF_ERROR(transaction.Release(blobs));
  return true;
}

absl::StatusOr<std::set<std::string>> UnnamedAmong(
    Connection& connection, const std::vector<std::string>& blobs) {
  ASSIGN_OR_RETURN(const auto named,
                   connection
                       .QueryAll("SELECT name FROM blobs WHERE name IN (?1)",
                                 Batch::Of(blobs))
                       .FirstColumn());
  std::set<std::string> unnamed(blobs.begin(), blobs.end());
  for (const std::string& name : named) unnamed.erase(name);
  return unnamed;
}

absl::Status RemoveAll(BlobStore& blobs,
                       const std::vector<std::string>& names) {
  std::vector<std::future<absl::Status>> removers;
  for (size_t first = 0; first < std::min(kRemovers, names.size()); ++first) {
    removers.push_back(std::async(std::launch::async, [&, first] {
      for (size_t i = first; i < names.size(); i += kRemovers) {
        const auto name = BlobName::Parse(names[i]);
        if (name) RETURN_IF_ERROR(blobs.Remove(*name));
      }
      return absl::OkStatus();
    }));
  }
  absl::Status status;
  for (auto& remover : removers) status.Update(remover.get());
  return status;
}

}  // namespace

absl::Status Upkeep::Delete(absl::Span<const Sequence> runs) {
  for (size_t deleted = 0; !runs.empty(); runs.remove_prefix(deleted)) {
    RETURN_IF_ERROR(committer_.Free(
        kRowsPerCommit, [&](Transaction& transaction, int64_t most) {
          deleted = std::min<size_t>(most, runs.size());
          return DeleteRuns(transaction, runs.first(deleted));
        }));
  }
  return absl::OkStatus();
}

absl::Status Upkeep::DropUnused(absl::Time forget_before) {
  RETURN_IF_ERROR(committer_.Free([&](Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Settle());
    return DropProgramsAndDevices(transaction.connection(), forget_before);
  }));
  for (const auto drop_some : {DropSomeArtifacts, DropSomeParts}) {
    for (bool more = true; more;) {
      RETURN_IF_ERROR(committer_.Free(
          kRowsPerCommit,
          [&](Transaction& transaction, int64_t most) -> absl::Status {
            ASSIGN_OR_RETURN(const size_t seen, drop_some(transaction, most));
            more = std::cmp_equal(seen, most);
            return absl::OkStatus();
          }));
    }
  }
  return RemoveReleased();
}

absl::StatusOr<UnusedArtifacts> Upkeep::DropWaiting(absl::Time uploaded_before,
                                                    uint64_t wanted_bytes) {
  ASSIGN_OR_RETURN(const std::vector<Waiting> waiting, FindWaiting(readers_));
  UnusedArtifacts unused;
  for (const Waiting& artifact : waiting) {
    if (artifact.uploaded >= uploaded_before ||
        unused.dropped_bytes >= wanted_bytes) {
      unused.kept_bytes += artifact.bytes;
      continue;
    }
    bool dropped = false;
    RETURN_IF_ERROR(
        committer_.Free([&](Transaction& transaction) -> absl::Status {
          ASSIGN_OR_RETURN(dropped, DropIfUnused(transaction, artifact.sha256));
          return absl::OkStatus();
        }));
    if (!dropped) continue;
    ++unused.dropped;
    unused.dropped_bytes += artifact.bytes;
  }
  RETURN_IF_ERROR(RemoveReleased());
  return unused;
}

absl::Status Upkeep::RemoveReleased() {
  while (true) {
    std::vector<std::string> names;
    {
      ASSIGN_OR_RETURN(const Pool::Lease connection, readers_.Begin());
      ASSIGN_OR_RETURN(names,
                       connection
                           ->Query("SELECT name FROM released_blobs LIMIT ?1",
                                   kRowsPerCommit)
                           .FirstColumn());
    }
    if (names.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(RemoveAll(blobs_, names));
    RETURN_IF_ERROR(committer_.Free([&](Transaction& transaction) {
      return transaction.connection().ExecuteAll(
          "DELETE FROM released_blobs WHERE name IN (?1)", Batch::Of(names));
    }));
  }
}

// The transaction that gives a blob up also bars every later one from naming
// it, so no clock and no slow upload can make this remove one that is in use.
absl::Status Upkeep::ReleaseOrphans(const std::vector<std::string>& blobs) {
  {
    ASSIGN_OR_RETURN(const Pool::Lease connection, readers_.Begin());
    ASSIGN_OR_RETURN(const auto unnamed, UnnamedAmong(*connection, blobs));
    if (unnamed.empty()) return absl::OkStatus();
  }
  return committer_.Free([&](Transaction& transaction) -> absl::Status {
    RETURN_IF_ERROR(transaction.Settle());
    ASSIGN_OR_RETURN(const auto orphans,
                     UnnamedAmong(transaction.connection(), blobs));
    int64_t& swept_us = transaction.state().swept_us;
    for (const std::string& orphan : orphans) {
      ASSIGN_OR_RETURN(const BlobName name, ParseBlobName(orphan));
      swept_us = std::max(swept_us, name.begun_us + 1);
    }
    return transaction.connection().ExecuteAll(
        "INSERT INTO released_blobs VALUES (?1) ON CONFLICT DO NOTHING",
        Batch::Of(orphans));
  });
}

absl::Status Upkeep::Sweep(absl::Time begun_before) {
  std::vector<std::string> old;
  RETURN_IF_ERROR(blobs_.List([&](const BlobName& name) {
    if (absl::FromUnixMicros(name.begun_us) < begun_before) {
      old.push_back(name.ToString());
    }
    return old.size() < size_t{kRowsPerCommit}
               ? absl::OkStatus()
               : ReleaseOrphans(std::exchange(old, {}));
  }));
  RETURN_IF_ERROR(ReleaseOrphans(old));
  return RemoveReleased();
}

}  // namespace fleetprof::sql
