#ifndef FLEETPROF_CLI_RUNS_PROGRESS_H_
#define FLEETPROF_CLI_RUNS_PROGRESS_H_

#include <cstddef>

#include "absl/time/time.h"

namespace fleetprof {

// A bar on standard error, drawn only if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(size_t total);
  ~ProgressBar() { Clear(); }

  void Advance();
  // Makes room for a message. The next step draws the bar again.
  void Clear();

 private:
  const size_t total_;
  const bool on_terminal_;
  size_t done_ = 0;
  absl::Time drawn_ = absl::InfinitePast();
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_RUNS_PROGRESS_H_
