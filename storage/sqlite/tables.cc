#include "storage/sqlite/tables.h"

#include "base/log.h"
#include "base/status.h"

namespace fleetprof::sqlite {
namespace {

constexpr int64_t kApplicationId = 0x46505246;  // "FPRF"

constexpr sql::Dialect kDialect = {
    .integer = "INTEGER",
    .text = "TEXT",
    .bytes = "BLOB",
    .serial = "INTEGER PRIMARY KEY AUTOINCREMENT",
    .by_key = "WITHOUT ROWID",
    .with_sequence = ""};

absl::Status TakeSteps(Connection& connection, size_t version,
                       absl::Span<const sql::Step> steps) {
  RETURN_IF_ERROR(connection.Begin());
  for (const sql::Step& step : steps.subspan(version)) {
    RETURN_IF_ERROR(sql::TakeStep(connection, kDialect, step));
  }
  RETURN_IF_ERROR(connection.Script(
      absl::StrCat("PRAGMA application_id = ", kApplicationId,
                   "; PRAGMA user_version = ", steps.size())));
  return connection.Commit();
}

}  // namespace

absl::StatusOr<size_t> ReadVersion(Connection& connection,
                                   const std::string& path,
                                   absl::Span<const sql::Step> steps) {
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
  RETURN_IF_ERROR(sql::CheckVersion(path, version, steps));
  return version;
}

absl::Status Migrate(Connection& connection, const std::string& path,
                     absl::Span<const sql::Step> steps) {
  ASSIGN_OR_RETURN(const size_t version, ReadVersion(connection, path, steps));
  // The kind of vacuum can be chosen only before the first write.
  RETURN_IF_ERROR(connection.Script(
      version == 0
          ? "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
          : "PRAGMA journal_mode = WAL"));
  if (version == steps.size()) return absl::OkStatus();
  if (version > 0) LogInfo("migrating the store", {{"database", path}});
  absl::Status status = TakeSteps(connection, version, steps);
  connection.RollBack();
  return status;
}

}  // namespace fleetprof::sqlite
