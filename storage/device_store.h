#ifndef FLEETPROF_STORAGE_DEVICE_STORE_H_
#define FLEETPROF_STORAGE_DEVICE_STORE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof {

// When each device was last heard from, and what it said.
class DeviceStore {
 public:
  virtual ~DeviceStore() = default;

  // `done` is as for RunStore::StartPut.
  virtual void RecordHeartbeat(const v1::HeartbeatRequest& heartbeat,
                               absl::Time now,
                               std::function<void(absl::Status)> done) = 0;
  // Every device that sent a run or a heartbeat, sorted by name.
  virtual absl::StatusOr<std::vector<v1::DeviceContact>> Devices() = 0;
  // Retires those of Devices() that have not been heard from since.
  virtual absl::Status Retire(
      const std::vector<v1::DeviceContact>& devices) = 0;
  // Forgets those of `devices` that have no runs.
  virtual absl::Status ForgetDevices(
      const std::vector<std::string>& devices) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_DEVICE_STORE_H_
