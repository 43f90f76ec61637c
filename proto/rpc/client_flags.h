#ifndef FLEETPROF_PROTO_RPC_CLIENT_FLAGS_H_
#define FLEETPROF_PROTO_RPC_CLIENT_FLAGS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/flags/command.h"
#include "base/table.h"
#include "proto/rpc/channel.h"

namespace fleetprof {

// The flags that both programs share: where the server is and how to print.
// They are accepted before the command's name and after it.
struct ClientFlags {
  // Starts from FLEETPROF_SERVER and FLEETPROF_TOKEN.
  ClientFlags();

  // Adds --server, the TLS flags and --format, which takes table, json, csv and
  // `more_formats`.
  void AddTo(Command& command,
             const std::vector<std::string>& more_formats = {});

  std::unique_ptr<Channel> Connect() const;

  // Prints `answer` to standard output in the chosen format. `text` draws it
  // for a person; without it, `table` does.
  absl::Status Print(const google::protobuf::Message& answer,
                     const std::function<Table()>& table,
                     const std::function<std::string()>& text = {}) const;

  ChannelOptions channel;
  // False while `channel.address` is only the default.
  bool server_given() const;
  std::string format = "table";

 private:
  bool server_in_environment_ = false;
  std::vector<Flag> server_flags_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_RPC_CLIENT_FLAGS_H_
