#include "base/quantities.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "base/status.h"

namespace fleetprof {
namespace {

struct Suffix {
  const char* name;
  double size;
};

// Takes a number and the letters after it off `text`, and gives their product.
// Negative if the letters name none of `units`.
double ConsumeQuantity(absl::string_view* text,
                       absl::Span<const Suffix> units) {
  const absl::string_view digits =
      text->substr(0, text->find_first_not_of("0123456789."));
  text->remove_prefix(digits.size());
  const absl::string_view name =
      text->substr(0, text->find_first_of("0123456789."));
  text->remove_prefix(name.size());
  double number = 0;
  if (!absl::SimpleAtod(digits, &number)) return -1;
  for (const Suffix& unit : units) {
    if (name == unit.name) return number * unit.size;
  }
  return -1;
}

std::string Squeezed(absl::string_view text) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}});
}

}  // namespace

absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text) {
  const std::string squeezed = Squeezed(text);
  if (squeezed == "0") return absl::ZeroDuration();
  // Elsewhere "6M" is six months, and a duration may say what to delete.
  if (absl::EndsWith(absl::StripAsciiWhitespace(text), "M") &&
      squeezed.find_first_not_of("0123456789.") == squeezed.size() - 1) {
    return Invalid("\"", text,
                   "\" could be minutes or months; write it like 6min or 180d");
  }
  absl::string_view rest = squeezed;
  absl::Duration total;
  do {
    const double seconds = ConsumeQuantity(&rest, {{"ms", 1e-3},
                                                   {"s", 1},
                                                   {"sec", 1},
                                                   {"m", 60},
                                                   {"min", 60},
                                                   {"h", 3600},
                                                   {"hour", 3600},
                                                   {"hours", 3600},
                                                   {"d", 86400},
                                                   {"day", 86400},
                                                   {"days", 86400},
                                                   {"w", 604800},
                                                   {"week", 604800},
                                                   {"weeks", 604800}});
    if (seconds < 0) {
      return Invalid("\"", text,
                     "\" is not a duration; write it like 90s, 1h30m or 7d");
    }
    total += absl::Seconds(seconds);
  } while (!rest.empty());
  return total;
}

absl::StatusOr<absl::Time> ParseTime(absl::string_view text, absl::Time now) {
  text = absl::StripAsciiWhitespace(text);
  const std::string spelled = absl::StrReplaceAll(
      absl::AsciiStrToUpper(text), {{"/", "-"}, {"UTC", "Z"}, {"T", " "}});
  absl::Time time;
  // The year comes first, so day and month cannot be mistaken for each other.
  if (spelled.find('-') == 4) {
    for (const char* format :
         {"%Y-%m-%d %H:%M:%E*S %Ez", "%Y-%m-%d %H:%M:%E*S",
          "%Y-%m-%d %H:%M %Ez", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
      if (absl::ParseTime(format, spelled, &time, nullptr)) return time;
    }
  }
  // Fewer digits would be a date such as 20260301, and more milliseconds.
  if (int64_t seconds = 0; absl::SimpleAtoi(text, &seconds) &&
                           text.size() >= 9 && text.size() <= 10) {
    return absl::FromUnixSeconds(seconds);
  }
  // 0 could be now or 1970, and one selects all that the other leaves out.
  if (const auto ago = ParseDuration(text);
      ago.ok() && *ago > absl::ZeroDuration()) {
    return now - *ago;
  }
  return Invalid("\"", text,
                 "\" is not a time; write it like 2026-03-01, "
                 "2026-03-01T14:05:00Z, or 7d for seven days ago");
}

absl::StatusOr<uint64_t> ParseSize(absl::string_view text) {
  const std::string squeezed = Squeezed(text);
  absl::string_view rest = squeezed;
  const double bytes = ConsumeQuantity(&rest, {{"", 1},
                                               {"b", 1},
                                               {"kb", 1e3},
                                               {"mb", 1e6},
                                               {"gb", 1e9},
                                               {"tb", 1e12},
                                               {"k", 0x1p10},
                                               {"m", 0x1p20},
                                               {"g", 0x1p30},
                                               {"t", 0x1p40},
                                               {"kib", 0x1p10},
                                               {"mib", 0x1p20},
                                               {"gib", 0x1p30},
                                               {"tib", 0x1p40}});
  if (bytes < 0 || bytes > 0x1p62 || !rest.empty()) {
    return Invalid("\"", text, "\" is not a size; write it like 512MB or 2GiB");
  }
  return static_cast<uint64_t>(bytes);
}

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
