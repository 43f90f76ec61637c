#ifndef FLEETPROF_STORAGE_SQL_TABLES_H_
#define FLEETPROF_STORAGE_SQL_TABLES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "storage/sql/connection.h"

// The tables of every engine.
namespace fleetprof::sql {

// Takes a database from one format version to the next. Once it is released it
// never changes.
struct Step {
  const char* sql = "";  // With a Dialect's words in braces.
  absl::Status (*fill)(Connection&) = nullptr;  // Runs after `sql`.
};

// The first creates version 1.
absl::Span<const Step> MigrationSteps();

// An engine's words for what the definitions of tables leave open.
struct Dialect {
  const char* integer;  // {int}, of 64 bits.
  const char* text;     // {text}, which sorts by its bytes.
  const char* bytes;    // {bytes}
  const char* serial;   // {serial}: a key that counts up, and is never reused.
  const char* by_key;   // {by_key}: a table that may live in its key's index.
  const char* with_sequence;  // {with_sequence}: an index that gives it too.
};

// FAILED_PRECONDITION if `version` is past the last of `steps`.
absl::Status CheckVersion(absl::string_view database, int64_t version,
                          absl::Span<const Step> steps);

// Inside the connection's transaction.
absl::Status TakeStep(Connection& connection, const Dialect& dialect,
                      const Step& step);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_TABLES_H_
