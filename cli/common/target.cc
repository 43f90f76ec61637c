#include "cli/common/target.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "analysis/load_run.h"
#include "analysis/names/names.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "fleetprof/v1/events.pb.h"
#include "fleetprof/v1/report.pb.h"
#include "fleetprof/v1/runs.pb.h"
#include "schema/artifacts/load.h"
#include "schema/source/settings.h"

namespace fleetprof {
namespace {

absl::StatusOr<LoadedRun> LoadFile(SubmissionReader& reader,
                                   const std::string& path) {
  ASSIGN_OR_RETURN(Submission submission, reader.Read(path));
  ASSIGN_OR_RETURN(LoadedRun loaded,
                   About(path, LoadRun(std::move(submission))));
  RETURN_IF_ERROR(
      About(path, CheckFit(loaded.run, *loaded.index, loaded.attachments)));
  return loaded;
}

absl::StatusOr<LoadedRun> LoadLocal(const std::string& path,
                                    const RunDescription& flags) {
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, FindRuns(path));
  if (paths.empty()) return Invalid(path, ": the folder holds no run");
  if (paths.size() > 1) {
    return Invalid(path, ": the folder holds ", Counted(paths.size(), "run"),
                   "; name one of them, such as ", paths.front());
  }
  SubmissionReader reader(flags);
  return LoadFile(reader, paths.front());
}

// The list of inference times that a run with no payload was pushed with. The
// latencies that its context reports are not among them.
absl::StatusOr<std::vector<uint64_t>> DownloadTimes(const std::string& id,
                                                    Channel& channel) {
  v1::StreamEventsRequest request;
  request.set_id(id);
  std::vector<uint64_t> times;
  const auto take = [&times](const v1::StreamEventsResponse& some) {
    for (const v1::Event& event : some.events()) {
      times.push_back(static_cast<uint64_t>(event.value()));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(channel.ForEachAnswer<v1::StreamEventsResponse>(
      "Query/StreamEvents", request, take));
  return times;
}

absl::StatusOr<LoadedRun> LoadStored(const std::string& id,
                                     const RunDescription& flags,
                                     Channel& channel) {
  v1::GetRunRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(const auto report,
                   channel.Call<v1::RunReport>("Query/GetRun", request));
  v1::Run run = report.run();
  std::string payload;
  std::vector<uint64_t> times;
  if (run.payload_bytes() == 0) {
    ASSIGN_OR_RETURN(times, DownloadTimes(run.id(), channel));
  } else {
    v1::DownloadRunRequest download;
    download.set_id(run.id());
    ASSIGN_OR_RETURN(payload, channel.Download("Query/DownloadRun", download));
  }
  OverruleContext(flags.run.context(), run.mutable_context());
  ASSIGN_OR_RETURN(const std::vector<Attachment> given,
                   LoadAttachments(flags.attach));
  for (const Attachment& attachment : given) {
    *run.add_artifacts() = attachment.artifact;
  }
  const auto read =
      [&](const v1::Artifact& wanted) -> absl::StatusOr<Attachment> {
    if (auto own = AmongAttachments(given, wanted); own.ok()) return own;
    v1::DownloadArtifactRequest download;
    download.set_sha256(wanted.sha256());
    ASSIGN_OR_RETURN(std::string content,
                     channel.Download("Query/DownloadArtifact", download));
    return Attachment{wanted, Bytes(std::move(content))};
  };
  ASSIGN_OR_RETURN(
      LoadedRun loaded,
      ReloadRun(std::move(run), Bytes(std::move(payload)), times, read));
  RETURN_IF_ERROR(CheckFit(loaded.run, *loaded.index, given));
  return loaded;
}

}  // namespace

bool IsLocal(const std::string& target) {
  std::error_code missing;
  const std::string extension = std::filesystem::path(target).extension();
  constexpr const char* kFileEndings[] = {".etdp", ".etdump", ".gz",  ".json",
                                          ".bin",  ".log",    ".txt", ".yaml"};
  return std::filesystem::exists(target, missing) ||
         absl::StrContains(target, '/') ||
         std::ranges::any_of(kFileEndings, [&](const char* ending) {
           return absl::EqualsIgnoreCase(extension, ending);
         });
}

bool SaysHowToRead(const RunDescription& flags) {
  return !flags.attach.empty() || flags.run.context().ByteSizeLong() > 0;
}

absl::StatusOr<LoadedRun> LoadTarget(const std::string& target,
                                     const RunDescription& flags,
                                     const ClientFlags& client) {
  if (IsLocal(target)) return LoadLocal(target, flags);
  return LoadStored(target, flags, *client.Connect());
}

absl::Status ForEachLocalRun(
    const std::string& path, const RunDescription& flags,
    const std::function<absl::Status(LoadedRun)>& visit, int* unreadable) {
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, FindRuns(path));
  SubmissionReader reader(flags);
  for (const std::string& one : paths) {
    absl::StatusOr<LoadedRun> loaded = LoadFile(reader, one);
    if (loaded.ok()) {
      RETURN_IF_ERROR(visit(*std::move(loaded)));
    } else if (paths.size() == 1) {
      return loaded.status();
    } else {
      PrintWarning(loaded.status().message());
      ++*unreadable;
    }
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
