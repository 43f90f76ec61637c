#include "base/percent.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace fleetprof {

absl::StatusOr<double> ParsePercent(absl::string_view text) {
  absl::string_view number = absl::StripAsciiWhitespace(text);
  const double whole = absl::ConsumeSuffix(&number, "%") ? 100 : 1;
  double value = 0;
  if (absl::SimpleAtod(absl::StrReplaceAll(number, {{",", "."}}), &value) &&
      value >= 0 && value < whole) {
    return value / whole;
  }
  return Invalid(
      "expected a percentage below 100% such as 3%, or a fraction such as "
      "0.03, not \"",
      text, "\"");
}

}  // namespace fleetprof
