#ifndef FLEETPROF_BASE_SPELLING_H_
#define FLEETPROF_BASE_SPELLING_H_

#include <cstddef>

#include "absl/strings/string_view.h"

namespace fleetprof {

// How many characters must be added, dropped or replaced to turn one text into
// the other. Its cost is the product of their lengths.
size_t EditDistance(absl::string_view a, absl::string_view b);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_SPELLING_H_
