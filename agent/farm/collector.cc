#include "agent/farm/collector.h"

#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/upload/conversions.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "schema/source/settings.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

// As `find` must be given it, and so as it prints it.
std::string NotAnOption(const std::string& path) {
  return absl::StartsWith(path, "/") ? path : "./" + path;
}

// Copies of a remote folder's files.
class Mirror {
 public:
  Mirror(const Target& target, fs::path remote, fs::path local)
      : target_(target), remote_(std::move(remote)), local_(std::move(local)) {}

  // `name` is relative to the folder.
  absl::Status Copy(const fs::path& name) const {
    const fs::path inside = name.lexically_normal();
    if (inside.empty() || inside.is_absolute() || *inside.begin() == "..") {
      return Invalid(name.string(), ": only files at or below ",
                     remote_.string(), " are collected");
    }
    ASSIGN_OR_RETURN(const std::string bytes, target_.Fetch(remote_ / inside));
    RETURN_IF_ERROR(MakeFolders((local_ / inside).parent_path()));
    return WriteFile(local_ / inside, bytes);
  }

  // Brings a copied dump's sidecar and attachments. Whatever is wrong with them
  // is reported when the dump is read.
  void CopyCompanions(const std::string& dump) const {
    const std::string name = fs::path(dump).lexically_relative(local_);
    const std::string inner(absl::StripSuffix(name, ".gz"));
    for (const std::string& stem :
         {name, inner, fs::path(inner).replace_extension().string()}) {
      if (!FindSidecar(dump).empty()) break;
      Copy(stem + kSidecarSuffix).IgnoreError();
    }
    const absl::StatusOr<RunDescription> said = ReadSidecar(FindSidecar(dump));
    if (!said.ok()) return;
    for (const std::string& file : said->attach) {
      std::error_code ignored;
      if (fs::exists(file, ignored)) continue;
      Copy(fs::path(file).lexically_relative(local_)).IgnoreError();
    }
  }

 private:
  const Target& target_;
  const fs::path remote_;
  const fs::path local_;
};

}  // namespace

absl::StatusOr<FileStates> ReadFileStates(const Target& target,
                                          const std::string& path) {
  // A name may hold any character, so none can end it.
  const std::string end = "|" + RandomId().substr(0, 12);
  // Some file systems keep whole seconds only, so a lone file is summed too.
  ASSIGN_OR_RETURN(
      const std::string lines,
      target.Shell(absl::StrCat(
          "e='", end, "'; p=", ShellQuoted(NotAnOption(path)),
          R"sh(; [ -e "$p" ] || exit 0; s=; [ -f "$p" ] && s=$(cksum <"$p"); )sh"
          R"sh(find -H "$p" -type f -exec stat -L -c "$s %i %s %y %z|%n$e" {} +)sh")));
  FileStates states;
  for (const absl::string_view line :
       absl::StrSplit(lines, end + "\n", absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(line, absl::MaxSplits('|', 1));
    if (!parts.second.empty()) {
      states[fs::path(parts.second).lexically_normal()] = parts.first;
    }
  }
  return states;
}

absl::StatusOr<std::vector<std::string>> CollectDumps(
    const Target& target, const std::string& path, const FileStates& before,
    const std::string& mirror) {
  ASSIGN_OR_RETURN(FileStates written, ReadFileStates(target, path));
  const fs::path whole = fs::path(path).lexically_normal();
  const bool lone = written.contains(whole);
  std::erase_if(written, [&](const auto& file) {
    const auto old = before.find(file.first);
    return old != before.end() && old->second == file.second;
  });
  std::vector<std::string> dumps;
  if (written.empty()) return dumps;

  if (!target.remote()) {
    ASSIGN_OR_RETURN(dumps, FindRuns(path));
    // A run may be a folder, such as a recording.
    std::erase_if(dumps, [&](const std::string& dump) {
      const std::string name = fs::path(dump).lexically_normal();
      const auto below = written.lower_bound(name + "/");
      return !written.contains(name) &&
             (below == written.end() ||
              !absl::StartsWith(below->first, name + "/"));
    });
    return dumps;
  }
  const fs::path folder = lone ? whole.parent_path() : whole;
  const Mirror copies(target, folder, mirror);
  for (const auto& [file, state] : written) {
    RETURN_IF_ERROR(copies.Copy(fs::path(file).lexically_relative(folder)));
  }
  ASSIGN_OR_RETURN(
      dumps, FindRuns(lone ? mirror / whole.filename() : fs::path(mirror)));
  for (const std::string& dump : dumps) copies.CopyCompanions(dump);
  return dumps;
}

absl::StatusOr<int> PullSpool(const Target& target, const std::string& folder,
                              Outbox& outbox) {
  ASSIGN_OR_RETURN(const std::string listing,
                   target.Shell(absl::StrCat(
                       "for f in ", ShellQuoted(NotAnOption(folder)),
                       R"(/runs/*.run; do [ -f "$f" ] && echo "${f##*/}"; )"
                       "done; true")));
  std::map<std::string, std::string> artifacts;  // Those of the previous run.
  int count = 0;
  for (const absl::string_view line :
       absl::StrSplit(listing, '\n', absl::SkipEmpty())) {
    if (StopRequested()) break;
    const std::string path = absl::StrCat(NotAnOption(folder), "/runs/", line);
    const absl::StatusOr<std::string> run = target.Fetch(path);
    if (absl::IsNotFound(run.status())) continue;
    RETURN_IF_ERROR(run.status());

    std::map<std::string, std::string> known = std::exchange(artifacts, {});
    std::vector<spool::SharedArtifact> shared;
    for (const std::string& hash : spool::SharedHashes(*run)) {
      if (!IsSha256Hex(hash) || artifacts.contains(hash)) continue;
      absl::StatusOr<std::string> content =
          known.contains(hash) ? std::move(known[hash])
                               : target.Fetch(absl::StrCat(
                                     folder, "/artifacts/", hash, ".artifact"));
      if (absl::IsNotFound(content.status())) continue;
      ASSIGN_OR_RETURN(artifacts[hash], std::move(content));
      shared.push_back({hash, artifacts[hash]});
    }
    absl::Status stored = ToStatus(outbox.spool().Import(*run, shared));
    if (absl::IsResourceExhausted(stored) && outbox.Flush().ok()) {
      stored = ToStatus(outbox.spool().Import(*run, shared));
    }
    RETURN_IF_ERROR(stored);
    RETURN_IF_ERROR(target.Shell("rm -f " + ShellQuoted(path)).status());
    ++count;
  }
  return count;
}

}  // namespace fleetprof
