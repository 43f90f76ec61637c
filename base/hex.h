#ifndef FLEETPROF_BASE_HEX_H_
#define FLEETPROF_BASE_HEX_H_

#include <string>

#include "absl/strings/string_view.h"

namespace fleetprof {

// A byte for each two hexadecimal digits, or 0 for a pair that is none. Abseil
// has no such function that both Debian 12 and 13 accept.
std::string BytesOfHex(absl::string_view digits);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_HEX_H_
