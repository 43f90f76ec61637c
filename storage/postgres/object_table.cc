#include "storage/postgres/object_table.h"

#include <utility>
#include <vector>

#include "base/status.h"
#include "storage/postgres/connection.h"
#include "storage/sql/pool.h"

namespace fleetprof::postgres {
namespace {

constexpr size_t kConnections = 2;

class ObjectTable : public ObjectStore {
 public:
  explicit ObjectTable(const std::string& url)
      : pool_([url] { return Connection::Open(url, "BEGIN"); }, kConnections) {}

  absl::Status Put(const std::string& key, absl::string_view data) override {
    ASSIGN_OR_RETURN(const auto connection, pool_.Begin());
    RETURN_IF_ERROR(connection->Execute("INSERT INTO objects VALUES (?1, ?2)",
                                        key, sql::Blob{data}));
    return connection->Commit();
  }

  absl::StatusOr<std::string> Get(const std::string& key) override {
    ASSIGN_OR_RETURN(const auto connection, pool_.Begin());
    ASSIGN_OR_RETURN(
        auto found,
        connection->Query("SELECT data FROM objects WHERE key = ?1", key)
            .FirstColumn());
    if (!found.empty()) return std::move(found[0]);
    return absl::NotFoundError("the database has no object " + key);
  }

  absl::Status Delete(const std::string& key) override {
    ASSIGN_OR_RETURN(const auto connection, pool_.Begin());
    RETURN_IF_ERROR(
        connection->Execute("DELETE FROM objects WHERE key = ?1", key));
    return connection->Commit();
  }

  absl::Status List(const KeyVisitor& visit) override {
    for (std::string after;;) {
      ASSIGN_OR_RETURN(const auto keys, KeysAfter(after));
      if (keys.empty()) return absl::OkStatus();
      for (const std::string& key : keys) RETURN_IF_ERROR(visit(key));
      after = keys.back();
    }
  }

  // The store watches its database already.
  absl::Status Probe() override { return absl::OkStatus(); }

 private:
  absl::StatusOr<std::vector<std::string>> KeysAfter(const std::string& after) {
    ASSIGN_OR_RETURN(const auto connection, pool_.Begin());
    return connection
        ->Query(
            "SELECT key FROM objects WHERE key > ?1 ORDER BY key LIMIT 1000",
            after)
        .FirstColumn();
  }

  sql::Pool pool_;
};

}  // namespace

std::unique_ptr<ObjectStore> NewObjectTable(const std::string& url) {
  return std::make_unique<ObjectTable>(url);
}

}  // namespace fleetprof::postgres
