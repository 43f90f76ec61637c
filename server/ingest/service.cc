#include "server/ingest/service.h"

#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/retry.h"
#include "base/text.h"
#include "schema/validate.h"
#include "server/ingest/skeleton_cache.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxHeartbeatBytes = 64 * kKiB;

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

template <typename Response>
void Give(const Answer& answer, const absl::StatusOr<Response>& result) {
  answer(result.status(), result.ok() ? *result : Response::default_instance());
}

// A client may wait for each answer or keep sending, so that many runs share a
// sync.
class PushStream : public Session {
 public:
  PushStream(Ingester& ingester, std::shared_ptr<SkeletonCache> skeletons)
      : ingester_(ingester), skeletons_(std::move(skeletons)) {}

  absl::Status Take(Call& call, Answers& answers) override {
    v1::PushStreamRequest piece;
    RETURN_IF_ERROR(call.Read(&piece));
    if (piece.has_run()) {
      RETURN_IF_ERROR(End(call));
    } else if (!upload_ && piece.has_split()) {
      v1::PushStreamResponse answer;
      if (!skeletons_->Knows(piece.split().skeleton_sha256())) {
        answer.set_code(static_cast<int32_t>(absl::StatusCode::kNotFound));
      }
      return call.Write(answer);
    }
    if (!upload_) RETURN_IF_ERROR(Begin(piece, call.caller));
    upload_->Append(std::move(*piece.mutable_more_payload()));
    if (piece.continues()) return absl::OkStatus();
    ingester_.Submit(std::move(*std::exchange(upload_, nullptr)),
                     [answer = answers.Promise()](auto result) {
                       answer(absl::OkStatus(), ToAnswer(std::move(result)));
                     });
    return absl::OkStatus();
  }

  absl::Status End(Call& /*call*/) override {
    if (!upload_) return absl::OkStatus();
    return Invalid("a piece said that its run continues, and it did not");
  }

 private:
  absl::Status Begin(v1::PushStreamRequest& piece, const Caller& caller) {
    if (!piece.has_run()) return Invalid("a run's first message needs `run`");
    v1::PushRequest& run = *piece.mutable_run();
    if (piece.has_split()) {
      if (!run.payload().empty())
        return Invalid("a run has a `payload` or `split`, not both");
      ASSIGN_OR_RETURN(*run.mutable_payload(), skeletons_->Join(piece.split()));
    }
    upload_ = std::make_unique<Ingester::Upload>(
        ingester_.Begin(std::move(run), caller));
    ingester_.Charge(upload_.get(), caller);
    return absl::OkStatus();
  }

  Ingester& ingester_;
  const std::shared_ptr<SkeletonCache> skeletons_;
  std::unique_ptr<Ingester::Upload> upload_;  // A run that continues.
};

class UploadArtifact : public Session {
 public:
  explicit UploadArtifact(ArtifactStore& store) : store_(store) {}

  absl::Status Take(Call& call, Answers& /*answers*/) override {
    v1::UploadArtifactRequest piece;
    RETURN_IF_ERROR(call.Read(&piece));
    if (writer_ == nullptr) {
      sha256_ = absl::AsciiStrToLower(piece.sha256());
      ASSIGN_OR_RETURN(writer_, store_.NewArtifact());
    }
    response_.set_size_bytes(response_.size_bytes() + piece.data().size());
    return writer_->Append(piece.data());
  }

  absl::Status End(Call& call) override {
    if (writer_ == nullptr) return absl::OutOfRangeError("no request was sent");
    RETURN_IF_ERROR(writer_->Commit(sha256_));
    return call.Write(response_);
  }

 private:
  ArtifactStore& store_;
  std::string sha256_;
  std::unique_ptr<ArtifactWriter> writer_;
  v1::UploadArtifactResponse response_;
};

absl::StatusOr<v1::FindMissingArtifactsResponse> FindMissing(
    ArtifactStore& store, const v1::FindMissingArtifactsRequest& request) {
  if (static_cast<size_t>(request.sha256_size()) > kMaxArtifactsPerRun) {
    return Invalid("ask about at most ", kMaxArtifactsPerRun, " artifacts");
  }
  v1::FindMissingArtifactsResponse response;
  for (const std::string& sha256 : request.sha256()) {
    const absl::Status found =
        store.ArtifactSize(absl::AsciiStrToLower(sha256)).status();
    if (absl::IsUnavailable(found)) return found;
    if (!found.ok()) response.add_sha256(sha256);
  }
  return response;
}

absl::Status CheckHeartbeat(v1::HeartbeatRequest& request,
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
  return absl::OkStatus();
}

}  // namespace

void AddIngestService(Services& services, Ingester& ingester) {
  Router& router = services.router;
  Store& store = services.store;
  router.AddSession(
      "Ingest/Push",
      AnswerEach<v1::PushRequest>([&ingester](v1::PushRequest& request,
                                              Call& call,
                                              const Answer& answer) {
        ingester.Submit(ingester.Begin(std::move(request), call.caller),
                        [answer](const auto& result) { Give(answer, result); });
      }));
  router.AddSession("Ingest/PushStream",
                    [&ingester, skeletons = std::make_shared<SkeletonCache>()] {
                      return std::make_unique<PushStream>(ingester, skeletons);
                    });
  router.AddSession("Ingest/UploadArtifact", [&store] {
    return std::make_unique<UploadArtifact>(store);
  });
  router.AddSession(
      "Ingest/FindMissingArtifacts",
      AnswerEach<v1::FindMissingArtifactsRequest>(
          [&store](const auto& request, Call&, const Answer& answer) {
            Give(answer, FindMissing(store, request));
          }));
  router.AddSession(
      "Ingest/Heartbeat",
      AnswerEach<v1::HeartbeatRequest>(
          [&store](auto& request, Call& call, const Answer& answer) {
            const auto done = [answer](const absl::Status& status) {
              answer(status, v1::HeartbeatResponse());
            };
            const absl::Status checked = CheckHeartbeat(request, call.caller);
            checked.ok() ? store.RecordHeartbeat(request, absl::Now(), done)
                         : done(checked);
          }));
}

}  // namespace fleetprof
