#include "proto/rpc/ingest_client.h"

#include <utility>

#include "base/limits.h"
#include "base/retry.h"
#include "base/status.h"

namespace fleetprof {
namespace {

// Moves the next piece of `data` into `piece`.
void TakePiece(absl::string_view* data, std::string* piece) {
  const absl::string_view next = data->substr(0, kChunkBytes);
  piece->assign(next.data(), next.size());
  data->remove_prefix(next.size());
}

}  // namespace

absl::Status EnsureArtifact(Channel& channel, const std::string& sha256,
                            absl::string_view content, absl::Duration timeout) {
  v1::FindMissingArtifactsRequest question;
  question.add_sha256(sha256);
  ASSIGN_OR_RETURN(const auto missing,
                   channel.Call<v1::FindMissingArtifactsResponse>(
                       "Ingest/FindMissingArtifacts", question, timeout));
  if (missing.sha256().empty()) return absl::OkStatus();

  const auto stream = channel.Open("Ingest/UploadArtifact", timeout);
  v1::UploadArtifactRequest piece;
  piece.set_sha256(sha256);
  do {
    TakePiece(&content, piece.mutable_data());
  } while (stream->Write(piece) && !content.empty());
  stream->WritesDone();
  v1::UploadArtifactResponse response;
  stream->Read(&response);
  return stream->Finish();
}

bool WriteRun(RpcStream& stream, const v1::PushRequest& run,
              absl::string_view payload) {
  v1::PushStreamRequest piece;
  *piece.mutable_run() = run;
  TakePiece(&payload, piece.mutable_run()->mutable_payload());
  while (true) {
    piece.set_continues(!payload.empty());
    if (!stream.Write(piece)) return false;
    if (payload.empty()) return true;
    piece.clear_run();
    TakePiece(&payload, piece.mutable_more_payload());
  }
}

absl::StatusOr<v1::PushResponse> ToResult(v1::PushStreamResponse answer) {
  if (answer.code() == 0) return std::move(*answer.mutable_stored());
  absl::Status status(static_cast<absl::StatusCode>(answer.code()),
                      answer.error());
  if (answer.retry_delay_ms() == 0) return status;
  return WithRetryDelay(status, absl::Milliseconds(answer.retry_delay_ms()));
}

bool IsRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsAlreadyExists(status);
}

}  // namespace fleetprof
