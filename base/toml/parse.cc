#include "base/toml/parse.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// toml++ limits how deeply values nest, but recurses once for each part of a
// dotted key.
constexpr int kMaxKeyParts = 16;

// The position after the string that begins at `at`.
size_t SkipString(absl::string_view text, size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const bool long_form = absl::StartsWith(text.substr(at), triple);
  for (at += long_form ? 3 : 1; at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (!long_form && (text[at] == quote || text[at] == '\n')) {
      return at + 1;
    } else if (long_form && absl::StartsWith(text.substr(at), triple)) {
      return std::min(text.find_first_not_of(quote, at), text.size());
    }
  }
  return text.size();
}

// Where a key gets too many parts, or npos.
size_t FindLongKey(absl::string_view text) {
  int parts = 1;
  for (size_t at = 0; at < text.size();) {
    const char next = text[at];
    if (next == '"' || next == '\'') {
      at = SkipString(text, at);
    } else if (next == '#') {
      at = text.find('\n', at);
    } else if (next == '.' && ++parts > kMaxKeyParts) {
      return at;
    } else {
      if (absl::StrContains("=,\n", next)) parts = 1;
      ++at;
    }
  }
  return absl::string_view::npos;
}

}  // namespace

absl::StatusOr<toml::table> ParseToml(absl::string_view text,
                                      const std::string& source) {
  if (text.size() > kMaxTomlBytes) {
    return Invalid(source, " is larger than the limit of ",
                   FormatBytes(kMaxTomlBytes));
  }
  if (const size_t at = FindLongKey(text); at != absl::string_view::npos) {
    return Invalid(source, ": line ",
                   1 + std::count(text.begin(), text.begin() + at, '\n'),
                   ": a key has more than the limit of ", kMaxKeyParts,
                   " parts");
  }
  try {
    return toml::parse(std::string_view(text.data(), text.size()));
  } catch (const toml::parse_error& error) {
    return Invalid(source, ": line ", error.source().begin.line, ": ",
                   ToValidUtf8(error.what()),
                   " (text such as \"90d\" or \"3%\" needs quotes)");
  }
}

}  // namespace fleetprof
