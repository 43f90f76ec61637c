#include "cli/admin/connection.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/file.h"
#include "base/status.h"
#include "fleetprof/v1/admin.pb.h"

namespace fleetprof {
namespace {

std::unique_ptr<Channel> Through(const AdminSocket& socket) {
  return Connect({.address = "unix:" + socket.path, .tls = {}});
}

bool Answers(const AdminSocket& socket) {
  return !absl::IsUnavailable(
      Through(socket)
          ->Call<v1::ListTokensResponse>("Admin/ListTokens",
                                         v1::ListTokensRequest())
          .status());
}

std::string FlagOrVariable(const std::string& flag, const char* variable) {
  const char* value = std::getenv(variable);
  return flag.empty() && value != nullptr ? value : flag;
}

// A server leaves its lock file, and a restore only the database.
bool HoldsAStore(const std::string& data) {
  std::error_code missing;
  return std::filesystem::exists(data + "/lock", missing) ||
         std::filesystem::exists(data + "/fleetprof.db", missing);
}

}  // namespace

AdminConnection& AdminConnection::AddTo(Command& command, ClientFlags& client) {
  auto& connection = command.Own<AdminConnection>();
  connection.client_ = &client;
  command
      .Add("--data", &connection.data_,
           "The server's data folder; no token or running server is needed (or "
           "FLEETPROF_DATA)")
      .Shown("DIR");
  command
      .Add("--store", &connection.store_.database,
           "Or the servers' PostgreSQL database, likewise (or FLEETPROF_STORE)")
      .Shown("postgres://...");
  command
      .Add("--blobs", &connection.store_.blobs,
           "The bucket of that database, if it has one (or FLEETPROF_BLOBS)")
      .Shown("s3://BUCKET/PREFIX");
  client.AddTo(command);
  return connection;
}

absl::StatusOr<AdminConnection::Open> AdminConnection::Connect() const {
  Open open;
  // A variable never turns a command away from the store that a flag names.
  if (client_->server_given() && data_.empty() && store_.database.empty()) {
    open.channel = client_->Connect();
    return open;
  }
  const std::string data = FlagOrVariable(data_, "FLEETPROF_DATA");
  StoreAddress store = store_;
  if (data_.empty()) {
    store.database = FlagOrVariable(store.database, "FLEETPROF_STORE");
  }
  store.blobs = FlagOrVariable(store.blobs, "FLEETPROF_BLOBS");
  std::error_code missing;
  ServerOptions options = {.grpc = "", .http = ""};
  if (!store.database.empty()) {
    ASSIGN_OR_RETURN(TempFolder scratch, TempFolder::Create());
    options.data = open.scratch.emplace(std::move(scratch)).path();
    options.store = store;
    options.store_must_exist = !may_create_;
    ASSIGN_OR_RETURN(open.own_server, Server::Start(options));
    ASSIGN_OR_RETURN(open.socket, AdminSocket::In(options.data));
    open.channel = Through(open.socket);
    return open;
  }
  if (!data.empty()) {
    options.data = data;
  } else if (!std::filesystem::exists(options.data, missing)) {
    open.channel = client_->Connect();
    return open;
  }
  if (may_create_) {
    RETURN_IF_ERROR(sql::MakePrivateFolder(options.data));
  } else if (!HoldsAStore(options.data)) {
    return Invalid(options.data, ": this is not a server's data folder");
  }
  ASSIGN_OR_RETURN(open.socket, AdminSocket::In(options.data));
  if (!Answers(open.socket)) {
    // A server that used --store leaves a lock and no database.
    options.store_must_exist =
        std::filesystem::exists(options.data + "/lock", missing);
    ASSIGN_OR_RETURN(open.own_server, Server::Start(options));
  }
  open.channel = Through(open.socket);
  return open;
}

}  // namespace fleetprof
