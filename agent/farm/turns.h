#ifndef FLEETPROF_AGENT_FARM_TURNS_H_
#define FLEETPROF_AGENT_FARM_TURNS_H_

#include <array>
#include <cstdint>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/farm/execution.h"

// Two commands that stay alive and compute by turns.
// docs/reference/experiments.md has the protocol.
namespace fleetprof {

struct TurnOptions {
  // How long a command may take to load, over a turn, or to exit.
  absl::Duration patience = absl::Minutes(1);
  uint32_t length = 0;  // Inferences in a turn. 0 fits it to the commands.
};

// A command that runs on a thread of its own. Destruction ends it.
class TurnTaker {
 public:
  // `name` is for messages. `target` and `lease` must outlive it.
  TurnTaker(std::string name, const Target& target, Lease& lease,
            Execution execution, absl::Duration patience);
  ~TurnTaker();

  // Each of these waits until it asks for a turn or has ended. An error means
  // that it does not follow the protocol.
  absl::Status Start();
  absl::Status Take(uint32_t inferences);

  bool ended() const;

  // Tells it to write its results, and waits for that. Errors are also those of
  // Execute.
  absl::StatusOr<ExecutionResult> Finish();

 private:
  absl::Status Await(const char* what);

  const std::string name_;
  const Target& target_;
  Lease& lease_;
  Execution execution_;
  const absl::Duration patience_;
  Pipe input_;
  std::thread thread_;

  mutable absl::Mutex mutex_;
  bool asking_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  absl::StatusOr<ExecutionResult> result_ ABSL_GUARDED_BY(mutex_);
};

// The last turns that each of two commands took.
struct TurnsTaken {
  uint32_t count = 0;  // 0 if one of them ended early.
  uint32_t length = 0;
};

// Both have been started.
absl::StatusOr<TurnsTaken> Alternate(const std::array<TurnTaker*, 2>& takers,
                                     const TurnOptions& options);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_TURNS_H_
