#ifndef FLEETPROF_AGENT_UPLOAD_CONVERSIONS_H_
#define FLEETPROF_AGENT_UPLOAD_CONVERSIONS_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "agent/device/device.h"
#include "agent/spool/error.h"
#include "fleetprof/v1/run.pb.h"

// Between the folders that use only the standard library and the rest.
namespace fleetprof {

// A full spool or disk is RESOURCE_EXHAUSTED, a run that can never fit is
// OUT_OF_RANGE and damage is DATA_LOSS.
absl::Status ToStatus(const spool::Error& error);

v1::Conditions ToProto(const device::Conditions& conditions);

inline std::string_view StdView(absl::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_CONVERSIONS_H_
