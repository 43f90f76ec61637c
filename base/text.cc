#include "base/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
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

}  // namespace fleetprof
