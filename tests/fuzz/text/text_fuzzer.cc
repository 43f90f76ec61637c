// Short text: selectors, policies, quantities that users type, and readings of
// sysfs.

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "agent/device/device.h"
#include "analysis/policy/parse.h"
#include "analysis/selector.h"
#include "base/quantities.h"
#include "base/text.h"
#include "tests/fuzz/support/input.h"

namespace fleetprof::fuzz {
namespace {

// Quoting may double a selector, which must stay below the limit of length.
constexpr size_t kMaxInputBytes = 4096;

void ReadAsSelector(const std::string& text) {
  const absl::StatusOr<Selector> selector = Selector::Parse(text);
  if (!selector.ok()) return;
  const absl::StatusOr<Selector> again = Selector::Parse(selector->ToString());
  Require(again.ok() && again->ToString() == selector->ToString(),
          "a selector can be printed and read again");
  v1::Run run;
  (*run.mutable_labels())["model"] = "mv2";
  (*run.mutable_labels())["method"] = "forward";
  Require(selector->Matches(run) == again->Matches(run),
          "a printed selector means the same");
}

void ReadAsPolicy(const std::string& text) {
  v1::Policy file;
  file.set_text(text);
  const absl::StatusOr<Policy> policy = ParsePolicy(file);
  if (!policy.ok()) return;
  Require(ValidateMargin(policy->usual_margin()).ok(), "a margin is usable");
}

void ReadAsQuantities(absl::string_view text) {
  if (const auto duration = ParseDuration(text); duration.ok()) {
    Require(*duration >= absl::ZeroDuration(), "no duration is negative");
  }
  if (const auto time = ParseTime(text, absl::UnixEpoch()); time.ok()) {
    fleetprof::FormatTime(*time);
  }
  if (const auto size = ParseSize(text); size.ok()) {
    FormatBytes(static_cast<double>(*size));
  }
  if (const auto fraction = ParsePercent(text); fraction.ok()) {
    Require(*fraction >= 0 && *fraction < 1, "a percentage is below 100");
  }
}

void Show(absl::string_view text) {
  const std::string shown = Printable(text);
  Require(ToValidUtf8(shown) == shown &&
              std::none_of(shown.begin(), shown.end(), absl::ascii_iscntrl),
          "printable text is UTF-8 with no control character");
  const std::string cut = Shorten(text, 1 + (text.size() % 8));
  Require(ToValidUtf8(cut) == cut, "text is cut between characters");
}

void ReadAsSysfs(absl::string_view lines) {
  device::Readings readings;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    const std::pair<std::string, std::string> reading =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    readings.insert(reading);
  }
  device::ToConditions(readings);
  device::ToModel(readings);
}

}  // namespace
}  // namespace fleetprof::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = fleetprof::fuzz;
  if (size > fuzz::kMaxInputBytes) return -1;
  const std::string text(data, data + size);
  fuzz::ReadAsSelector(text);
  fuzz::ReadAsPolicy(text);
  fuzz::ReadAsQuantities(text);
  fuzz::Show(text);
  fuzz::ReadAsSysfs(text);
  return 0;
}
