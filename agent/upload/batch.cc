#include "agent/upload/batch.h"

#include <cerrno>
#include <utility>

#include "agent/push/client.h"
#include "agent/upload/conversions.h"
#include "agent/upload/spooled_run.h"
#include "base/limits.h"
#include "base/status.h"
#include "proto/rpc/proxy.h"
#include "proto/values.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

constexpr uint64_t kBatchDescriptionBytes = kMiB;

// Whether a failure is about the server or access to it, and not about one run.
bool StopsEveryRun(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status);
}

struct LoadedRun : SpooledRun {
  std::string name;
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
      : spool_(spool), client_(channel) {}

  BatchResult Send(absl::Span<const std::string> names) && {
    uint64_t described = 0;
    for (const std::string& name : names) {
      if (runs_.size() == kBatchRuns || bytes_ >= kBatchBytes ||
          described >= kBatchDescriptionBytes || !result_.failure.ok()) {
        break;
      }
      ++result_.taken;
      LoadedRun run = {{}, name};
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
    if (result_.failure.ok()) Push();
    return std::move(result_);
  }

 private:
  absl::Status Prepare(LoadedRun* run) {
    if (run->stored.payload.size > kMaxRunBytes) {
      return Invalid("it is larger than the limit of 256 MiB for a run");
    }
    RETURN_IF_ERROR(run->Unpack());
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
    const absl::StatusOr<bool> lacks = client_.Lacks(sha256);
    if (!lacks.ok()) return result_.failure = lacks.status();
    if (!*lacks) return absl::OkStatus();
    absl::Status uploaded = extent.file == nullptr
                                ? UploadShared(sha256)
                                : client_.Upload(sha256, ContentOf(extent));
    if (StopsEveryRun(uploaded)) result_.failure.Update(uploaded);
    return uploaded;
  }

  absl::Status UploadShared(const std::string& sha256) {
    std::unique_ptr<spool::File> file;
    const spool::Error error = spool_.OpenArtifact(sha256, &file);
    if (error.code == ENOENT) return Invalid("it is missing from the spool");
    RETURN_IF_ERROR(ToStatus(error));
    spool::Extent whole = {.file = file.get()};
    RETURN_IF_ERROR(ToStatus(file->Size(&whole.size)));
    absl::Status uploaded = client_.Upload(sha256, ContentOf(whole));
    if (uploaded.ok() || StopsEveryRun(uploaded) ||
        IsTooLargeForProxy(uploaded))
      return uploaded;
    ASSIGN_OR_RETURN(const std::string actual, ContentOf(whole).Hash());
    if (actual == sha256) return uploaded;
    (void)spool_.RemoveArtifact(sha256);
    return Invalid("its copy in the spool is damaged");
  }

  void Push() {
    std::vector<OutgoingRun> outgoing;
    outgoing.reserve(runs_.size());
    for (const LoadedRun& run : runs_)
      outgoing.push_back({run.request, ContentOf(run.stored.payload)});
    const auto [answers, ended] = client_.Push(outgoing);
    std::vector<std::string> acknowledged;
    for (size_t i = 0; i < answers.size(); ++i) {
      if (answers[i].ok()) {
        acknowledged.push_back(runs_[i].name);
        result_.devices.insert(Label(runs_[i].request.labels(), "device"));
      } else {
        Judge(runs_[i], answers[i].status());
      }
    }
    result_.sent += acknowledged.size();
    if (!acknowledged.empty()) {
      result_.failure.Update(ToStatus(spool_.Forget(acknowledged)));
    }
    result_.failure.Update(ended);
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
  PushClient client_;
  std::vector<LoadedRun> runs_;
  uint64_t bytes_ = 0;
  BatchResult result_;
};

}  // namespace

BatchResult SendBatch(spool::Spool& spool, Channel& channel,
                      absl::Span<const std::string> names) {
  return Batch(spool, channel).Send(names);
}

}  // namespace fleetprof
