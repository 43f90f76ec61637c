#include "agent/farm/sender.h"

#include <fcntl.h>

#include <filesystem>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/bytes.h"
#include "base/file.h"
#include "base/pieces.h"
#include "base/status.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

constexpr ScriptOptions kSlow = {.timeout = absl::Hours(1),
                                 .interruptible = true};

absl::StatusOr<FileToSend> Describe(const fs::path& local,
                                    const fs::path& remote) {
  ASSIGN_OR_RETURN(const Bytes content, Bytes::Map(local));
  std::error_code ignored;
  const fs::perms mode = fs::status(local, ignored).permissions();
  return FileToSend{local, NotAnOption(remote.lexically_normal()),
                    HashOf(content),
                    (mode & fs::perms::owner_exec) != fs::perms::none};
}

// From each remote path to its local one.
absl::StatusOr<std::map<fs::path, fs::path>> Expand(const std::string& pair) {
  const size_t colon = pair.rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == pair.size()) {
    return Invalid("\"", pair, "\" is not LOCAL:REMOTE");
  }
  const fs::path local = pair.substr(0, colon);
  const fs::path remote = pair.substr(colon + 1);
  std::map<fs::path, fs::path> files;
  std::error_code error;
  if (!fs::is_directory(local, error)) {
    files[remote.has_filename() ? remote : remote / local.filename()] = local;
    return files;
  }
  for (fs::recursive_directory_iterator entry(local, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_regular_file(ignored)) continue;
    files[remote / entry->path().lexically_relative(local)] = entry->path();
  }
  if (error) return absl::ErrnoToStatus(error.value(), local.string());
  return files;
}

absl::Status Send(const Target& target, const Lease& lease,
                  const FileToSend& file) {
  ASSIGN_OR_RETURN(const Descriptor input, OpenFile(file.local, O_RDONLY));
  ScriptOptions options = kSlow;
  options.input = input.get();
  const std::string names = absl::StrCat("f=", ShellQuoted(file.remote),
                                         R"(; t="${f%/*}/.${f##*/}.part"; )");
  const std::string receive = absl::StrCat(
      names, R"(mkdir -p "${f%/*}/" || exit 1; )",
      R"([ ! -d "$f" ] || { echo "$f is a folder" >&2; exit 1; }; )",
      R"(cat >"$t" && case $(sha256sum <"$t") in )", file.sha256,
      R"(*) exit 0;; *) echo "it did not arrive whole; the prefix must pass )",
      R"(standard input on" >&2;; esac; rm -f "$t"; exit 1)");
  const std::string install =
      absl::StrCat(names, "chmod ", file.executable ? "755" : "644",
                   R"( "$t" && mv -f "$t" "$f")");
  return target
      .Run({target.AsApp(receive), lease.RenewScript(), target.AsApp(install)},
           options)
      .status();
}

}  // namespace

absl::StatusOr<std::vector<FileToSend>> ListFilesToSend(
    const std::vector<std::string>& pairs) {
  std::vector<FileToSend> files;
  std::map<std::string, std::string> sums;
  for (const std::string& pair : pairs) {
    ASSIGN_OR_RETURN(const auto paths, Expand(pair));
    for (const auto& [remote, local] : paths) {
      ASSIGN_OR_RETURN(FileToSend file, Describe(local, remote));
      const auto [known, added] = sums.emplace(file.remote, file.sha256);
      if (known->second != file.sha256) {
        return Invalid("two different files would become ", remote.string());
      }
      if (added) files.push_back(std::move(file));
    }
  }
  return files;
}

absl::StatusOr<int> SendFiles(const Target& target, const Lease& lease,
                              const std::vector<FileToSend>& files) {
  int sent = 0;
  for (size_t next = 0; next < files.size();) {
    const size_t first = next;
    // One line for each file: its sum, if it is there and usable.
    std::string script =
        R"sh(sum() { echo "$([ -f "$2" ] && [ $1 "$2" ] && sha256sum <"$2")"; })sh";
    for (; next < files.size() && script.size() < kMostPathBytes; ++next) {
      absl::StrAppend(&script, "; sum ", files[next].executable ? "-x " : "-r ",
                      ShellQuoted(files[next].remote));
    }
    ASSIGN_OR_RETURN(const auto answer,
                     target.Run({target.AsApp(script)}, kSlow));
    std::vector<absl::string_view> sums = absl::StrSplit(answer[0], '\n');
    sums.resize(next - first);
    for (size_t i = first; i < next; ++i) {
      if (absl::StartsWith(sums[i - first], files[i].sha256)) continue;
      RETURN_IF_ERROR(
          About("--send " + files[i].local, Send(target, lease, files[i])));
      ++sent;
    }
  }
  return sent;
}

}  // namespace fleetprof
