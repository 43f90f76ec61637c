#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/retry.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/run_table.h"
#include "cli/runs/commands.h"
#include "cli/runs/progress.h"
#include "fleetprof/v1/runs.pb.h"
#include "proto/rpc/ingest_client.h"
#include "proto/rpc/proxy.h"
#include "schema/source/label_flags.h"
#include "schema/source/submission.h"

namespace fleetprof {
namespace {

// Runs sent ahead of their answers, so that the server commits them together.
constexpr size_t kWindow = 32;
// No stream stays open while more is uploaded: the server ends one that idles.
constexpr size_t kQuickUploadBytes = kMiB;
// Rounds in a row in which an overloaded server may take nothing.
constexpr int kMaxIdleRounds = 8;

// Pushes files. A bad file is reported, and the rest go on.
class Pusher {
 public:
  Pusher(std::vector<std::string> paths, RunDescription flags, Channel& channel)
      : paths_(std::move(paths)),
        reader_(std::move(flags)),
        channel_(channel),
        progress_(paths_.size()) {}

  // Fails if the server cannot be used. What it acknowledged stays in runs().
  absl::Status Run() {
    std::vector<size_t> files(paths_.size());
    for (size_t i = 0; i < files.size(); ++i) files[i] = i;
    absl::Status status;
    for (int idle = 0; status.ok() && !files.empty();) {
      status = SendRound(files);
      idle = deferred_.size() < files.size() ? 0 : idle + 1;
      files = std::exchange(deferred_, {});
      if (idle == kMaxIdleRounds) status = overload_;
      if (status.ok() && !files.empty()) absl::SleepFor(*RetryDelay(overload_));
    }
    progress_.Clear();
    return status;
  }

  v1::ListRunsResponse runs() const {
    v1::ListRunsResponse list;
    for (const auto& [file, run] : stored_) *list.add_runs() = run;
    return list;
  }

  bool all_stored() const { return stored_.size() == paths_.size(); }

  std::string Summary() const {
    std::string text =
        absl::StrCat("Stored ", Counted(stored_.size() - duplicates_, "run"));
    if (duplicates_ > 0) {
      absl::StrAppend(&text, "; the server already had ", duplicates_);
    }
    if (!all_stored()) {
      absl::StrAppend(&text, "; ",
                      Counted(paths_.size() - stored_.size(), "file"),
                      " not stored");
    }
    return text + ".";
  }

 private:
  absl::Status SendRound(const std::vector<size_t>& files) {
    for (const size_t file : files) {
      RETURN_IF_ERROR(Send(file));
      if (!cut_off_.empty()) RETURN_IF_ERROR(Conclude());
    }
    return Conclude();
  }

  absl::Status Send(size_t file) {
    const absl::StatusOr<Submission> submission = reader_.Read(paths_[file]);
    if (!submission.ok()) {
      Refuse(submission.status());
      return absl::OkStatus();
    }
    if (BytesToUpload(*submission) > kQuickUploadBytes) {
      RETURN_IF_ERROR(EndStream());
    }
    if (const absl::Status uploaded = Upload(*submission); !uploaded.ok()) {
      return Settle(file, uploaded);
    }
    if (stream_ == nullptr) {
      stream_ = channel_.Open("Ingest/PushStream", absl::InfiniteDuration());
    }
    unanswered_.push_back(file);
    if (!WriteRun(*stream_, submission->run, submission->payload.view())) {
      return EndStream();
    }
    return unanswered_.size() >= kWindow ? ReadAnswer() : absl::OkStatus();
  }

  absl::Status EndStream() {
    if (stream_ == nullptr) return absl::OkStatus();
    stream_->WritesDone();
    while (!unanswered_.empty()) RETURN_IF_ERROR(ReadAnswer());
    stream_.reset();
    return absl::OkStatus();
  }

  // Ends the stream. Each file that a proxy cut off then gets one of its own.
  absl::Status Conclude() {
    RETURN_IF_ERROR(EndStream());
    for (const size_t file : std::exchange(cut_off_, {})) {
      RETURN_IF_ERROR(Send(file));
      RETURN_IF_ERROR(EndStream());
      if (!cut_off_.empty()) return cut_;
    }
    return absl::OkStatus();
  }

  size_t BytesToUpload(const Submission& submission) const {
    size_t bytes = 0;
    for (const Attachment& attachment : submission.attachments) {
      if (uploaded_.contains(attachment.artifact.sha256())) continue;
      bytes += attachment.content.size();
    }
    return bytes;
  }

