#include "base/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/types/span.h"
#include "base/status.h"
#include "rapidjson/encodings.h"
#include "rapidjson/memorystream.h"

namespace fleetprof {
namespace {

struct Magnitude {
  const char* name;
  double size;
};

void AppendEscaped(char byte, std::string* out) {
  absl::StrAppendFormat(out, "\\x%02x", static_cast<unsigned char>(byte));
}

// How much of the start of `text` is whole characters.
size_t ValidUtf8Bytes(absl::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  size_t good = 0;
  for (unsigned character = 0;
       good < text.size() && rapidjson::UTF8<>::Decode(stream, &character);) {
    good = stream.Tell();
  }
  return good;
}

// Three significant digits in the largest of `units` that the value reaches.
std::string FormatScaled(double value, absl::Span<const Magnitude> units) {
  size_t unit = 0;
  while (unit + 1 < units.size() &&
         std::abs(value) >= units[unit + 1].size * 0.9995) {
    ++unit;
  }
  const double scaled = value / units[unit].size;
  int decimals = std::abs(scaled) < 9.995 ? 2 : 1;
  if (std::abs(scaled) >= 99.95 ||
      (unit == 0 && scaled == std::floor(scaled))) {
    decimals = 0;
  }
  return absl::StrFormat("%.*f %s", decimals, scaled, units[unit].name);
}

// Takes a number and the letters after it off `text`, and gives their product.
// Negative if the letters name none of `units`.
double ConsumeQuantity(absl::string_view* text,
                       absl::Span<const Magnitude> units) {
  const absl::string_view digits =
      text->substr(0, text->find_first_not_of("0123456789."));
  text->remove_prefix(digits.size());
  const absl::string_view name =
      text->substr(0, text->find_first_of("0123456789."));
  text->remove_prefix(name.size());
  double number = 0;
  if (!absl::SimpleAtod(digits, &number)) return -1;
  for (const Magnitude& unit : units) {
    if (name == unit.name) return number * unit.size;
  }
  return -1;
}

std::string Squeezed(absl::string_view text) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}});
}

}  // namespace

std::string ToValidUtf8(absl::string_view text) {
  std::string valid;
  while (true) {
    const size_t good = ValidUtf8Bytes(text);
    valid.append(text.data(), good);
    if (good == text.size()) return valid;
    AppendEscaped(text[good], &valid);
    text.remove_prefix(good + 1);
  }
}

std::string Printable(absl::string_view text) {
  const std::string valid = ToValidUtf8(text);
  std::string shown;
  for (size_t i = 0; i < valid.size(); ++i) {
    // U+0080 to U+009F are control characters too.
    if (valid[i] == '\xc2' && static_cast<uint8_t>(valid[i + 1]) < 0xa0) {
      AppendEscaped(valid[++i], &shown);
    } else if (absl::ascii_iscntrl(valid[i])) {
      AppendEscaped(valid[i], &shown);
    } else {
      shown += valid[i];
    }
  }
  return shown;
}

std::string Shorten(absl::string_view text, size_t max_characters) {
  std::string valid = ToValidUtf8(text);
  size_t characters = 0;
  size_t last = 0;
  for (size_t i = 0; i < valid.size(); ++i) {
    if ((valid[i] & 0xc0) == 0x80) continue;
    if (++characters > max_characters) return valid.substr(0, last) + "…";
    last = i;
  }
  return valid;
}

std::string FormatNanoseconds(double nanoseconds) {
  return FormatScaled(nanoseconds,
                      {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}});
}

std::string FormatBytes(double bytes) {
  return FormatScaled(bytes, {{"B", 1},
                              {"KiB", 0x1p10},
                              {"MiB", 0x1p20},
                              {"GiB", 0x1p30},
                              {"TiB", 0x1p40}});
}

std::string FormatCount(double count) {
  std::string digits = absl::StrFormat("%.0f", std::abs(count));
  for (size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return count <= -0.5 ? "-" + digits : digits;
}

std::string FormatPercent(double fraction) {
  return absl::StrFormat("%.1f%%", 100 * fraction);
}

std::string FormatTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string FormatExact(double value) {
  std::array<char, 400> text = {};
  const bool plain = std::abs(value) >= 1e-6 && std::abs(value) < 1e21;
  return {text.data(), std::to_chars(text.begin(), text.end(), value,
                                     plain ? std::chars_format::fixed
                                           : std::chars_format::general)
                           .ptr};
}

std::string Counted(uint64_t count, absl::string_view noun,
                    absl::string_view plural) {
  const std::string number = FormatCount(count);
  if (count == 1) return absl::StrCat(number, " ", noun);
  if (plural.empty()) return absl::StrCat(number, " ", noun, "s");
  return absl::StrCat(number, " ", plural);
}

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

}  // namespace fleetprof
