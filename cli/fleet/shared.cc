#include "cli/fleet/shared.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "base/quantities.h"
#include "base/text.h"

namespace fleetprof {

absl::StatusOr<uint32_t> ParseSeconds(const std::string& flag,
                                      const std::string& text) {
  if (text.empty()) return 0;
  ASSIGN_OR_RETURN(const absl::Duration duration,
                   About(flag, ParseDuration(text)));
  const double seconds = absl::ToDoubleSeconds(duration);
  if (seconds < 1 || seconds > kMaxFlagValue) {
    return Invalid(flag, " must be from a second to 68 years");
  }
  return static_cast<uint32_t>(seconds);
}

Cell OrDash(bool known, Cell cell) {
  return known ? std::move(cell) : Cell("-");
}

std::string Prefixed(const std::string& prefix, const std::string& text) {
  return text.empty() ? "" : prefix + text;
}

std::string TitleLine(std::vector<std::string> parts) {
  std::erase(parts, "");
  return Printable(absl::StrJoin(parts, ", ")) + "\n";
}

}  // namespace fleetprof
