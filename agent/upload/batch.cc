#include "agent/upload/batch.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "agent/upload/conversions.h"
#include "agent/upload/run_stream.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "proto/rpc/ingest_client.h"
#include "proto/rpc/proxy.h"
#include "proto/values.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

// Each run of a batch holds a file descriptor, which may be an app's.
constexpr size_t kBatchRuns = 64;
constexpr uint64_t kBatchBytes = 16 * kMiB;
constexpr uint64_t kBatchDescriptionBytes = kMiB;

// Long enough for a link of 16 KiB a second.
absl::Duration TimeToSend(uint64_t bytes) {
  return absl::Minutes(1) + absl::Seconds(bytes / (16 * kKiB));
}

// Whether a failure is about the server or access to it, and not about one run.
bool StopsEveryRun(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status);
}

absl::StatusOr<std::string> HashOf(spool::Extent extent) {
  Sha256 hash;
  for (std::string piece; extent.size > 0; hash.Add(piece)) {
    RETURN_IF_ERROR(ReadPiece(&extent, &piece));
  }
  return hash.Finish();
}

struct LoadedRun {
  std::string name;
  spool::RunFile stored;
  v1::PushRequest request;
  // For each of the request's artifacts; with no file if it is a shared one.
  std::vector<spool::Extent> artifacts;
};

uint64_t SizeOf(const LoadedRun& run) {
  uint64_t bytes = run.stored.description.size() + run.stored.payload.size;
  for (const v1::Artifact& artifact : run.request.artifacts()) {
    bytes += artifact.size_bytes();
  }
  return bytes;
}

class Batch {
 public:
  Batch(spool::Spool& spool, Channel& channel)
      : spool_(spool), channel_(channel) {}

  BatchResult Send(absl::Span<const std::string> names) && {
    uint64_t described = 0;
    for (const std::string& name : names) {
      if (runs_.size() == kBatchRuns || bytes_ >= kBatchBytes ||
          described >= kBatchDescriptionBytes || !result_.failure.ok()) {
        break;
      }
      ++result_.taken;
      LoadedRun run = {.name = name};
      const spool::Error error = spool_.Read(name, &run.stored);
      if (error.code == ENOENT) continue;
      if (error.code == EBADMSG || error.code == ENOTSUP) {
        SetAside(run, error.message);
      } else if (error) {
        result_.kept = ToStatus(error);
      } else if (const absl::Status ready = Prepare(&run); !ready.ok()) {
        Judge(run, ready);
      } else {
        bytes_ += run.stored.payload.size;
        described += run.stored.description.size();
        runs_.push_back(std::move(run));
      }
    }
    if (result_.failure.ok() && !runs_.empty()) Push(runs_, /*again=*/false);
    return std::move(result_);
  }

 private:
  absl::Status Prepare(LoadedRun* run) {
    if (!run->request.ParseFromString(run->stored.description)) {
      return Invalid("its description cannot be read");
    }
    if (run->stored.payload.size > kMaxRunBytes) {
      return Invalid("it is larger than the limit of 256 MiB for a run");
    }
    spool::Extent rest = run->stored.enclosed;
    for (v1::Artifact& artifact : *run->request.mutable_artifacts()) {
      spool::Extent& extent = run->artifacts.emplace_back();
      if (!artifact.sha256().empty()) continue;
      if (artifact.size_bytes() > rest.size) {
        return Invalid("it lacks the content of an artifact");
      }
      extent = {rest.file, rest.offset, artifact.size_bytes()};
      rest.offset += extent.size;
      rest.size -= extent.size;
      ASSIGN_OR_RETURN(*artifact.mutable_sha256(), HashOf(extent));
    }
    for (size_t i = 0; i < run->artifacts.size(); ++i) {
      const v1::Artifact& artifact =
          run->request.artifacts(static_cast<int>(i));
      RETURN_IF_ERROR(ValidateArtifact(artifact));
      RETURN_IF_ERROR(About("the artifact " + artifact.name(),
                            Provide(artifact.sha256(), run->artifacts[i])));
    }
    return absl::OkStatus();
  }

  // Sees to it that the server has an artifact.
  absl::Status Provide(const std::string& sha256, spool::Extent extent) {
    if (const auto known = tried_.find(sha256); known != tried_.end()) {
      return known->second;
    }
    v1::FindMissingArtifactsRequest question;
    question.add_sha256(sha256);
    const auto missing = channel_.Call<v1::FindMissingArtifactsResponse>(
        "Ingest/FindMissingArtifacts", question, TimeToSend(0));
    if (!missing.ok()) return result_.failure = missing.status();
    if (!missing->sha256().empty()) {
      absl::Status uploaded = extent.file == nullptr ? UploadShared(sha256)
                                                     : Upload(sha256, extent);
      if (StopsEveryRun(uploaded)) result_.failure.Update(uploaded);
      if (IsTooLargeForProxy(uploaded)) tried_[sha256] = uploaded;
      if (!uploaded.ok()) return uploaded;
    }
    tried_[sha256] = absl::OkStatus();
    return absl::OkStatus();
  }

