#include "storage/sql/devices.h"

#include "base/status.h"
#include "proto/values.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {

void DeviceRows::See(const v1::DeviceContact& contact) {
  if (contact.device().empty()) return;
  v1::DeviceContact& known = devices_[contact.device()];
  if (!contact.device_type().empty()) {
    known.set_device_type(contact.device_type());
  }
  if (contact.has_heartbeat()) *known.mutable_heartbeat() = contact.heartbeat();
  if (FromTimestamp(contact.last_seen()) >= FromTimestamp(known.last_seen())) {
    *known.mutable_last_seen() = contact.last_seen();
    known.set_retired(contact.retired());
  }
}

void DeviceRows::See(const v1::Run& run) {
  v1::DeviceContact contact;
  contact.set_device(Label(run.labels(), "device"));
  contact.set_device_type(Label(run.labels(), "device_type"));
  *contact.mutable_last_seen() = run.receive_time();
  See(contact);
}

absl::Status DeviceRows::Write(Connection& connection) const {
  Batch devices;
  for (const auto& [device, contact] : devices_) {
    const int64_t seen = absl::ToUnixMicros(FromTimestamp(contact.last_seen()));
    devices.Add(device, contact.device_type(), seen,
                devices.Keep(contact.heartbeat().SerializeAsString()),
                contact.retired() ? seen : int64_t{-1});
  }
  return connection.ExecuteAll(
      "INSERT INTO devices AS old VALUES (?1, ?2, ?3, ?4, ?5) "
      "ON CONFLICT (device) DO UPDATE SET "
      "device_type = CASE length(excluded.device_type) WHEN 0 "
      "  THEN old.device_type ELSE excluded.device_type END, "
      "last_seen_us = CASE WHEN excluded.last_seen_us < old.last_seen_us "
      "  THEN old.last_seen_us ELSE excluded.last_seen_us END, "
      "retired_us = CASE WHEN excluded.last_seen_us < old.last_seen_us "
      "  THEN old.retired_us ELSE excluded.retired_us END, "
      "heartbeat = CASE length(excluded.heartbeat) WHEN 0 "
      "  THEN old.heartbeat ELSE excluded.heartbeat END",
      devices);
}

absl::StatusOr<std::vector<v1::DeviceContact>> ReadDevices(
    Connection& connection) {
  Rows rows = connection.Query(
      "SELECT device, device_type, last_seen_us, heartbeat, retired_us "
      "FROM devices ORDER BY device");
  std::vector<v1::DeviceContact> devices;
  while (rows.Next()) {
    v1::DeviceContact& device = devices.emplace_back();
    device.set_device(std::string(rows.Text(0)));
    device.set_device_type(std::string(rows.Text(1)));
    *device.mutable_last_seen() =
        ToTimestamp(absl::FromUnixMicros(rows.Integer(2)));
    device.set_retired(rows.Integer(4) == rows.Integer(2));
    if (rows.Text(3).empty()) continue;
    RETURN_IF_ERROR(ParseColumn(rows.Text(3), device.mutable_heartbeat()));
  }
  RETURN_IF_ERROR(rows.status());
  return devices;
}

#define FLEETPROF_WITHOUT_RUNS                   \
  " AND NOT EXISTS (SELECT 1 FROM label_values " \
  "WHERE name = 'device' AND value = device)"

absl::Status DeleteDevices(Connection& connection,
                           absl::Span<const std::string> devices) {
  return connection.ExecuteAll(
      "DELETE FROM devices WHERE device IN (?1)" FLEETPROF_WITHOUT_RUNS,
      Batch::Of(devices));
}

absl::Status DeleteDevicesRetiredBefore(Connection& connection,
                                        absl::Time time) {
  if (time == absl::InfinitePast()) return absl::OkStatus();
  return connection.Execute(
      "DELETE FROM devices WHERE retired_us = last_seen_us "
      "AND last_seen_us < ?1" FLEETPROF_WITHOUT_RUNS,
      absl::ToUnixMicros(time));
}

}  // namespace fleetprof::sql
