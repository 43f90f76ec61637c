#include "agent/farm/collector.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_split.h"
#include "agent/upload/conversions.h"
#include "agent/upload/spooled_run.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/stop_signal.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

bool IsRunFile(const fs::path& path) {
  return path.extension() == ".run" && path.parent_path().filename() == "runs";
}

// NOT_FOUND if there is no such file.
absl::StatusOr<std::string> FetchOne(const Target& target,
                                     const std::string& path) {
  ASSIGN_OR_RETURN(auto files, About(path, target.Fetch({path})));
  std::optional<std::string>& file = files[0];
  if (!file) return absl::NotFoundError(path + ": no such file");
  return *std::move(file);
}

absl::StatusOr<Bytes> ReadExtent(const spool::Extent& extent) {
  std::string bytes;
  RETURN_IF_ERROR(ContentOf(extent).read(0, extent.size, &bytes));
  return Bytes(std::move(bytes));
}

}  // namespace

absl::StatusOr<int> PullSpool(const Target& target, const std::string& folder,
                              Outbox& outbox) {
  ASSIGN_OR_RETURN(const auto listing,
                   target.Run({target.AsApp(absl::StrCat(
                       "for f in ", ShellQuoted(NotAnOption(folder)),
                       R"(/runs/*.run; do [ -f "$f" ] && echo "${f##*/}"; )"
                       "done; true"))}));
  std::map<std::string, std::string> artifacts;  // Those of the previous run.
  int count = 0;
  for (const absl::string_view line :
       absl::StrSplit(listing[0], '\n', absl::SkipEmpty())) {
    if (StopRequested()) break;
    const std::string path = absl::StrCat(NotAnOption(folder), "/runs/", line);
    const absl::StatusOr<std::string> run = FetchOne(target, path);
    if (absl::IsNotFound(run.status())) continue;
    RETURN_IF_ERROR(run.status());

    std::map<std::string, std::string> known = std::exchange(artifacts, {});
    std::vector<spool::SharedArtifact> shared;
    for (const std::string& hash : spool::SharedHashes(*run)) {
      if (!IsSha256Hex(hash) || artifacts.contains(hash)) continue;
      absl::StatusOr<std::string> content =
          known.contains(hash)
              ? std::move(known[hash])
              : FetchOne(target, spool::ArtifactPath(folder, hash));
      if (absl::IsNotFound(content.status())) continue;
      ASSIGN_OR_RETURN(artifacts[hash], std::move(content));
      shared.push_back({hash, artifacts[hash]});
    }
    absl::Status stored = ToStatus(outbox.spool().Import(*run, shared));
    if (absl::IsResourceExhausted(stored) && outbox.Flush().ok()) {
      stored = ToStatus(outbox.spool().Import(*run, shared));
    }
    RETURN_IF_ERROR(stored);
    RETURN_IF_ERROR(
        target.Run({target.AsApp("rm -f " + ShellQuoted(path))}).status());
    ++count;
  }
  return count;
}

WrittenSpool::WrittenSpool(std::string folder, const Listing& before,
                           const Listing& after, Mirror& mirror)
    : folder_(std::move(folder)), mirror_(mirror) {
  for (const auto& [path, file] : WrittenSince(before, after)) {
    if (!IsRunFile(path)) continue;
    paths_.insert(path);
    mirror.Want(path, file.size);
  }
  if (paths_.empty()) return;
  for (const auto& [path, file] : after) {
    if (path.ends_with(".artifact")) mirror.Want(path, file.size);
  }
}

WrittenSpool::WrittenSpool(std::string folder, const Mirror& mirror)
    : folder_(std::move(folder)), mirror_(mirror) {
  std::error_code error;
  for (fs::directory_iterator entry(folder_ + "/runs", error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    if (IsRunFile(entry->path())) paths_.insert(entry->path());
  }
}

absl::Status WrittenSpool::Read(std::vector<Submission>* runs,
                                std::vector<std::string>* paths) {
  absl::Status trouble;
  for (const std::string& path : paths_) {
    absl::StatusOr<Submission> run = ReadRun(mirror_.Local(path));
    trouble.Update(About(path, run.status()));
    if (!run.ok()) continue;
    runs->push_back(*std::move(run));
    paths->push_back(path);
  }
  return trouble;
}

absl::StatusOr<Bytes> WrittenSpool::Shared(const std::string& sha256) {
  if (!IsSha256Hex(sha256)) return Invalid("an artifact's hash is malformed");
  if (!shared_.contains(sha256)) {
    ASSIGN_OR_RETURN(
        Bytes content,
        Bytes::Map(mirror_.Local(spool::ArtifactPath(folder_, sha256))));
    shared_[sha256] = std::move(content);
  }
  return shared_[sha256];
}

absl::StatusOr<Submission> WrittenSpool::ReadRun(const std::string& path) {
  SpooledRun run;
  RETURN_IF_ERROR(ToStatus(spool::ReadRunFile(
      *spool::PosixFileSystem(), path, spool::Check::kEveryByte, &run.stored)));
  RETURN_IF_ERROR(run.Unpack());
  Submission submission = {.run = std::move(run.request)};
  ASSIGN_OR_RETURN(submission.payload, ReadExtent(run.stored.payload));
  for (const v1::Artifact& artifact : submission.run.artifacts()) {
    const spool::Extent& extent = run.artifacts[submission.attachments.size()];
    ASSIGN_OR_RETURN(Bytes content, extent.file == nullptr
                                        ? Shared(artifact.sha256())
                                        : ReadExtent(extent));
    submission.attachments.push_back({artifact, std::move(content)});
  }
  return submission;
}

}  // namespace fleetprof
