#include "storage/postgres/tables.h"

#include <array>

#include "base/status.h"

namespace fleetprof::postgres {
namespace {

constexpr int64_t kMigrationLock = 0x46505246;  // "FPRF"

// The tables of storage/sqlite/tables.cc, which says what the columns hold, and
// two more. Packed and compressed data is not compressed again.
constexpr char kVersion1[] = R"sql(
  CREATE TABLE format (
    version bigint NOT NULL,
    store_id bytea NOT NULL,
    blobs bytea NOT NULL           -- 'postgres' or 's3', once it is chosen.
  );
  INSERT INTO format VALUES (0, '', '');
  CREATE FUNCTION require_format(known bigint) RETURNS void
  LANGUAGE plpgsql AS $$ BEGIN
    IF (SELECT version FROM format) > known THEN
      RAISE 'a newer release has changed the format; upgrade this server';
    END IF;
  END $$;
  CREATE TABLE objects (key bytea PRIMARY KEY, data bytea NOT NULL);
  ALTER TABLE objects ALTER data SET STORAGE EXTERNAL;

  CREATE TABLE state (
    id bigint PRIMARY KEY,
    newest bigint NOT NULL,
    revision bigint NOT NULL,
    edits bigint NOT NULL,
    token_changes bigint NOT NULL,
    row_bytes bigint NOT NULL,
    blob_bytes bigint NOT NULL,
    swept_us bigint NOT NULL
  );
  INSERT INTO state VALUES (1, 0, 1, 0, 0, 0, 0, 0);
  CREATE TABLE runs (
    sequence bigint PRIMARY KEY,
    id bytea NOT NULL UNIQUE,
    received_us bigint NOT NULL,
    layout bigint NOT NULL,
    skeleton bigint NOT NULL,
    bytes bigint NOT NULL,
    labels bytea NOT NULL,
    program bytea NOT NULL,
    content_sha256 bytea NOT NULL,
    summary bytea NOT NULL
  );
  CREATE INDEX runs_by_time ON runs (received_us) INCLUDE (sequence);
  CREATE INDEX runs_by_program ON runs (program) WHERE program != '';
  CREATE TABLE durations (sequence bigint PRIMARY KEY, data bytea NOT NULL)
    WITH (toast_tuple_target = 8160);
  ALTER TABLE durations ALTER data SET STORAGE EXTERNAL;
  CREATE TABLE originals (
    sequence bigint PRIMARY KEY,
    blob bytea NOT NULL,
    data bytea NOT NULL
  ) WITH (toast_tuple_target = 8160);
  ALTER TABLE originals ALTER data SET STORAGE EXTERNAL;
  CREATE TABLE shared_parts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sha256 bytea NOT NULL UNIQUE,
    blob bytea NOT NULL,
    data bytea NOT NULL
  );
  ALTER TABLE shared_parts ALTER data SET STORAGE EXTERNAL;
  CREATE TABLE part_uses (part bigint PRIMARY KEY, runs bigint NOT NULL)
    WITH (fillfactor = 50);
  CREATE TABLE label_values (
    id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 4294967295) PRIMARY KEY,
    name bytea NOT NULL,
    value bytea NOT NULL,
    runs bigint NOT NULL DEFAULT 0,
    UNIQUE (name, value)
  ) WITH (fillfactor = 50);
  CREATE TABLE run_labels (
    label bigint NOT NULL,
    sequence bigint NOT NULL,
    PRIMARY KEY (label, sequence)
  );
  CREATE TABLE artifacts (
    sha256 bytea PRIMARY KEY,
    blob bytea NOT NULL,
    keep_until_us bigint NOT NULL
  );
  CREATE INDEX artifacts_by_time ON artifacts (keep_until_us);
  CREATE TABLE run_artifacts (
    sequence bigint NOT NULL,
    sha256 bytea NOT NULL,
    PRIMARY KEY (sequence, sha256)
  );
  CREATE INDEX run_artifacts_by_hash ON run_artifacts (sha256);
  CREATE TABLE program_artifacts (
    program bytea NOT NULL,
    kind bigint NOT NULL,
    sha256 bytea NOT NULL,
    keep_until_us bigint NOT NULL,
    artifact bytea NOT NULL,
    PRIMARY KEY (program, kind)
  );
  CREATE INDEX program_artifacts_by_hash ON program_artifacts (sha256);
  CREATE TABLE blobs (name bytea PRIMARY KEY);
  CREATE TABLE released_blobs (name bytea PRIMARY KEY);
  CREATE TABLE devices (
    device bytea PRIMARY KEY,
    device_type bytea NOT NULL,
    last_seen_us bigint NOT NULL,
    heartbeat bytea NOT NULL
  ) WITH (fillfactor = 50);
  CREATE TABLE tokens (
    sha256 bytea PRIMARY KEY,
    valid_name bytea NOT NULL,
    change bigint NOT NULL UNIQUE,
    token bytea NOT NULL
  );
  CREATE INDEX tokens_by_name ON tokens (valid_name);
  CREATE TABLE edits (
    number bigint PRIMARY KEY,
    first_run bigint NOT NULL,
    last_run bigint NOT NULL,
    program bytea NOT NULL
  );
  CREATE TABLE write_probe (data bytea NOT NULL);
  INSERT INTO write_probe VALUES ('');
)sql";

constexpr std::array<const char*, 1> kSteps = {kVersion1};

// A server that stalls or vanishes with the lock loses it after this long.
constexpr char kLock[] =
    "SET LOCAL idle_in_transaction_session_timeout = '10s';"
    "LOCK TABLE format IN EXCLUSIVE MODE;";

// 0 if there are no tables yet.
absl::StatusOr<int64_t> ReadVersion(Connection& connection) {
  ASSIGN_OR_RETURN(
      const int64_t tables,
      connection.Integer("SELECT count(*) FROM pg_tables WHERE "
                         "schemaname = 'fleetprof' AND tablename = 'format'"));
  if (tables == 0) return 0;
  return connection.Integer("SELECT version FROM format");
}

}  // namespace

absl::Span<const char* const> MigrationSteps() { return kSteps; }

absl::Status Migrate(Connection& connection, bool must_exist,
                     absl::Span<const char* const> steps) {
  RETURN_IF_ERROR(
      connection.Execute("SELECT pg_advisory_xact_lock(?1)", kMigrationLock));
  ASSIGN_OR_RETURN(const int64_t version, ReadVersion(connection));
  if (static_cast<size_t>(version) > steps.size()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the database has format version ", version,
                     ", and this release knows up to ", steps.size(),
                     "; upgrade fleetprof"));
  }
  if (static_cast<size_t>(version) == steps.size()) return absl::OkStatus();
  if (version == 0 && must_exist) {
    return absl::NotFoundError("the database holds no store");
  }
  // An administrator may have made the schema for a user who cannot.
  ASSIGN_OR_RETURN(const int64_t schemas,
                   connection.Integer("SELECT count(*) FROM pg_namespace "
                                      "WHERE nspname = 'fleetprof'"));
  if (schemas == 0)
    RETURN_IF_ERROR(connection.Script("CREATE SCHEMA fleetprof"));
  if (version > 0) RETURN_IF_ERROR(connection.Script(kLock));
  for (const char* step : steps.subspan(version)) {
    RETURN_IF_ERROR(connection.Script(step));
  }
  return connection.Execute("UPDATE format SET version = ?1",
                            static_cast<int64_t>(steps.size()));
}

std::string BeginWriting() {
  return absl::StrCat("BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;", kLock,
                      "SELECT require_format(", kSteps.size(), ")");
}

}  // namespace fleetprof::postgres