  absl::Status Upload(const Submission& submission) {
    for (const Attachment& attachment : submission.attachments) {
      const std::string& hash = attachment.artifact.sha256();
      if (uploaded_.contains(hash)) continue;
      RETURN_IF_ERROR(EnsureArtifact(channel_, hash, attachment.content.view(),
                                     absl::InfiniteDuration()));
      uploaded_.insert(hash);
    }
    return absl::OkStatus();
  }

  absl::Status SettleUnanswered() {
    absl::Status ended = std::exchange(stream_, nullptr)->Finish();
    const std::deque<size_t> files = std::exchange(unanswered_, {});
    ended.Update(
        absl::UnavailableError("the server stopped before it answered"));
    if (!MayBeTooLargeForProxy(ended)) return ended;
    if (files.size() == 1 && IsTooLargeForProxy(ended)) {
      return Settle(files.front(), ended);
    }
    cut_off_.insert(cut_off_.end(), files.begin(), files.end());
    cut_ = ended;
    return absl::OkStatus();
  }

  absl::Status ReadAnswer() {
    v1::PushStreamResponse answer;
    if (!stream_->Read(&answer)) return SettleUnanswered();
    const size_t file = unanswered_.front();
    unanswered_.pop_front();
    return Settle(file, ToResult(std::move(answer)));
  }

  absl::Status Settle(size_t file, absl::StatusOr<v1::PushResponse> result) {
    if (result.ok()) {
      for (const std::string& warning : result->warnings()) {
        progress_.Clear();
        PrintWarning(absl::StrCat(paths_[file], ": ", warning));
      }
      duplicates_ += result->duplicate() ? 1 : 0;
      stored_[file] = std::move(*result->mutable_run());
      progress_.Advance();
    } else if (RetryDelay(result.status()).has_value()) {
      overload_ = result.status();
      deferred_.push_back(file);
    } else if (IsRefusal(result.status()) ||
               IsTooLargeForProxy(result.status())) {
      Refuse(About(paths_[file], result.status()));
    } else {
      return result.status();
    }
    return absl::OkStatus();
  }

  void Refuse(const absl::Status& why) {
    progress_.Clear();
    PrintError(why.message());
    progress_.Advance();
  }

  const std::vector<std::string> paths_;
  SubmissionReader reader_;
  Channel& channel_;
  std::unique_ptr<RpcStream> stream_;
  ProgressBar progress_;
  std::set<std::string> uploaded_;
  // Files go by their position in `paths_`.
  std::deque<size_t> unanswered_;
  std::vector<size_t> deferred_;
  std::vector<size_t> cut_off_;
  std::map<size_t, v1::Run> stored_;
  size_t duplicates_ = 0;
  absl::Status overload_;
  absl::Status cut_;  // How the latest stream that was cut off ended.
};

absl::StatusOr<Exit> Push(const std::vector<std::string>& targets,
                          const LabelFlags& labels, const ClientFlags& client) {
  ASSIGN_OR_RETURN(RunDescription flags, labels.Parse());
  std::vector<std::string> paths;
  bool all_found = true;
  for (const std::string& target : targets) {
    auto found = FindRuns(target);
    if (found.ok() && found->empty()) {
      found = Invalid(target, ": the folder holds no run");
    }
    if (found.ok()) {
      paths.insert(paths.end(), found->begin(), found->end());
    } else {
      PrintError(found.status().message());
      all_found = false;
    }
  }
  if (paths.empty()) return Exit::kError;

  const auto channel = client.Connect();
  Pusher pusher(std::move(paths), std::move(flags), *channel);
  const absl::Status status = pusher.Run();
  const v1::ListRunsResponse stored = pusher.runs();
  if (!stored.runs().empty() || (status.ok() && client.format != "table")) {
    RETURN_IF_ERROR(client.Print(stored, [&] {
      return RunTable(stored.runs(), client.format == "csv");
    }));
  }
  if (!stored.runs().empty()) PrintNote(pusher.Summary());
  RETURN_IF_ERROR(status);
  return all_found && pusher.all_stored() ? Exit::kSuccess : Exit::kError;
}

}  // namespace

void AddPushCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "push", "Send dumps, traces or logs to the server",
      "fleetprof push dumps/ --model mv2 --build 41 --device pixel8-03 "
      "--device-type pixel8");
  auto& targets = command.Own<std::vector<std::string>>();
  auto& labels = command.Own<LabelFlags>();
  command.Add("PATH", &targets, "Files or folders").Required();
  labels.AddTo(command);
  client.AddTo(command);
  command.OnRun([&] { return Push(targets, labels, client); });
}

}  // namespace fleetprof
