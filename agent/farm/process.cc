#include "agent/farm/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <optional>

#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/stop_signal.h"

namespace fleetprof {
namespace {

std::vector<std::string> ChangedEnvironment(const Variables& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) {
      entries.push_back(text);
    }
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) entries.push_back(absl::StrCat(name, "=", value));
  }
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Starts it with its standard output and error going to `outputs`.
absl::StatusOr<pid_t> Spawn(const ProcessOptions& options,
                            std::array<Descriptor, 2>* outputs) {
  std::array<Descriptor, 2> inputs;
  for (size_t i = 0; i < 2; ++i) {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoStatus("pipe");
    (*outputs)[i] = Descriptor(ends[0]);
    inputs[i] = Descriptor(ends[1]);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, inputs[0].get(), 1);
  posix_spawn_file_actions_adddup2(&files, inputs[1].get(), 2);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> arguments = options.arguments;
  std::vector<std::string> environment = ChangedEnvironment(options.variables);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0].c_str(), &files, &attributes,
                   Pointers(arguments).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::ErrnoToStatus(error, arguments[0]);
  return pid;
}

// Waits for output and passes it on. False if there was none.
bool Relay(const ProcessOptions& options, std::array<Descriptor, 2>& outputs,
           int wait_ms) {
  std::array<pollfd, 2> events = {{{.fd = outputs[0].get(), .events = POLLIN},
                                   {.fd = outputs[1].get(), .events = POLLIN}}};
  if (poll(events.data(), events.size(), wait_ms) <= 0) return false;
  std::string piece(64 * kKiB, '\0');
  for (size_t i = 0; i < 2; ++i) {
    if (events[i].revents == 0) continue;
    const ssize_t size = read(events[i].fd, piece.data(), piece.size());
    if (size == 0) outputs[i] = Descriptor();
    if (size <= 0) continue;
    (i == 0 ? options.on_output : options.on_error_output)(
        {piece.data(), static_cast<size_t>(size)});
  }
  return true;
}

}  // namespace

absl::StatusOr<Ending> RunProcess(const ProcessOptions& options) {
  std::array<Descriptor, 2> outputs;
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(options, &outputs));
  const auto start = std::chrono::steady_clock::now();
  std::optional<Ending::How> killed;
  int status = 0;
  for (pid_t ended = 0; ended != pid; ended = waitpid(pid, &status, WNOHANG)) {
    if (ended < 0) return ErrnoStatus(options.arguments[0]);
    const bool silent = outputs[0].get() < 0 && outputs[1].get() < 0;
    Relay(options, outputs, silent || killed ? 2 : 100);
    if (options.interruptible && StopRequested()) {
      killed = Ending::How::kInterrupted;
    } else if (absl::FromChrono(std::chrono::steady_clock::now() - start) >=
               options.timeout) {
      killed = Ending::How::kTimedOut;
    }
    if (killed) kill(-pid, SIGKILL);
  }
  // A child that it left behind may keep the pipes open, and even keep writing.
  for (int left = 64; left > 0 && Relay(options, outputs, 0);) --left;

  if (!WIFSIGNALED(status)) {
    return Ending{Ending::How::kExited, WEXITSTATUS(status)};
  }
  return Ending{killed.value_or(Ending::How::kSignalled), WTERMSIG(status)};
}

std::string ShellQuoted(absl::string_view word) {
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

}  // namespace fleetprof
