#include "server/ingest/service.h"

#include <sched.h>

#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/queue.h"
#include "base/retry.h"
#include "base/text.h"
#include "schema/validate.h"
#include "server/ingest/skeleton_cache.h"

namespace fleetprof {
namespace {

// How far a stream's reading may get ahead of its acknowledgements.
constexpr size_t kMaxUnansweredRuns = 64;
constexpr size_t kMaxHeartbeatBytes = 64 * kKiB;
constexpr size_t kSkeletonCacheBytes = 64 * kMiB;

// A run of a stream, or else a question about a skeleton.
struct Unanswered {
  std::optional<Ingester::Receipt> run;
  bool knows_skeleton = false;
};

// While it lives, this thread and those that it starts keep their share of the
// CPU, but do not interrupt a query when they wake. It is only a hint.
class BatchScheduling {
 public:
  BatchScheduling() { Change(SCHED_OTHER, SCHED_BATCH); }
  ~BatchScheduling() { Change(SCHED_BATCH, before_); }
  BatchScheduling(const BatchScheduling&) = delete;
  BatchScheduling& operator=(const BatchScheduling&) = delete;

 private:
  static void Change(int from, int to) {
    const sched_param no_priority = {};
    if (sched_getscheduler(0) == from) sched_setscheduler(0, to, &no_priority);
  }

