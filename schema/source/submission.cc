#include "schema/source/submission.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/snapshot.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/artifacts/load.h"
#include "schema/calls/folder.h"
#include "schema/source/settings.h"
#include "schema/source/sidecar.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

// Changes whenever the file does.
std::string Fingerprint(const std::string& path) {
  struct stat info = {};
  stat(path.c_str(), &info);
  return absl::StrCat(path, " ", info.st_ino, " ", info.st_size, " ",
                      info.st_ctim.tv_sec, " ", info.st_ctim.tv_nsec);
}

absl::StatusOr<Bytes> ReadPayload(const std::string& path,
                                  SubmissionReader::Access access) {
  std::error_code ignored;
  if (access == SubmissionReader::Access::kMap &&
      fs::is_regular_file(path, ignored)) {
    return TakeSnapshot(path);
  }
  ASSIGN_OR_RETURN(std::string content, ReadFile(path, kMaxRunBytes));
  return Bytes(std::move(content));
}

// What `flags` say, on top of `description`.
void Overrule(const RunDescription& flags, RunDescription* description) {
  v1::PushRequest rest = flags.run;
  rest.clear_context();
  description->run.MergeFrom(rest);
  if (flags.run.has_context()) {
    OverruleContext(flags.run.context(), description->run.mutable_context());
  }
  description->attach.insert(description->attach.end(), flags.attach.begin(),
                             flags.attach.end());
}

}  // namespace

bool IsCompanionName(absl::string_view name) {
  if (absl::StartsWith(name, ".")) return true;
  const auto endings = {kSidecarSuffix,
                        ".pte",
                        ".bpte",
                        ".ptd",
                        ".etrecord",
                        "etrecord.bin",
                        "debug.bin",
                        "debug_output.bin",
                        "debug_buffer.bin",
                        ".xml",
                        ".vmfb",
                        ".npy",
                        ".expected.json",
                        ".md",
                        ".tmp",
                        ".part",
                        ".partial",
                        "~"};
  return std::any_of(endings.begin(), endings.end(), [&](const char* ending) {
    return absl::EndsWithIgnoreCase(name, ending);
  });
}

absl::StatusOr<std::vector<std::string>> FindRuns(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error) && !error) return std::vector{path};
  std::vector<std::string> runs;
  std::set<fs::path> recordings;
  fs::recursive_directory_iterator entry(
      path, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code vanished;
    if (IsCompanionName(entry->path().filename().string())) {
      entry.disable_recursion_pending();
    } else if (calls::IsStreamName(entry->path().filename().string())) {
      recordings.insert(entry.depth() == 0 ? fs::path(path)
                                           : entry->path().parent_path());
    } else if (entry->is_regular_file(vanished)) {
      runs.push_back(entry->path());
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), path);
  runs.insert(runs.end(), recordings.begin(), recordings.end());
  std::sort(runs.begin(), runs.end());
  return runs;
}

bool IsSidecarName(absl::string_view name) {
  return absl::EndsWithIgnoreCase(name, kSidecarSuffix);
}

std::vector<std::string> SidecarNames(const std::string& path) {
  std::vector<std::string> names;
  const std::string whole(absl::StripSuffix(path, "/"));
  const std::string inner = absl::EndsWithIgnoreCase(whole, ".gz")
                                ? whole.substr(0, whole.size() - 3)
                                : whole;
  for (const std::string& stem :
       {whole, inner, fs::path(inner).replace_extension().string(),
        whole + "/calls"}) {
    names.push_back(stem + kSidecarSuffix);
    names.push_back(stem + absl::AsciiStrToUpper(kSidecarSuffix));
  }
  return names;
}

std::string FindSidecar(const std::string& path) {
  for (const std::string& name : SidecarNames(path)) {
    std::error_code ignored;
    if (fs::exists(name, ignored)) return name;
  }
  return "";
}

SubmissionReader::SubmissionReader(RunDescription flags, Access access)
    : flags_(std::move(flags)), access_(access) {}

absl::StatusOr<Submission> SubmissionReader::Read(const std::string& path) {
  RunDescription description;
  if (const std::string sidecar = FindSidecar(path); !sidecar.empty()) {
    ASSIGN_OR_RETURN(description, ReadSidecar(sidecar));
  }
  ASSIGN_OR_RETURN(const Submission content, ReadContent(path));
  return Describe(path, content, std::move(description));
}

absl::StatusOr<Submission> SubmissionReader::ReadContent(
    const std::string& path) const {
  Submission content;
  if (calls::IsRecording(path)) {
    ASSIGN_OR_RETURN(calls::Recording recording,
                     calls::PackRecording(path, access_ == Access::kCopy));
    content.run.set_source_name(recording.name);
    content.payload = std::move(recording.payload);
    content.attachments = std::move(recording.files);
  } else {
    content.run.set_source_name(fs::path(path).filename());
    ASSIGN_OR_RETURN(content.payload, ReadPayload(path, access_));
  }
  return content;
}

absl::StatusOr<Submission> SubmissionReader::Describe(const std::string& path,
                                                      const Submission& content,
                                                      RunDescription sidecar) {
  RunDescription description = std::move(sidecar);
  Overrule(flags_, &description);
  Submission submission = {.run = std::move(description.run),
                           .payload = content.payload};
  submission.run.set_source_name(content.run.source_name());

  std::vector<std::string> key;
  key.reserve(description.attach.size());
  for (const std::string& file : description.attach) {
    key.push_back(Fingerprint(file));
  }
  if (key != cache_key_) {
    ASSIGN_OR_RETURN(cached_,
                     LoadAttachments(description.attach, content.payload));
    cache_key_ = std::move(key);
  }
  submission.attachments = cached_;
  submission.attachments.insert(submission.attachments.end(),
                                content.attachments.begin(),
                                content.attachments.end());
  for (const Attachment& attachment : submission.attachments) {
    *submission.run.add_artifacts() = attachment.artifact;
  }
  RETURN_IF_ERROR(About(path, NormalizeRun(&submission.run)));
  return submission;
}

}  // namespace fleetprof
