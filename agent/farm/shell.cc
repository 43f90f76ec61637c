#include "agent/farm/shell.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/hash.h"

namespace fleetprof {

std::string ShellQuoted(absl::string_view word) {
  // Scripts are quoted within scripts, and each level triples the quotes.
  const auto plain = [](char letter) {
    return absl::ascii_isalnum(letter) ||
           absl::string_view("_-./:").find(letter) != absl::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) {
    return std::string(word);
  }
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string ShellWords(const std::vector<std::string>& words) {
  return absl::StrJoin(words, " ", [](std::string* all, const auto& word) {
    all->append(ShellQuoted(word));
  });
}

std::string NewMark() { return "fleetprof-" + RandomId().substr(0, 12); }

std::string NotAnOption(const std::string& path) {
  return absl::StartsWith(path, "/") ? path : "./" + path;
}

}  // namespace fleetprof