  const int before_ = sched_getscheduler(0);
};

v1::PushStreamResponse ToAnswer(absl::StatusOr<v1::PushResponse> result) {
  v1::PushStreamResponse answer;
  if (result.ok()) {
    *answer.mutable_stored() = *std::move(result);
    return answer;
  }
  answer.set_code(static_cast<int32_t>(result.status().code()));
  answer.set_error(ToValidUtf8(result.status().message()));
  if (const auto delay = RetryDelay(result.status())) {
    answer.set_retry_delay_ms(absl::ToInt64Milliseconds(*delay));
  }
  return answer;
}

// Reads the rest of the run that `piece` starts.
absl::StatusOr<Ingester::Upload> ReadUpload(v1::PushStreamRequest piece,
                                            Ingester& ingester,
                                            SkeletonCache& skeletons,
                                            Call& call) {
  if (!piece.has_run()) return Invalid("a run's first message needs `run`");
  if (piece.has_split()) {
    if (!piece.run().payload().empty()) {
      return Invalid("a run has a `payload` or `split`, not both");
    }
    ASSIGN_OR_RETURN(*piece.mutable_run()->mutable_payload(),
                     skeletons.Join(piece.split()));
  }
  Ingester::Upload upload =
      ingester.Begin(std::move(*piece.mutable_run()), call.caller);
  ingester.Charge(&upload, call.caller);
  while (true) {
    upload.Append(std::move(*piece.mutable_more_payload()));
    if (!piece.continues()) return upload;
    const absl::Status read = call.Read(&piece);
    if (absl::IsOutOfRange(read) || (read.ok() && piece.has_run())) {
      return Invalid("a piece said that its run continues, and it did not");
    }
    RETURN_IF_ERROR(read);
  }
}

// Answers go out on a thread of their own, so that a client may wait for one
// or keep sending, and many runs share a sync.
absl::Status PushStream(Ingester& ingester, SkeletonCache& skeletons,
                        Call& call) {
  const BatchScheduling scheduling;
  Queue<Unanswered> unanswered(kMaxUnansweredRuns);
  const std::jthread answerer([&] {
    bool listening = true;
    while (std::optional<Unanswered> next = unanswered.Take()) {
      v1::PushStreamResponse answer;
      if (next->run) {
        answer = ToAnswer(ingester.Finish(*std::move(next->run)));
      } else if (!next->knows_skeleton) {
        answer.set_code(static_cast<int32_t>(absl::StatusCode::kNotFound));
      }
      listening = listening && call.Write(answer).ok();
    }
  });
  const absl::Cleanup close = [&] { unanswered.Close(); };
  while (true) {
    v1::PushStreamRequest piece;
    const absl::Status read = call.Read(&piece);
    if (!read.ok()) return absl::IsOutOfRange(read) ? absl::OkStatus() : read;
    if (piece.has_split() && !piece.has_run()) {
      unanswered.Put(
          {.knows_skeleton = skeletons.Knows(piece.split().skeleton_sha256())});
      continue;
    }
    ASSIGN_OR_RETURN(Ingester::Upload upload,
                     ReadUpload(std::move(piece), ingester, skeletons, call));
    unanswered.Put({.run = ingester.Submit(std::move(upload))});
  }
}

absl::Status UploadArtifact(ArtifactStore& store, Call& call) {
  v1::UploadArtifactRequest piece;
  RETURN_IF_ERROR(call.Read(&piece));
  const std::string sha256 = absl::AsciiStrToLower(piece.sha256());
  ASSIGN_OR_RETURN(const auto writer, store.NewArtifact());
  v1::UploadArtifactResponse response;
  absl::Status read;
  for (; read.ok(); read = call.Read(&piece)) {
    RETURN_IF_ERROR(writer->Append(piece.data()));
    response.set_size_bytes(response.size_bytes() + piece.data().size());
  }
  if (!absl::IsOutOfRange(read)) return read;
  RETURN_IF_ERROR(writer->Commit(sha256));
  return call.Write(response);
}

absl::StatusOr<v1::FindMissingArtifactsResponse> FindMissing(
    ArtifactStore& store, const v1::FindMissingArtifactsRequest& request) {
  if (static_cast<size_t>(request.sha256_size()) > kMaxArtifactsPerRun) {
    return Invalid("ask about at most ", kMaxArtifactsPerRun, " artifacts");
  }
  v1::FindMissingArtifactsResponse response;
  for (const std::string& sha256 : request.sha256()) {
    const absl::Status found =
        store.ReadArtifact(absl::AsciiStrToLower(sha256)).status();
    if (absl::IsUnavailable(found)) return found;
    if (!found.ok()) response.add_sha256(sha256);
  }
  return response;
}

absl::StatusOr<v1::HeartbeatResponse> Heartbeat(DeviceStore& store,
                                                v1::HeartbeatRequest& request,
                                                const Caller& caller) {
  request.DiscardUnknownFields();
  RETURN_IF_ERROR(BindDevice(caller, request.mutable_labels()));
  RETURN_IF_ERROR(ValidateLabels(request.labels()));
  if (Label(request.labels(), "device").empty()) {
    return Invalid("a heartbeat needs the label device");
  }
  if (request.ByteSizeLong() > kMaxHeartbeatBytes) {
    return Invalid("the heartbeat is larger than the limit of ",
                   FormatBytes(kMaxHeartbeatBytes));
  }
  RETURN_IF_ERROR(store.RecordHeartbeat(request, absl::Now()));
  return v1::HeartbeatResponse();
}

}  // namespace

void AddIngestService(Services& services, Ingester& ingester) {
  Router& router = services.router;
  Store& store = services.store;
  router.AddUnary<v1::PushRequest>(
      "Ingest/Push", [&ingester](v1::PushRequest& request, Call& call) {
        return ingester.Finish(
            ingester.Submit(ingester.Begin(std::move(request), call.caller)));
      });
  router.Add("Ingest/PushStream",
             [&ingester, skeletons = std::make_shared<SkeletonCache>(
                             kSkeletonCacheBytes)](Call& call) {
               return PushStream(ingester, *skeletons, call);
             });
  router.Add("Ingest/UploadArtifact",
             [&store](Call& call) { return UploadArtifact(store, call); });
  router.AddUnary<v1::FindMissingArtifactsRequest>(
      "Ingest/FindMissingArtifacts", [&store](const auto& request, Call&) {
        return FindMissing(store, request);
      });
  router.AddUnary<v1::HeartbeatRequest>(
      "Ingest/Heartbeat", [&store](auto& request, Call& call) {
        return Heartbeat(store, request, call.caller);
      });
}

}  // namespace fleetprof
