#ifndef FLEETPROF_STORAGE_POSTGRES_CONNECTION_H_
#define FLEETPROF_STORAGE_POSTGRES_CONNECTION_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/sql/connection.h"

struct pg_conn;
struct pg_result;

namespace fleetprof::postgres {

// libpq with ownership, statuses and deadlines. Numbers travel as bigint and
// all else as bytea, so text is never recoded and sorts as it does in SQLite.
// No message shows a password.
class Connection : public sql::Connection {
 public:
  // `begin` is the SQL that Begin runs. A statement that is silent for
  // `patience` fails, and ends the connection.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const std::string& url, std::string begin,
      absl::Duration patience = absl::Seconds(30));

  absl::Status Begin() override { return Script(begin_); }
  absl::Status Commit() override;
  bool RollBack() override;
  absl::Status Script(const std::string& sql) override;

 protected:
  sql::Rows Start(const char* sql,
                  absl::Span<const sql::Value> values) override;
  sql::Rows StartAll(const char* sql, const sql::Batch& batch) override;

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;
  class Cursor;
  struct Parameters;

  Connection(pg_conn* handle, std::string begin, absl::Duration patience);

  sql::Rows Run(const char* sql, const Parameters& parameters);
  // Waits for what was sent, and gives its last result. `sent` is libpq's.
  absl::StatusOr<Result> Await(int sent);
  absl::Status AwaitInput();
  absl::Status Lost(absl::string_view why);

  const std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  const std::string begin_;
  const absl::Duration patience_;
  absl::Status lost_;
  // The names under which statements are prepared.
  absl::flat_hash_map<const void*, std::string> statements_;
};

}  // namespace fleetprof::postgres

#endif  // FLEETPROF_STORAGE_POSTGRES_CONNECTION_H_
