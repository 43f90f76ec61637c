#include "cli/admin/token.h"

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/admin/connection.h"
#include "cli/common/cells.h"
#include "fleetprof/v1/admin.pb.h"
#include "server/access/tokens.h"

namespace fleetprof {
namespace {

template <typename Tokens>
Table TokenTable(const Tokens& tokens) {
  Table table({"name", "role", "device", "created", "revoked"});
  for (const v1::Token& token : tokens) {
    table.AddRow(
        {token.name(), RoleNames(token), token.device(),
         TimeText(token.create_time()),
         token.has_revoke_time() ? TimeText(token.revoke_time()) : ""});
  }
  return table;
}

absl::Status AddRoles(const std::vector<std::string>& lists, v1::Token* token) {
  const std::string all = absl::StrJoin(lists, ",");
  for (const absl::string_view name : absl::StrSplit(all, ',')) {
    v1::Token::Role role = v1::Token::ROLE_UNSPECIFIED;
    v1::Token::Role_Parse(
        "ROLE_" + absl::AsciiStrToUpper(absl::StripAsciiWhitespace(name)),
        &role);
    if (role == v1::Token::ROLE_UNSPECIFIED) {
      return Invalid("--role: \"", name, "\" is not push, read or admin");
    }
    token->add_roles(role);
  }
  return absl::OkStatus();
}

void AddCreateToken(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand(
      "create", "Make a token and print its secret, this once",
      "fleetprof admin token create phone-7 --role push --device phone-7 "
      "--data /var/lib/fleetprof\n"
      "fleetprof admin token create ci --role push,read");
  auto& request = command.Own<v1::CreateTokenRequest>();
  auto& roles = command.Own<std::vector<std::string>>();
  v1::Token& token = *request.mutable_token();
  command.Add("NAME", token.mutable_name(), "What to call it").Required();
  command
      .Add("--role", &roles, "What it may do: push, read or admin, or several")
      .Shown("ROLE,...")
      .Required();
  command
      .Add("--device", token.mutable_device(),
           "The one device that a push token may report for")
      .Shown("NAME");
  auto& connection = AdminConnection::AddTo(command, client);
  connection.AllowNewStore();
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    RETURN_IF_ERROR(AddRoles(roles, &token));
    ASSIGN_OR_RETURN(const auto made, connection.Call<v1::CreateTokenResponse>(
                                          "CreateToken", request));
    RETURN_IF_ERROR(client.Print(
        made, [&] { return OneValue("secret", made.secret()); },
        [&] { return made.secret() + "\n"; }));
    PrintNote(
        "Give this secret to clients as FLEETPROF_TOKEN; it is not shown "
        "again. Every request to this server now needs a token.");
    return Exit::kSuccess;
  });
}

void AddListTokens(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand("list", "List the tokens",
                                       "fleetprof admin token list");
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    ASSIGN_OR_RETURN(const auto list,
                     connection.Call<v1::ListTokensResponse>(
                         "ListTokens", v1::ListTokensRequest()));
    RETURN_IF_ERROR(
        client.Print(list, [&] { return TokenTable(list.tokens()); }));
    return Exit::kSuccess;
  });
}

void AddRevokeToken(Command& parent, ClientFlags& client) {
  Command& command = parent.AddCommand("revoke", "End a token at once",
                                       "fleetprof admin token revoke phone-7");
  auto& request = command.Own<v1::RevokeTokenRequest>();
  command.Add("NAME", request.mutable_name(), "The token's name").Required();
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    ASSIGN_OR_RETURN(const auto token,
                     connection.Call<v1::Token>("RevokeToken", request));
    RETURN_IF_ERROR(
        client.Print(token, [&] { return TokenTable(std::vector{token}); }));
    return Exit::kSuccess;
  });
}

}  // namespace

void AddTokenCommands(Command& admin, ClientFlags& client) {
  Command& token =
      admin.AddCommand("token", "Make, list and revoke tokens",
                       "fleetprof admin token create ci --role read");
  AddCreateToken(token, client);
  AddListTokens(token, client);
  AddRevokeToken(token, client);
}

}  // namespace fleetprof
