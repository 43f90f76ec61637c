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
std::optional<int64_t> ParseThousandths(absl::string_view text);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_DECIMAL_H_
