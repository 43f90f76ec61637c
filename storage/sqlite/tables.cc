#include "storage/sqlite/tables.h"

#include <array>

#include "base/status.h"

namespace fleetprof::sqlite {
namespace {

constexpr int64_t kApplicationId = 0x46505246;  // "FPRF"

// Ids that caches are keyed by are AUTOINCREMENT, so that none is used twice.
constexpr char kVersion1[] = R"sql(
  CREATE TABLE runs (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    received_us INTEGER NOT NULL,
    layout INTEGER NOT NULL,       -- In shared_parts.
    skeleton INTEGER NOT NULL,     -- In shared_parts, or 0.
    labels BLOB NOT NULL,          -- 32-bit ids in label_values.
    program TEXT NOT NULL,
    content_sha256 BLOB NOT NULL,
    summary BLOB NOT NULL          -- A fleetprof.v1.Run.
  );
  CREATE INDEX runs_by_time ON runs (received_us);
  CREATE TABLE durations (sequence INTEGER PRIMARY KEY, data BLOB NOT NULL);
  CREATE TABLE originals (sequence INTEGER PRIMARY KEY, data BLOB NOT NULL);
  CREATE TABLE shared_parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT NOT NULL UNIQUE,
    data BLOB NOT NULL             -- Compressed with zstd.
  );
  CREATE TABLE label_values (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    runs INTEGER NOT NULL DEFAULT 0,
    UNIQUE (name, value)
  );
  CREATE TABLE run_labels (
    label INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (label, sequence)
  ) WITHOUT ROWID;
  CREATE TABLE run_artifacts (
    sequence INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (sequence, sha256)
  ) WITHOUT ROWID;
  CREATE TABLE program_artifacts (
    program TEXT NOT NULL,
    kind INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    attached_us INTEGER NOT NULL,
    artifact BLOB NOT NULL,        -- A fleetprof.v1.Artifact.
    PRIMARY KEY (program, kind)
  ) WITHOUT ROWID;
  CREATE TABLE devices (
    device TEXT PRIMARY KEY,
    device_type TEXT NOT NULL,
    last_seen_us INTEGER NOT NULL,
    heartbeat BLOB NOT NULL        -- A fleetprof.v1.HeartbeatRequest, or empty.
  ) WITHOUT ROWID;
  CREATE TABLE tokens (
    sha256 TEXT PRIMARY KEY,       -- Of the secret.
    token BLOB NOT NULL            -- A fleetprof.v1.Token.
  ) WITHOUT ROWID;
  CREATE TABLE write_probe (data BLOB);
)sql";

constexpr std::array<const char*, 1> kSteps = {kVersion1};

}  // namespace

absl::Span<const char* const> MigrationSteps() { return kSteps; }

absl::Status Migrate(Connection& connection, const std::string& path,
                     absl::Span<const char* const> steps) {
  ASSIGN_OR_RETURN(const int64_t tables,
                   connection.Integer("SELECT count(*) FROM sqlite_schema"));
  ASSIGN_OR_RETURN(const int64_t application,
                   connection.Integer("PRAGMA application_id"));
  if (tables > 0 && application != kApplicationId) {
    return absl::FailedPreconditionError(path +
                                         " is not a database of fleetprof's");
  }
  ASSIGN_OR_RETURN(const auto version,
                   connection.Integer("PRAGMA user_version"));
  if (static_cast<size_t>(version) > steps.size()) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has format version ", version,
                     ", and this release knows up to ", steps.size(),
                     "; upgrade fleetprof"));
  }
  // The kind of vacuum can be chosen only before the first write.
  RETURN_IF_ERROR(connection.Script(
      tables == 0
          ? "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
          : "PRAGMA journal_mode = WAL"));
  for (size_t step = version; step < steps.size(); ++step) {
    const absl::Status status = connection.Script(absl::StrCat(
        "BEGIN IMMEDIATE;", steps[step], "; PRAGMA application_id = ",
        kApplicationId, "; PRAGMA user_version = ", step + 1, "; COMMIT"));
    connection.RollBack();
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace fleetprof::sqlite
