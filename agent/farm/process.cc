#include "agent/farm/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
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

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoStatus("pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

constexpr int kNoStream = -1;

// Starts a program in a process group of its own, with `streams` as its
// standard input, output and error.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> arguments,
                            const Variables& variables,
                            const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int i = 0; i < 3; ++i) {
    if (streams[i] == kNoStream) {
      posix_spawn_file_actions_addopen(&files, i, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&files, streams[i], i);
    }
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> environment = ChangedEnvironment(variables);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0].c_str(), &files, &attributes,
                   Pointers(arguments).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::ErrnoToStatus(error, arguments[0]);
  return pid;
}

// Kills a process group if this program ends first, however that happens. It is
// a shell that sleeps on a pipe, whose other end closes when we are gone.
class Watchdog {
 public:
  Watchdog() = default;
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  absl::Status Start() {
    ASSIGN_OR_RETURN(pipe_, MakePipe());
    ASSIGN_OR_RETURN(
        pid_,
        Spawn({"sh", "-c", "read group || exit; read end; kill -9 -$group"}, {},
              {pipe_.reading.get(), kNoStream, kNoStream}));
    return absl::OkStatus();
  }

  void Guard(pid_t group) const {
    WriteAll(pipe_.writing.get(), absl::StrCat(group, "\n"), "").IgnoreError();
  }

 private:
  Pipe pipe_;
  pid_t pid_ = 0;
};

// Starts it with its standard output and error going to `outputs`.
absl::StatusOr<pid_t> SpawnPiped(const ProcessOptions& options,
                                 std::array<Descriptor, 2>* outputs) {
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  *outputs = {std::move(output.reading), std::move(errors.reading)};
  return Spawn(options.arguments, options.variables,
               {kNoStream, output.writing.get(), errors.writing.get()});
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
  Watchdog watchdog;
  if (options.interruptible) RETURN_IF_ERROR(watchdog.Start());
  std::array<Descriptor, 2> outputs;
  ASSIGN_OR_RETURN(const pid_t pid, SpawnPiped(options, &outputs));
  if (options.interruptible) watchdog.Guard(pid);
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
