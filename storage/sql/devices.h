#ifndef FLEETPROF_STORAGE_SQL_DEVICES_H_
#define FLEETPROF_STORAGE_SQL_DEVICES_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetprof/v1/ingest.pb.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// Contacts on their way into the table of devices.
class DeviceRows {
 public:
  // Keeps the newer of this and what is known, and any value that it lacks.
  void See(const v1::DeviceContact& contact);
  void See(const v1::Run& run);
  absl::Status Write(Connection& connection) const;

 private:
  std::map<std::string, v1::DeviceContact> devices_;
};

absl::StatusOr<std::vector<v1::DeviceContact>> ReadDevices(
    Connection& connection);

// Each of these spares the devices that have runs.
absl::Status DeleteDevices(Connection& connection,
                           absl::Span<const std::string> devices);
absl::Status DeleteDevicesRetiredBefore(Connection& connection,
                                        absl::Time time);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_DEVICES_H_
