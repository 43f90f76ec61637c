#include "agent/upload/run_stream.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "agent/upload/conversions.h"
#include "base/compression.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "proto/rpc/ingest_client.h"
#include "schema/etdump/reader.h"
#include "schema/skeleton/skeleton.h"

namespace fleetprof {
namespace {

constexpr uint64_t kPieceBytes = 256 * kKiB;
// Splitting takes memory of about twice the dump.
constexpr uint64_t kMaxSplitBytes = 2 * kMiB;
constexpr uint64_t kHeadBytes = 16;

// Nothing if the payload must travel whole.
absl::StatusOr<std::optional<SplitDump>> ReadSplit(spool::Extent payload) {
  if (payload.size > kMaxSplitBytes) return std::nullopt;
  std::string dump;
  RETURN_IF_ERROR(ToStatus(payload.file->Read(
      payload.offset, std::min(payload.size, kHeadBytes), &dump)));
  if (!kEtDumpFormat.recognises(dump)) return std::nullopt;
  dump.reserve(payload.size + payload.size / 4);  // With the table of offsets.
  RETURN_IF_ERROR(
      ToStatus(payload.file->Read(payload.offset, payload.size, &dump)));
  // If it is damaged, the server says how.
  absl::StatusOr<Trace> trace = kEtDumpFormat.read(dump, {});
  if (!trace.ok()) return std::nullopt;
  const std::vector<TimeOffsets> offsets = std::move(trace->time_offsets);
  *trace = {};  // Its memory serves again.
  return TakeOutStamps(std::move(dump), offsets);
}

}  // namespace

absl::Status ReadPiece(spool::Extent* extent, std::string* piece) {
  const uint64_t size = std::min(extent->size, kPieceBytes);
  RETURN_IF_ERROR(ToStatus(extent->file->Read(extent->offset, size, piece)));
  extent->offset += size;
  extent->size -= size;
  return absl::OkStatus();
}

RunStream::RunStream(std::unique_ptr<RpcStream> stream, bool may_ask)
    : stream_(std::move(stream)),
      may_ask_(may_ask),
      reader_([this] { ReadAnswers(); }) {}

void RunStream::ReadAnswers() {
  for (v1::PushStreamResponse answer; stream_->Read(&answer);) {
    const absl::MutexLock lock(&mutex_);
    answers_.push_back(ToResult(answer).status());
  }
  const absl::MutexLock lock(&mutex_);
  ended_ = true;
}

bool RunStream::ServerKnows(const std::string& skeleton_sha256) {
  if (!asked_.insert(skeleton_sha256).second) return true;
  if (!may_ask_) return false;
  v1::PushStreamRequest question;
  question.mutable_split()->set_skeleton_sha256(skeleton_sha256);
  // If this fails, the reader comes to the end as well.
  stream_->Write(question);
  const auto answered = [this] { return ended_ || answers_.size() > runs_; };
  const absl::MutexLock lock(&mutex_, absl::Condition(&answered));
  if (answers_.size() <= runs_) return true;
  const bool knows = answers_[runs_].ok();
  answers_.resize(runs_);
  return knows;
}

absl::StatusOr<bool> RunStream::TryWrite(const v1::PushRequest& run,
                                         spool::Extent payload) {
  v1::PushStreamRequest piece;
  *piece.mutable_run() = run;
  ASSIGN_OR_RETURN(std::optional<SplitDump> parts, ReadSplit(payload));
  if (parts) {
    v1::SplitPayload& split = *piece.mutable_split();
    split.set_skeleton_sha256(Sha256Hex(parts->skeleton));
    split.set_stamps(std::move(parts->stamps));
    if (!ServerKnows(split.skeleton_sha256())) {
      split.set_skeleton(ZstdCompress(parts->skeleton));
    }
    return stream_->Write(piece);
  }
  RETURN_IF_ERROR(ReadPiece(&payload, piece.mutable_run()->mutable_payload()));
  while (true) {
    piece.set_continues(payload.size > 0);
    if (!stream_->Write(piece)) return false;
    if (payload.size == 0) return true;
    piece.clear_run();
    RETURN_IF_ERROR(ReadPiece(&payload, piece.mutable_more_payload()));
  }
}

bool RunStream::Write(const v1::PushRequest& run, spool::Extent payload) {
  const absl::StatusOr<bool> written = TryWrite(run, payload);
  unreadable_ = written.status();
  ++runs_;
  return written.value_or(false);
}

RunStream::Result RunStream::Finish() {
  unreadable_.ok() ? stream_->WritesDone() : stream_->Cancel();
  reader_.join();
  absl::Status ended = unreadable_;
  ended.Update(stream_->Finish());
  const absl::MutexLock lock(&mutex_);
  return {std::move(answers_), std::move(ended)};
}

}  // namespace fleetprof
