#include "bench/support/must.h"

#include <cstdlib>

#include "absl/strings/str_format.h"

namespace fleetprof::bench {

void Abandon(const std::string& why) {
  absl::FPrintF(stderr, "error: %s\n", why);
  std::_Exit(2);
}

}  // namespace fleetprof::bench
