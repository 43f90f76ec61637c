#include "server/compare/page_url.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace fleetprof {

std::string PageUrl(
    absl::string_view public_url, absl::string_view view,
    const std::vector<std::pair<absl::string_view, std::string>>& parameters) {
  std::string url =
      absl::StrCat(absl::StripSuffix(public_url, "/"), "/#/", view, "?");
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    absl::StrAppend(&url, url.back() == '?' ? "" : "&", name, "=");
    for (const unsigned char byte : value) {
      const bool plain = absl::ascii_isalnum(byte) ||
                         absl::StrContains("-._", static_cast<char>(byte));
      url += plain ? std::string(1, static_cast<char>(byte))
                   : absl::StrFormat("%%%02X", byte);
    }
  }
  return url;
}

}  // namespace fleetprof
