#include "agent/push/client.h"

#include <utility>

#include "agent/push/run_stream.h"
#include "base/status.h"
#include "proto/rpc/proxy.h"

namespace fleetprof {
namespace {

// Long enough for a link of 16 KiB a second.
absl::Duration TimeToSend(uint64_t bytes) {
  return absl::Minutes(1) + absl::Seconds(bytes / (16 * kKiB));
}

Pushed Stream(Channel& channel, absl::Span<const OutgoingRun> runs,
              bool may_ask) {
  uint64_t bytes = 0;
  for (const OutgoingRun& run : runs) bytes += run.payload.size;
  RunStream stream(channel.Open("Ingest/PushStream", TimeToSend(bytes)),
                   may_ask);
  for (const OutgoingRun& run : runs) {
    if (!stream.Write(run)) break;
  }
  Pushed pushed = stream.Finish();
  if (pushed.answers.size() >= runs.size()) {
    pushed.answers.resize(runs.size());
    pushed.ended = absl::OkStatus();
  } else if (runs.size() == 1 && IsTooLargeForProxy(pushed.ended)) {
    pushed.answers.emplace_back(std::exchange(pushed.ended, {}));
  } else {
    pushed.ended.Update(
        absl::UnavailableError("the server left runs unanswered"));
  }
  return pushed;
}

}  // namespace

absl::StatusOr<bool> PushClient::Lacks(const std::string& sha256) {
  if (const auto known = settled_.find(sha256); known != settled_.end()) {
    return !known->second.ok();
  }
  v1::FindMissingArtifactsRequest question;
  question.add_sha256(sha256);
  ASSIGN_OR_RETURN(const auto missing,
                   channel_.Call<v1::FindMissingArtifactsResponse>(
                       "Ingest/FindMissingArtifacts", question, TimeToSend(0)));
  if (missing.sha256().empty()) settled_[sha256] = absl::OkStatus();
  return !missing.sha256().empty();
}

absl::Status PushClient::Upload(const std::string& sha256,
                                const Content& content) {
  if (const auto known = settled_.find(sha256); known != settled_.end()) {
    return known->second;
  }
  const auto stream =
      channel_.Open("Ingest/UploadArtifact", TimeToSend(content.size));
  v1::UploadArtifactRequest piece;
  piece.set_sha256(sha256);
  absl::Status status;
  uint64_t at = 0;
  do {
    status = content.ReadPiece(&at, piece.mutable_data());
  } while (status.ok() && stream->Write(piece) && at < content.size);
  status.ok() ? stream->WritesDone() : stream->Cancel();
  v1::UploadArtifactResponse response;
  stream->Read(&response);
  status.Update(stream->Finish());
  if (status.ok() || IsTooLargeForProxy(status)) settled_[sha256] = status;
  return status;
}

absl::Status PushClient::Provide(const std::vector<Attachment>& files) {
  for (const auto& [artifact, content] : files) {
    ASSIGN_OR_RETURN(const bool lacks, Lacks(artifact.sha256()));
    if (lacks) RETURN_IF_ERROR(Upload(artifact.sha256(), Content::Of(content)));
  }
  return absl::OkStatus();
}

Pushed PushClient::Push(absl::Span<const OutgoingRun> runs) {
  if (runs.empty()) return {};
  Pushed pushed = Stream(channel_, runs, /*may_ask=*/true);
  // A proxy cut them off, or the server forgot a skeleton. So each gets a
  // stream of its own, with all that it needs.
  if (!MayBeTooLargeForProxy(pushed.ended) && !absl::IsNotFound(pushed.ended)) {
    return pushed;
  }
  pushed.ended = absl::OkStatus();
  while (pushed.ended.ok() && pushed.answers.size() < runs.size()) {
    Pushed one = Stream(channel_, runs.subspan(pushed.answers.size(), 1),
                        /*may_ask=*/false);
    pushed.ended = one.ended;
    if (one.ended.ok()) pushed.answers.push_back(std::move(one.answers[0]));
  }
  return pushed;
}

bool IsRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsAlreadyExists(status);
}

}  // namespace fleetprof
