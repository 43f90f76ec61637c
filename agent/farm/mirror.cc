#include "agent/farm/mirror.h"

#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

// Leaves to the shell only what matches names.
std::string ShellPattern(absl::string_view pattern) {
  std::string word;
  for (const char letter : pattern) {
    if (letter == '\n') {
      word += "\"\n\"";
      continue;
    }
    if (absl::ascii_isascii(letter) && !absl::ascii_isalnum(letter) &&
        !absl::StrContains("*?[]!-/._", letter)) {
      word += '\\';
    }
    word += letter;
  }
  return word;
}

}  // namespace

std::string ListingScript(const Target& target, const std::string& pattern) {
  const std::string path = NotAnOption(pattern);
  const bool matches = path.find_first_of("*?[") != std::string::npos;
  // A name may hold any character, so the first line says what ends one. Some
  // file systems keep whole seconds only, so a lone file is summed too.
  return target.AsApp(absl::StrCat(
      "e=", NewMark(), "; echo $e; for p in ", ShellQuoted(path), " ",
      matches ? ShellPattern(path) : "",
      R"sh(; do [ -e "$p" ] || continue; s=; [ -f "$p" ] && s=$(cksum <"$p"); )sh"
      R"sh(stat -L -c "|%n$e" "$p" && find -H "$p" -type f )sh"
      R"sh(-exec stat -L -c "%s $s %i %y %z|%n$e" {} + || exit 1; done)sh"));
}

Listing ParseListing(absl::string_view output) {
  const std::pair<std::string, absl::string_view> parts =
      absl::StrSplit(output, absl::MaxSplits('\n', 1));
  Listing listing;
  std::string root;
  for (const absl::string_view entry :
       absl::StrSplit(parts.second, parts.first + "\n", absl::SkipEmpty())) {
    const std::pair<std::string, std::string> fields =
        absl::StrSplit(entry, absl::MaxSplits('|', 1));
    const auto& [state, name] = fields;
    const std::string path = fs::path(name).lexically_normal();
    ListedFile file = {.root = root, .state = state};
    if (state.empty()) {
      root = path;
    } else if (absl::SimpleAtoi(state.substr(0, state.find(' ')), &file.size)) {
      listing.emplace(path, std::move(file));
    }
  }
  return listing;
}

Listing WrittenSince(const Listing& before, Listing after) {
  std::erase_if(after, [&](const auto& file) {
    const auto old = before.find(file.first);
    return old != before.end() && old->second.state == file.second.state;
  });
  return after;
}

std::string Mirror::Local(const std::string& remote) const {
  if (!target_.remote()) return remote;
  fs::path local = folder_;
  // Whatever the target names, it stays below the folder.
  for (const fs::path& part : fs::path(remote).lexically_normal()) {
    local /= part == ".." ? "%up" : part.is_absolute() ? "%root" : part;
  }
  return local.lexically_normal();
}

void Mirror::Want(const std::string& remote, uint64_t size) {
  if (target_.remote()) wanted_.emplace(remote, size);
}

absl::Status Mirror::Copy() {
  while (!wanted_.empty()) {
    std::vector<std::string> paths;
    uint64_t bytes = 0;
    for (size_t names = 0;
         !wanted_.empty() && names < kMostPathBytes && bytes < kMaxRunBytes;
         wanted_.erase(wanted_.begin())) {
      paths.push_back(wanted_.begin()->first);
      names += paths.back().size() + 1;
      bytes += wanted_.begin()->second;
    }
    ASSIGN_OR_RETURN(const auto files,
                     target_.Fetch(paths, lease_.RenewScript()));
    copied_ = true;
    for (size_t i = 0; i < paths.size(); ++i) {
      const std::optional<std::string>& content = files[i];
      if (!content) continue;
      const fs::path local = Local(paths[i]);
      std::error_code ignored;  // Writing will say so.
      fs::create_directories(local.parent_path(), ignored);
      RETURN_IF_ERROR(WriteFile(local, *content));
    }
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
