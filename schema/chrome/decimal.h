#ifndef FLEETPROF_SCHEMA_CHROME_DECIMAL_H_
#define FLEETPROF_SCHEMA_CHROME_DECIMAL_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace fleetprof::chrome {

// Small enough that the sum or difference of any three fits in 64 bits.
inline constexpr int64_t kMaxThousandths = 3'000'000'000'000'000'000;

// A decimal number times 1,000, rounded to the nearest whole one with no loss
// on the way: microseconds as nanoseconds. Nothing if `text` is no number or
// the result is beyond kMaxThousandths.
std::optional<int64_t> ParseAnyThousandths(absl::string_view text);

// The same, and quick for what nearly every writer prints: no sign or exponent,
// and up to three decimals.
inline std::optional<int64_t> ParseThousandths(absl::string_view text) {
  constexpr size_t kMaxWholeDigits = 16;
  const auto has_digit = [text](size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  uint64_t value = 0;
  size_t at = 0;
  for (; has_digit(at); ++at) value = (value * 10) + (text[at] - '0');
  const bool plain = at > 0 && at <= kMaxWholeDigits;
  value *= 1000;
  if (at < text.size() && text[at] == '.') {
    for (uint64_t weight = 100; has_digit(++at) && weight > 0; weight /= 10) {
      value += weight * (text[at] - '0');
    }
  }
  if (plain && at == text.size() && value <= kMaxThousandths) {
    return static_cast<int64_t>(value);
  }
  return ParseAnyThousandths(text);
}

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_DECIMAL_H_
