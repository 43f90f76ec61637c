#include "storage/sql/catalog.h"

#include <limits>

#include "base/status.h"
#include "proto/values.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {

absl::StatusOr<std::vector<v1::DeviceContact>> ReadDevices(
    Connection& connection) {
  Rows rows = connection.Query(
      "SELECT device, device_type, last_seen_us, heartbeat FROM devices "
      "ORDER BY device");
  std::vector<v1::DeviceContact> devices;
  while (rows.Next()) {
    v1::DeviceContact& device = devices.emplace_back();
    device.set_device(std::string(rows.Text(0)));
    device.set_device_type(std::string(rows.Text(1)));
    *device.mutable_last_seen() =
        ToTimestamp(absl::FromUnixMicros(rows.Integer(2)));
    if (rows.Text(3).empty()) continue;
    RETURN_IF_ERROR(ParseColumn(rows.Text(3), device.mutable_heartbeat()));
  }
  RETURN_IF_ERROR(rows.status());
  return devices;
}

absl::StatusOr<Edits> ReadEdits(Connection& connection, uint64_t mark) {
  ASSIGN_OR_RETURN(const State state, State::Read(connection));
  Edits edits = {.mark = static_cast<uint64_t>(state.edits)};
  if (edits.mark == mark) return edits;
  Rows rows = connection.Query(
      "SELECT first_run, last_run, program FROM edits WHERE number > ?1",
      static_cast<int64_t>(mark));
  while (rows.Next()) {
    if (rows.Integer(0) == 0) {
      edits.programs.emplace_back(rows.Text(2));
    } else {
      edits.ranges.push_back({rows.Integer(0), rows.Integer(1)});
    }
  }
  RETURN_IF_ERROR(rows.status());
  if (mark + edits.ranges.size() + edits.programs.size() != edits.mark) {
    edits.ranges = {{1, std::numeric_limits<Sequence>::max()}};
  }
  return edits;
}

absl::StatusOr<std::vector<v1::Artifact>> ReadProgramArtifacts(
    Connection& connection) {
  Rows rows = connection.Query("SELECT artifact FROM program_artifacts");
  std::vector<v1::Artifact> artifacts;
  while (rows.Next()) {
    RETURN_IF_ERROR(ParseColumn(rows.Text(0), &artifacts.emplace_back()));
  }
  RETURN_IF_ERROR(rows.status());
  return artifacts;
}

absl::StatusOr<TokenChanges> ReadTokens(Connection& connection, uint64_t mark) {
  Rows rows = connection.Query(
      "SELECT sha256, token, change FROM tokens WHERE change > ?1 "
      "ORDER BY change",
      static_cast<int64_t>(mark));
  TokenChanges changes = {.mark = mark};
  while (rows.Next()) {
    RETURN_IF_ERROR(
        ParseColumn(rows.Text(1), &changes.tokens[std::string(rows.Text(0))]));
    changes.mark = rows.Integer(2);
  }
  RETURN_IF_ERROR(rows.status());
  return changes;
}

absl::Status WriteToken(Transaction& transaction, const std::string& sha256,
                        const v1::Token& token, absl::Status* refusal) {
  Connection& connection = transaction.connection();
  const std::string valid_name = token.has_revoke_time() ? "" : token.name();
  if (!valid_name.empty()) {
    ASSIGN_OR_RETURN(
        const int64_t others,
        connection.Integer("SELECT count(*) FROM tokens "
                           "WHERE valid_name = ?1 AND sha256 != ?2",
                           valid_name, sha256));
    if (others > 0) {
      *refusal =
          absl::AlreadyExistsError("there is a token named " + valid_name);
      return absl::OkStatus();
    }
  }
  return connection.Execute(
      "INSERT INTO tokens AS old VALUES (?1, ?2, ?3, ?4) ON CONFLICT (sha256) "
      "DO UPDATE SET valid_name = ?2, change = ?3, token = ?4 "
      "WHERE length(old.valid_name) > 0",
      sha256, valid_name, ++transaction.state().token_changes,
      Blob{token.SerializeAsString()});
}

}  // namespace fleetprof::sql
