#include "agent/push/run_stream.h"

#include <algorithm>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

#include "base/compression.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/retry.h"
#include "base/status.h"
#include "schema/etdump/reader.h"
#include "schema/skeleton/split.h"

namespace fleetprof {
namespace {

// Splitting takes memory of about twice the dump.
constexpr uint64_t kMaxSplitBytes = 2 * kMiB;
constexpr uint64_t kHeadBytes = 16;

// Nothing if the payload must travel whole.
absl::StatusOr<std::optional<SplitDump>> ReadSplit(const Content& payload) {
  if (payload.size > kMaxSplitBytes) return std::nullopt;
  std::string dump;
  RETURN_IF_ERROR(payload.read(0, std::min(payload.size, kHeadBytes), &dump));
  if (!kEtDumpFormat.recognises(dump)) return std::nullopt;
  dump.reserve(payload.size + payload.size / 4);  // With the table of offsets.
  RETURN_IF_ERROR(payload.read(0, payload.size, &dump));
  // If it is damaged, the server says how.
  absl::StatusOr<Trace> trace = kEtDumpFormat.read(dump, {});
  if (!trace.ok()) return std::nullopt;
  const std::vector<TimeOffsets> offsets = std::move(trace->time_offsets);
  *trace = {};  // Its memory serves again.
  return TakeOutStamps(std::move(dump), offsets);
}

absl::StatusOr<v1::PushResponse> ToResult(v1::PushStreamResponse answer) {
  if (answer.code() == 0) return std::move(*answer.mutable_stored());
  absl::Status status(static_cast<absl::StatusCode>(answer.code()),
                      answer.error());
  if (answer.retry_delay_ms() == 0) return status;
  return WithRetryDelay(status, absl::Milliseconds(answer.retry_delay_ms()));
}

}  // namespace

RunStream::RunStream(std::unique_ptr<RpcStream> stream, bool may_ask)
    : stream_(std::move(stream)),
      may_ask_(may_ask),
      reader_([this] { ReadAnswers(); }) {}

RunStream::~RunStream() {
  if (!reader_.joinable()) return;
  stream_->Cancel();
  reader_.join();
}

void RunStream::ReadAnswers() {
  try {
    for (v1::PushStreamResponse answer; stream_->Read(&answer);) {
      const absl::MutexLock lock(&mutex_);
      answers_.push_back(ToResult(std::exchange(answer, {})));
    }
  } catch (const std::bad_alloc&) {
    stream_->Cancel();  // The runs with no answer are sent again.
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

absl::StatusOr<bool> RunStream::TryWrite(const OutgoingRun& run) {
  const Content& payload = run.payload;
  v1::PushStreamRequest piece;
  *piece.mutable_run() = run.request;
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
  uint64_t at = 0;
  RETURN_IF_ERROR(
      payload.ReadPiece(&at, piece.mutable_run()->mutable_payload()));
  while (true) {
    piece.set_continues(at < payload.size);
    if (!stream_->Write(piece)) return false;
    if (at == payload.size) return true;
    piece.clear_run();
    RETURN_IF_ERROR(payload.ReadPiece(&at, piece.mutable_more_payload()));
  }
}

bool RunStream::Write(const OutgoingRun& run) {
  const absl::StatusOr<bool> written = TryWrite(run);
  unreadable_ = written.status();
  ++runs_;
  return written.value_or(false);
}

Pushed RunStream::Finish() {
  unreadable_.ok() ? stream_->WritesDone() : stream_->Cancel();
  reader_.join();
  absl::Status ended = unreadable_;
  ended.Update(stream_->Finish());
  const absl::MutexLock lock(&mutex_);
  return {std::move(answers_), std::move(ended)};
}

}  // namespace fleetprof
