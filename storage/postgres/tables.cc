#include "storage/postgres/tables.h"

#include <array>

#include "base/log.h"
#include "base/status.h"

namespace fleetprof::postgres {
namespace {

constexpr int64_t kMigrationLock = 0x46505246;  // "FPRF"

constexpr sql::Dialect kDialect = {
    .integer = "bigint",
    .text = "bytea",
    .bytes = "bytea",
    .serial = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    .by_key = "",
    .with_sequence = "INCLUDE (sequence)"};

// What follows each of the shared steps here: two more tables, and how rows are
// stored. Packed and compressed data is not compressed again.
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

  ALTER TABLE durations SET (toast_tuple_target = 8160),
    ALTER data SET STORAGE EXTERNAL;
  ALTER TABLE originals SET (toast_tuple_target = 8160),
    ALTER data SET STORAGE EXTERNAL;
  ALTER TABLE shared_parts ALTER data SET STORAGE EXTERNAL;
  ALTER TABLE part_uses SET (fillfactor = 50);
  ALTER TABLE label_values SET (fillfactor = 50),
    ALTER id SET MAXVALUE 4294967295;
  ALTER TABLE devices SET (fillfactor = 50);
)sql";
constexpr char kVersion2[] = R"sql(
  ALTER TABLE runs SET (toast_tuple_target = 8160),
    ALTER samples SET STORAGE EXTERNAL;
  ALTER TABLE summaries ALTER data SET STORAGE EXTERNAL;
  ALTER TABLE strands SET (fillfactor = 50);
  ALTER TABLE device_runs SET (fillfactor = 50);
)sql";
constexpr std::array<const char*, 2> kAdditions = {kVersion1, kVersion2};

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

absl::Status Migrate(Connection& connection, bool must_exist,
                     absl::Span<const sql::Step> steps) {
  RETURN_IF_ERROR(
      connection.Execute("SELECT pg_advisory_xact_lock(?1)", kMigrationLock));
  ASSIGN_OR_RETURN(const int64_t version, ReadVersion(connection));
  RETURN_IF_ERROR(sql::CheckVersion("the database", version, steps));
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
  if (version > 0) {
    LogInfo(
        "migrating the store; servers of older releases stop writing to it");
    RETURN_IF_ERROR(connection.Script(kLock));
  }
  for (size_t step = version; step < steps.size(); ++step) {
    RETURN_IF_ERROR(sql::TakeStep(connection, kDialect, steps[step]));
    if (step < kAdditions.size()) {
      RETURN_IF_ERROR(connection.Script(kAdditions[step]));
    }
  }
  return connection.Execute("UPDATE format SET version = ?1",
                            static_cast<int64_t>(steps.size()));
}

std::string BeginWriting() {
  return absl::StrCat("BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;", kLock,
                      "SELECT require_format(", sql::MigrationSteps().size(),
                      ")");
}

}  // namespace fleetprof::postgres
