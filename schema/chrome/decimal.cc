#include "schema/chrome/decimal.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace fleetprof::chrome {
namespace {

std::optional<uint64_t> ParseScientific(absl::string_view text) {
  int exponent = 0;
  if (const size_t mark = text.find_first_of("eE");
      mark != absl::string_view::npos) {
    if (!absl::SimpleAtoi(text.substr(mark + 1), &exponent)) {
      return std::nullopt;
    }
    text = text.substr(0, mark);
  }
  if (text.empty() || text == ".") return std::nullopt;
  const size_t point = std::min(text.find('.'), text.size());
  // How many more digits come before the result's own point.
  int64_t places = static_cast<int64_t>(point) + exponent + 3;
  uint64_t value = 0;
  const auto append = [&value](int digit) {
    value =
        value > kMaxThousandths / 10 ? kMaxThousandths + 1 : value * 10 + digit;
  };
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == point) continue;
    if (!absl::ascii_isdigit(text[at])) return std::nullopt;
    if (places > 0) append(text[at] - '0');
    if (places == 0 && text[at] >= '5') ++value;
    --places;
  }
  for (; places > 0 && value > 0 && value <= kMaxThousandths; --places) {
    append(0);
  }
  return value;
}

}  // namespace

std::optional<int64_t> ParseAnyThousandths(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const bool negative = absl::ConsumePrefix(&text, "-");
  const std::optional<uint64_t> size = ParseScientific(text);
  if (!size.has_value() || *size > kMaxThousandths) return std::nullopt;
  const auto value = static_cast<int64_t>(*size);
  return negative ? -value : value;
}

}  // namespace fleetprof::chrome
