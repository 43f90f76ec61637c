#include "agent/farm/turns.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace fleetprof {
namespace {

// docs/reference/experiments.md has the measurements behind these.
constexpr uint32_t kShortestTurn = 4;
constexpr uint32_t kLongestTurn = 128;
constexpr absl::Duration kShortestTurnTime = absl::Milliseconds(2);
constexpr uint32_t kFewestTurns = 5;
constexpr uint32_t kMostTurns = 300;
constexpr absl::Duration kPairTime = absl::Seconds(5);

}  // namespace

TurnTaker::TurnTaker(std::string name, const Target& target, Lease& lease,
                     Execution execution, absl::Duration patience)
    : name_(std::move(name)),
      target_(target),
      lease_(lease),
      execution_(std::move(execution)),
      patience_(patience) {}

TurnTaker::~TurnTaker() {
  {
    const absl::MutexLock lock(&mutex_);
    cancelled_ = true;
  }
  if (thread_.joinable()) thread_.join();
}

absl::Status TurnTaker::Start() {
  ASSIGN_OR_RETURN(input_, MakePipe());
  execution_.input = input_.reading.get();
  execution_.variables["FLEETPROF_TURNS"] = "1";
  execution_.output.on_turn = [this] {
    const absl::MutexLock lock(&mutex_);
    asking_ = true;
  };
  execution_.cancelled = [this] {
    const absl::MutexLock lock(&mutex_);
    return cancelled_;
  };
  thread_ = std::thread([this] {
    absl::StatusOr<ExecutionResult> result =
        Execute(target_, lease_, execution_);
    const absl::MutexLock lock(&mutex_);
    result_ = std::move(result);
    ended_ = true;
  });
  return Await("after its start");
}

absl::Status TurnTaker::Take(uint32_t inferences) {
  RETURN_IF_ERROR(
      WriteAll(input_.writing.get(), absl::StrCat(inferences, "\n"), name_));
  return Await("after it was given a turn");
}

bool TurnTaker::ended() const {
  const absl::MutexLock lock(&mutex_);
  return ended_;
}

absl::Status TurnTaker::Await(const char* what) {
  const absl::MutexLock lock(&mutex_);
  const auto ready = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return asking_ || ended_;
  };
  if (!mutex_.AwaitWithTimeout(absl::Condition(&ready), patience_)) {
    return absl::DeadlineExceededError(absl::StrCat(
        name_, " printed no line FLEETPROF_TURN within ",
        absl::FormatDuration(patience_), " ", what,
        ". It must flush its output after that line; if it is only slow, "
        "raise --turn-timeout"));
  }
  asking_ = false;
  if (!ended_ || !result_.ok() || !result_->failure.empty()) {
    return absl::OkStatus();
  }
  return Invalid(name_,
                 " does not take turns: it exited where it was to print "
                 "FLEETPROF_TURN and read a number. Leave out --take-turns, or "
                 "see docs/reference/experiments.md");
}

absl::StatusOr<ExecutionResult> TurnTaker::Finish() {
  // Not every prefix passes the end of input on.
  RETURN_IF_ERROR(WriteAll(input_.writing.get(), "0\n", name_));
  const absl::MutexLock lock(&mutex_);
  if (!mutex_.AwaitWithTimeout(absl::Condition(&ended_), patience_)) {
    return absl::DeadlineExceededError(
        absl::StrCat(name_, " did not exit within ",
                     absl::FormatDuration(patience_), " of reading 0"));
  }
  return std::move(result_);
}

absl::StatusOr<TurnsTaken> Alternate(const std::array<TurnTaker*, 2>& takers,
                                     const TurnOptions& options) {
  const auto alive = [&] {
    return std::ranges::none_of(takers, &TurnTaker::ended);
  };
  const auto round = [&](uint32_t length) {
    const absl::Status first = takers[0]->Take(length);
    return first.ok() ? takers[1]->Take(length) : first;
  };
  // A turn of quick inferences would be all waking up. These rounds are part of
  // the warm-up.
  TurnsTaken taken = {.length = options.length};
  if (taken.length == 0) {
    for (taken.length = kShortestTurn; alive() && taken.length < kLongestTurn;
         taken.length *= 2) {
      const Stopwatch both;
      RETURN_IF_ERROR(round(taken.length));
      if (both.elapsed() >= 2 * kShortestTurnTime) break;
    }
  }
  const Stopwatch pair;
  while (alive() && taken.count < kMostTurns &&
         (taken.count < kFewestTurns || pair.elapsed() < kPairTime)) {
    RETURN_IF_ERROR(round(taken.length));
    ++taken.count;
  }
  return alive() ? taken : TurnsTaken();
}

}  // namespace fleetprof
