#include "server/files/dropped_files.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/artifacts/kind.h"
#include "schema/artifacts/load.h"
#include "schema/source/settings.h"
#include "schema/source/sidecar.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDropBytes = 2 * kGiB;
constexpr size_t kMaxDropFiles = 10'000;
constexpr size_t kMaxDropDepth = 16;
constexpr size_t kMostWarnings = 20;

Pool& DiskForDrops() {
  static auto& pool = *new Pool(2 * kMaxDropBytes, "bytes of dropped files");
  return pool;
}

// Whether a file is something to attach, and no run. One that is named so
// counts even if it is damaged, so that this is reported.
bool IsAttachment(const fs::path& path) {
  const std::string name = path.filename();
  const std::string ending = absl::AsciiStrToLower(path.extension().string());
  if (name.starts_with('.')) return false;
  if (IsCompanionName(name) &&
      std::ranges::count(
          std::array{".pte", ".bpte", ".ptd", ".etrecord", ".bin"}, ending) >
          0) {
    return true;
  }
  const absl::StatusOr<Bytes> content = Bytes::Map(path);
  return content.ok() &&
         RecogniseArtifact(content->view()) != v1::ARTIFACT_KIND_UNSPECIFIED &&
         LoadAttachments({path}).ok();
}

}  // namespace

absl::StatusOr<DroppedFiles> DroppedFiles::Create(const Caller& caller) {
  ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create());
  return DroppedFiles(std::move(folder), caller);
}

DroppedFiles::DroppedFiles(TempFolder folder, const Caller& caller)
    : folder_(std::move(folder)),
      root_(fs::path(folder_.path() + "/dropped/").lexically_normal()),
      caller_(caller),
      disk_(DiskForDrops(), caller.client) {}

absl::Status DroppedFiles::Begin(const std::string& path) {
  const std::vector<absl::string_view> parts = absl::StrSplit(path, '/');
  if (parts.size() > kMaxDropDepth || absl::StrContains(path, '\0') ||
      std::ranges::any_of(parts, [](absl::string_view part) {
        return part.empty() || part == "." || part == "..";
      })) {
    return Invalid("\"", path, "\" is not a plain relative path of at most ",
                   kMaxDropDepth, " names");
  }
  if (paths_.size() == kMaxDropFiles) {
    return Invalid("send at most ", FormatCount(kMaxDropFiles),
                   " files at once, or use fleetprof push");
  }
  const std::string& whole = paths_.emplace_back(root_ + path);
  std::error_code seen_when_opening;
  fs::create_directories(fs::path(whole).parent_path(), seen_when_opening);
  absl::StatusOr<Descriptor> file =
      OpenFile(whole, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file.ok()) return Invalid(AsSent(file.status().message()));
  file_ = *std::move(file);
  return absl::OkStatus();
}

absl::Status DroppedFiles::Append(absl::string_view data) {
  bytes_ += data.size();
  if (bytes_ > kMaxDropBytes) {
    return Invalid("send at most ", FormatBytes(kMaxDropBytes),
                   " at once, or use fleetprof push");
  }
  RETURN_IF_ERROR(disk_.Grow(data.size()));
  return WriteAll(file_.get(), data, "the server's temporary folder");
}

std::string DroppedFiles::AsSent(absl::string_view text) const {
  return ToValidUtf8(absl::StrReplaceAll(text, {{root_, ""}}));
}

absl::StatusOr<RunDescription> DroppedFiles::SidecarOf(
    const std::string& run) const {
  const std::string path = FindSidecar(run);
  if (path.empty()) return RunDescription();
  return ReadSidecar(path, [&](const std::string& file) {
    return std::ranges::count(paths_,
                              fs::path(file).lexically_normal().string()) > 0
               ? absl::OkStatus()
               : Invalid("it attaches ", file,
                         ", which is not among the files that were sent");
  });
}

absl::StatusOr<v1::PushResponse> DroppedFiles::PushRun(const std::string& run,
                                                       SubmissionReader& reader,
                                                       Ingester& ingester,
                                                       ArtifactStore& store) {
  ASSIGN_OR_RETURN(RunDescription sidecar, SidecarOf(run));
  ASSIGN_OR_RETURN(const Submission content, reader.ReadContent(run));
  ASSIGN_OR_RETURN(Submission submission,
                   reader.Describe(run, content, std::move(sidecar)));
  for (const auto& [artifact, bytes] : submission.attachments) {
    if (uploaded_.contains(artifact.sha256())) continue;
    ASSIGN_OR_RETURN(const auto writer, store.NewArtifact());
    RETURN_IF_ERROR(writer->Append(bytes.view()));
    RETURN_IF_ERROR(writer->Commit(artifact.sha256()));
    uploaded_.insert(artifact.sha256());
  }
  Ingester::Upload upload = ingester.Begin(std::move(submission.run), caller_);
  const absl::string_view payload = submission.payload.view();
  for (size_t at = 0; at < payload.size() && upload.failure().ok();
       at += kChunkBytes) {
    upload.Append(std::string(payload.substr(at, kChunkBytes)));
  }
  return ingester.Store(std::move(upload));
}

absl::StatusOr<v1::PushFilesResponse> DroppedFiles::Push(v1::PushRequest flags,
                                                         Ingester& ingester,
                                                         ArtifactStore& store) {
  if (paths_.empty()) return Invalid("no file was sent");
  ASSIGN_OR_RETURN(std::vector<std::string> runs, FindRuns(root_));
  std::set<std::string> named;
  for (const std::string& run : runs) {
    const RunDescription sidecar = SidecarOf(run).value_or(RunDescription());
    for (const fs::path file : sidecar.attach)
      named.insert(file.lexically_normal());
  }
  v1::PushFilesResponse response;
  RunDescription description = {.run = std::move(flags)};
  for (const std::string& path : paths_) {
    if (!IsAttachment(path)) continue;
    std::erase(runs, path);
    if (named.contains(path)) continue;
    if (path.find('/', root_.size()) == std::string::npos) {
      description.attach.push_back(path);
    } else if (std::cmp_less(response.warnings_size(), kMostWarnings)) {
      response.add_warnings(
          AsSent(path +
                 " was passed over, since no sidecar attaches it. Drop it "
                 "beside the folder to attach it to every run"));
    }
  }
  if (runs.empty()) {
    return Invalid(
        "there is no run among these files; a sidecar, program or "
        "ETRecord must come with its dump");
  }
  SubmissionReader reader(std::move(description));
  for (const std::string& run : runs) {
    v1::PushFilesResponse::Result& result = *response.add_results();
    result.set_path(run == root_ ? "." : AsSent(run));
    absl::StatusOr<v1::PushResponse> stored =
        PushRun(run, reader, ingester, store);
    if (!stored.ok()) {
      result.set_error(AsSent(stored.status().message()));
      continue;
    }
    result.set_run_id(stored->run().id());
    result.set_duplicate(stored->duplicate());
    result.mutable_warnings()->Swap(stored->mutable_warnings());
  }
  return response;
}

}  // namespace fleetprof