  absl::Status UploadShared(const std::string& sha256) {
    std::unique_ptr<spool::File> file;
    const spool::Error error = spool_.OpenArtifact(sha256, &file);
    if (error.code == ENOENT) return Invalid("it is missing from the spool");
    RETURN_IF_ERROR(ToStatus(error));
    spool::Extent whole = {.file = file.get()};
    RETURN_IF_ERROR(ToStatus(file->Size(&whole.size)));
    absl::Status uploaded = Upload(sha256, whole);
    if (uploaded.ok() || StopsEveryRun(uploaded) ||
        IsTooLargeForProxy(uploaded))
      return uploaded;
    ASSIGN_OR_RETURN(const std::string actual, HashOf(whole));
    if (actual == sha256) return uploaded;
    (void)spool_.RemoveArtifact(sha256);
    return Invalid("its copy in the spool is damaged");
  }

  absl::Status Upload(const std::string& sha256, spool::Extent extent) {
    const auto stream =
        channel_.Open("Ingest/UploadArtifact", TimeToSend(extent.size));
    v1::UploadArtifactRequest piece;
    piece.set_sha256(sha256);
    absl::Status read;
    do {
      read = ReadPiece(&extent, piece.mutable_data());
    } while (read.ok() && stream->Write(piece) && extent.size > 0);
    read.ok() ? stream->WritesDone() : stream->Cancel();
    v1::UploadArtifactResponse response;
    stream->Read(&response);
    read.Update(stream->Finish());
    return read;
  }

  // Runs that a proxy cuts off are sent `again`, each by itself.
  void Push(absl::Span<const LoadedRun> runs, bool again) {
    RunStream stream(channel_.Open("Ingest/PushStream", TimeToSend(bytes_)),
                     /*may_ask=*/!again);
    for (const LoadedRun& run : runs) {
      if (!stream.Write(run.request, run.stored.payload)) break;
    }
    auto [answers, ended] = stream.Finish();

    std::vector<std::string> acknowledged;
    for (size_t i = 0; i < std::min(answers.size(), runs.size()); ++i) {
      if (answers[i].ok()) {
        acknowledged.push_back(runs[i].name);
        result_.devices.insert(Label(runs[i].request.labels(), "device"));
      } else {
        Judge(runs[i], answers[i]);
      }
    }
    result_.sent += acknowledged.size();
    if (!acknowledged.empty()) {
      result_.failure.Update(ToStatus(spool_.Forget(acknowledged)));
    }
    if (answers.size() >= runs.size()) return;
    if (runs.size() == 1 && IsTooLargeForProxy(ended)) {
      Judge(runs.front(), ended);
    } else if (!again && MayBeTooLargeForProxy(ended)) {
      for (const LoadedRun& run : runs.subspan(answers.size())) {
        if (result_.failure.ok()) Push({&run, 1}, /*again=*/true);
      }
    } else {
      ended.Update(absl::UnavailableError("the server left runs unanswered"));
      result_.failure.Update(ended);
    }
  }

  // Decides what becomes of a run that was not stored.
  void Judge(const LoadedRun& run, const absl::Status& status) {
    const std::string& source = run.request.source_name();
    const absl::Status named =
        About(source.empty() ? run.request.id() : source, status);
    if (IsTooLargeForProxy(status)) {
      result_.oversized[run.name] = {SizeOf(run), named};
    } else if (IsRefusal(status) && status.code() != result_.failure.code()) {
      SetAside(run, std::string(named.message()));
    } else if (StopsEveryRun(status)) {
      result_.failure.Update(status);
    } else {
      result_.kept = status;
    }
  }

  void SetAside(const LoadedRun& run, const std::string& reason) {
    if (const spool::Error error = spool_.SetAside(run.name, reason)) {
      result_.kept = ToStatus(error);
    } else {
      result_.set_aside.push_back(reason);
    }
  }

  spool::Spool& spool_;
  Channel& channel_;
  std::vector<LoadedRun> runs_;
  uint64_t bytes_ = 0;
  // By hash, the artifacts for which another try would end the same.
  std::map<std::string, absl::Status> tried_;
  BatchResult result_;
};

}  // namespace

BatchResult SendBatch(spool::Spool& spool, Channel& channel,
                      absl::Span<const std::string> names) {
  return Batch(spool, channel).Send(names);
}

}  // namespace fleetprof
