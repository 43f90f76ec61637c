#include "proto/rpc/client_flags.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "proto/json.h"

namespace fleetprof {

ClientFlags::ClientFlags() {
  const char* server = std::getenv("FLEETPROF_SERVER");
  server_in_environment_ = server != nullptr && *server != '\0';
  if (server_in_environment_) channel.address = server;
  if (const char* token = std::getenv("FLEETPROF_TOKEN")) {
    channel.token = std::string(absl::StripAsciiWhitespace(token));
  }
}

void ClientFlags::AddTo(Command& command,
                        const std::vector<std::string>& more_formats) {
  server_flags_.push_back(
      command
          .Add("--server", &channel.address,
               "The server's gRPC address, or several with commas (or "
               "FLEETPROF_SERVER)")
          .Shown("HOST:PORT"));
  command.Add("--tls", &channel.tls.enabled,
              "Connect with TLS (or FLEETPROF_TLS=1)");
  command
      .Add("--tls-ca", &channel.tls.ca_file,
           "Use TLS and trust this authority (or FLEETPROF_TLS_CA)")
      .Shown("FILE");
  command
      .Add("--tls-client-cert", &channel.tls.cert_file,
           "The client's certificate (or FLEETPROF_TLS_CLIENT_CERT)")
      .Shown("FILE");
  command
      .Add("--tls-client-key", &channel.tls.key_file,
           "Its key (or FLEETPROF_TLS_CLIENT_KEY)")
      .Shown("FILE");
  std::vector<std::string> formats = {"table", "json", "csv"};
  formats.insert(formats.end(), more_formats.begin(), more_formats.end());
  command.Add("--format", &format, "How to print the result").OneOf(formats);
}

bool ClientFlags::server_given() const {
  return server_in_environment_ ||
         std::any_of(server_flags_.begin(), server_flags_.end(),
                     [](const Flag& flag) { return flag.given(); });
}

std::unique_ptr<Channel> ClientFlags::Connect() const {
  return fleetprof::Connect(channel);
}

absl::Status ClientFlags::Print(
    const google::protobuf::Message& answer,
    const std::function<Table()>& table,
    const std::function<std::string()>& text) const {
  if (format == "json") return WriteFile("-", ToJson(answer));
  if (format == "csv") return WriteFile("-", table().ToCsv());
  if (format == "markdown") return WriteFile("-", table().ToMarkdown());
  return WriteFile("-", text ? text() : table().ToText());
}

}  // namespace fleetprof
