#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "agent/push/client.h"
#include "base/log.h"
#include "base/retry.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/run_table.h"
#include "cli/runs/commands.h"
#include "cli/runs/progress.h"
#include "fleetprof/v1/runs.pb.h"
#include "proto/rpc/proxy.h"
#include "schema/source/label_flags.h"
#include "schema/source/submission.h"

namespace fleetprof {
namespace {

// Rounds in a row in which an overloaded server may take nothing.
constexpr int kMaxIdleRounds = 8;

// Pushes files. A bad file is reported, and the rest go on.
class Pusher {
 public:
  Pusher(std::vector<std::string> paths, RunDescription flags, Channel& channel)
      : paths_(std::move(paths)),
        reader_(std::move(flags)),
        client_(channel),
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
      const absl::Status added = Add(file);
      if (!added.ok() || batch_.size() == kBatchRuns ||
          batch_bytes_ >= kBatchBytes) {
        RETURN_IF_ERROR(SendBatch());
      }
      RETURN_IF_ERROR(added);
    }
    return SendBatch();
  }

  absl::Status Add(size_t file) {
    absl::StatusOr<Submission> submission = reader_.Read(paths_[file]);
    if (!submission.ok()) {
      Refuse(submission.status());
      return absl::OkStatus();
    }
    if (const absl::Status provided = client_.Provide(submission->attachments);
        !provided.ok()) {
      return Settle(file, provided);
    }
    batch_bytes_ += submission->payload.size();
    batch_.push_back(
        {std::move(submission->run), Content::Of(submission->payload)});
    batched_.push_back(file);
    return absl::OkStatus();
  }

  absl::Status SendBatch() {
    auto [answers, ended] = client_.Push(std::exchange(batch_, {}));
    const std::vector<size_t> files = std::exchange(batched_, {});
    batch_bytes_ = 0;
    absl::Status status;
    for (size_t i = 0; i < answers.size(); ++i) {
      status.Update(Settle(files[i], std::move(answers[i])));
    }
    status.Update(ended);
    return status;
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
  PushClient client_;
  ProgressBar progress_;
  std::vector<OutgoingRun> batch_;
  uint64_t batch_bytes_ = 0;
  // Files go by their position in `paths_`.
  std::vector<size_t> batched_;
  std::vector<size_t> deferred_;
  std::map<size_t, v1::Run> stored_;
  size_t duplicates_ = 0;
  absl::Status overload_;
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
