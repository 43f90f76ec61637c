#include "storage/sqlite/tables.h"

#include <array>

#include "base/status.h"

namespace fleetprof::sqlite {
namespace {

constexpr int64_t kApplicationId = 0x46505246;  // "FPRF"

// docs/storage.md says what each table holds. Ids are AUTOINCREMENT, so that
// none is used twice.
constexpr char kVersion1[] = R"sql(
  CREATE TABLE state (
    id INTEGER PRIMARY KEY,
    newest INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    edits INTEGER NOT NULL,
    token_changes INTEGER NOT NULL,
    row_bytes INTEGER NOT NULL,
    blob_bytes INTEGER NOT NULL,
    swept_us INTEGER NOT NULL
  );
  INSERT INTO state VALUES (1, 0, 1, 0, 0, 0, 0, 0);
  CREATE TABLE runs (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    received_us INTEGER NOT NULL,
    layout INTEGER NOT NULL,       -- In shared_parts.
    skeleton INTEGER NOT NULL,     -- In shared_parts, or 0.
    bytes INTEGER NOT NULL,        -- Its share of state.row_bytes.
    labels BLOB NOT NULL,          -- 32-bit ids in label_values.
    program TEXT NOT NULL,
    content_sha256 BLOB NOT NULL,
    summary BLOB NOT NULL          -- A fleetprof.v1.Run.
  );
  CREATE INDEX runs_by_time ON runs (received_us);
  CREATE INDEX runs_by_program ON runs (program) WHERE program != '';
  CREATE TABLE durations (sequence INTEGER PRIMARY KEY, data BLOB NOT NULL);
  CREATE TABLE originals (
    sequence INTEGER PRIMARY KEY,
    blob TEXT NOT NULL,            -- Empty if the data is here.
    data BLOB NOT NULL
  );
  CREATE TABLE shared_parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT NOT NULL UNIQUE,
    blob TEXT NOT NULL,            -- Empty if the data is here.
    data BLOB NOT NULL             -- Compressed with zstd.
  );
  CREATE TABLE part_uses (part INTEGER PRIMARY KEY, runs INTEGER NOT NULL);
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
  CREATE TABLE artifacts (
    sha256 TEXT PRIMARY KEY,
    blob TEXT NOT NULL,
    keep_until_us INTEGER NOT NULL -- Even if nothing uses it.
  ) WITHOUT ROWID;
  CREATE INDEX artifacts_by_time ON artifacts (keep_until_us);
  CREATE TABLE run_artifacts (
    sequence INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (sequence, sha256)
  ) WITHOUT ROWID;
  CREATE INDEX run_artifacts_by_hash ON run_artifacts (sha256);
  CREATE TABLE program_artifacts (
    program TEXT NOT NULL,
    kind INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    keep_until_us INTEGER NOT NULL,
    artifact BLOB NOT NULL,        -- A fleetprof.v1.Artifact.
    PRIMARY KEY (program, kind)
  ) WITHOUT ROWID;
  CREATE INDEX program_artifacts_by_hash ON program_artifacts (sha256);
  CREATE TABLE blobs (name TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE released_blobs (name TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE devices (
    device TEXT PRIMARY KEY,
    device_type TEXT NOT NULL,
    last_seen_us INTEGER NOT NULL,
    heartbeat BLOB NOT NULL        -- A fleetprof.v1.HeartbeatRequest, or empty.
  ) WITHOUT ROWID;
  CREATE TABLE tokens (
    sha256 TEXT PRIMARY KEY,       -- Of the secret.
    valid_name TEXT NOT NULL,      -- Empty once it is revoked.
    change INTEGER NOT NULL UNIQUE,
    token BLOB NOT NULL            -- A fleetprof.v1.Token.
  ) WITHOUT ROWID;
  CREATE INDEX tokens_by_name ON tokens (valid_name);
  CREATE TABLE edits (
    number INTEGER PRIMARY KEY,
    first_run INTEGER NOT NULL,    -- Both are 0 for an edit of a program.
    last_run INTEGER NOT NULL,
    program TEXT NOT NULL
  );
  CREATE TABLE write_probe (data BLOB NOT NULL);
  INSERT INTO write_probe VALUES (x'');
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
