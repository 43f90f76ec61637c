#ifndef FLEETPROF_BASE_ADDRESS_H_
#define FLEETPROF_BASE_ADDRESS_H_

#include <string>

#include "absl/strings/string_view.h"

// Network addresses as text. Nothing here looks a name up.
namespace fleetprof {

// The host of "HOST", "HOST:PORT", "[HOST]:PORT" or a URL with no user, in
// lower case.
std::string HostOf(absl::string_view address);

bool IsIpAddress(const std::string& host);
// Whether `host` is a loopback IP address or "localhost".
bool IsLoopback(const std::string& host);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_ADDRESS_H_
