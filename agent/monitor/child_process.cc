#include "agent/monitor/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "absl/time/clock.h"

namespace fleetprof::monitor {
namespace {

constexpr size_t kKeptOutputBytes = 1024;
constexpr absl::Duration kTimeToEnd = absl::Seconds(2);

// Runs between fork and exec, so it may not allocate.
[[noreturn]] void Become(const std::vector<char*>& arguments, int output) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  constexpr absl::string_view kMessage = "it is not installed or cannot be run";
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(127);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::transform(command.begin(), command.end(), arguments.begin(),
                 [](std::string& argument) { return argument.data(); });
  // Neither end blocks: what the child prints into a full pipe is dropped.
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return ErrnoStatus(command[0]);
  }
  Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return ErrnoStatus(command[0]);
  if (pid == 0) Become(arguments, writing.get());
  return std::make_unique<ChildProcess>(pid, std::move(reading));
}

ChildProcess::~ChildProcess() {
  if (Ended()) return;
  kill(pid_, SIGTERM);
  for (const absl::Time deadline = absl::Now() + kTimeToEnd; !Ended();) {
    if (absl::Now() > deadline) {
      kill(pid_, SIGKILL);
      waitpid(pid_, nullptr, 0);
      return;
    }
    absl::SleepFor(absl::Milliseconds(5));
  }
}

bool ChildProcess::Ended() {
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
  return pid_ == 0;
}

std::string ChildProcess::LastOutput() {
  std::array<char, kKeptOutputBytes> piece;
  for (ssize_t size = 0;
       (size = read(output_.get(), piece.data(), piece.size())) > 0;) {
    last_output_.append(piece.data(), size);
    if (last_output_.size() > kKeptOutputBytes) {
      last_output_.erase(0, last_output_.size() - kKeptOutputBytes);
    }
  }
  return last_output_;
}

}  // namespace fleetprof::monitor
