#include "schema/warnings.h"

#include <algorithm>
#include <utility>

namespace fleetprof {

void AddWarning(std::string warning, std::vector<std::string>* warnings) {
  constexpr size_t kMaxWarnings = 20;
  if (warnings->size() > kMaxWarnings ||
      std::ranges::count(*warnings, warning) > 0) {
    return;
  }
  if (warnings->size() == kMaxWarnings) warning = "more warnings were left out";
  warnings->push_back(std::move(warning));
}

}  // namespace fleetprof
