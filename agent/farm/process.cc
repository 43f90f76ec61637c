#include "agent/farm/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"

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

constexpr int kNoStream = -1;

// Starts a program in a process group of its own, with `streams` as its
// standard input, output and error, and any descriptors after those.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> arguments,
                            const Variables& variables,
                            const std::vector<int>& streams,
                            bool new_session = false) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int i = 0; i < std::ssize(streams); ++i) {
    if (streams[i] == kNoStream) {
      posix_spawn_file_actions_addopen(&files, i, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&files, streams[i], i);
    }
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(
      &attributes, new_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP);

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

void KillAndReap(pid_t pid) {
  kill(pid, SIGKILL);
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

struct Child {
  pid_t pid = 0;
  pid_t group = 0;  // It may leave this for one that has its own id.
};

// Kills a child's process groups if this program ends first, however that
// happens. It is a shell that sleeps on a pipe, whose other end closes when we
// are gone.
class Watchdog {
 public:
  Watchdog() = default;
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    if (pid_ != 0) KillAndReap(pid_);
  }

  absl::Status Start() {
    ASSIGN_OR_RETURN(pipe_, MakePipe());
    ASSIGN_OR_RETURN(
        pid_,
        Spawn({"sh", "-c", "read groups || exit; read end; kill -9 $groups"},
              {}, {pipe_.reading.get(), kNoStream, kNoStream}));
    return absl::OkStatus();
  }

  void Guard(const Child& child) const {
    if (pid_ == 0) return;
    WriteAll(pipe_.writing.get(),
             absl::StrCat(-child.group, " ", -child.pid, "\n"), "")
        .IgnoreError();
  }

 private:
  Pipe pipe_;
  pid_t pid_ = 0;
};

// The kernel starts a program's peak memory from that of the process that it
// replaced, which would be a copy of ours. So a small shell forks it and is
// killed, which leaves it to us. It waits at a socket until that is done.
absl::StatusOr<Child> SpawnFromShell(const ProcessOptions& options,
                                     std::vector<int> streams,
                                     const Watchdog& watchdog) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoStatus("socketpair");
  }
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  streams.push_back(theirs.get());
  std::vector<std::string> arguments = {
      "sh", "-c", R"(sh -c "$0" sh "$@"; exit)",
      R"(echo $$ >&3; read fleetprof_go <&3 && exec "$@" 3>&-)"};
  arguments.insert(arguments.end(), options.arguments.begin(),
                   options.arguments.end());
  Child child;
  ASSIGN_OR_RETURN(child.group, Spawn(arguments, options.variables, streams));
  theirs = Descriptor();
  std::array<char, 32> line = {};
  while (read(ours.get(), line.data(), line.size() - 1) < 0 && errno == EINTR) {
  }
  {
    // Only for this moment, or every orphan would be ours to wait for.
    ABSL_CONST_INIT static absl::Mutex adopting(absl::kConstInit);
    const absl::MutexLock lock(&adopting);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    KillAndReap(child.group);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
  }
  if (!absl::SimpleAtoi(line.data(), &child.pid) || child.pid <= 1) {
    return absl::InternalError("sh could not start " + options.arguments[0]);
  }
  watchdog.Guard(child);
  send(ours.get(), "\n", 1, MSG_NOSIGNAL);
  return child;
}

// Starts it with its standard output and error going to `outputs`.
absl::StatusOr<Child> SpawnPiped(const ProcessOptions& options,
                                 const Watchdog& watchdog,
                                 std::array<Descriptor, 2>* outputs) {
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  *outputs = {std::move(output.reading), std::move(errors.reading)};
  const std::vector streams = {options.input, output.writing.get(),
                               errors.writing.get()};
  if (options.measure_memory) return SpawnFromShell(options, streams, watchdog);
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(options.arguments, options.variables,
                                          streams, options.without_terminal));
  watchdog.Guard({pid, pid});
  return Child{pid, pid};
}

std::optional<Ending::How> ReasonToKill(const ProcessOptions& options,
                                        absl::Duration elapsed) {
  if ((options.interruptible && StopRequested()) ||
      (options.cancelled && options.cancelled())) {
    return Ending::How::kInterrupted;
  }
  if (elapsed >= options.timeout) return Ending::How::kTimedOut;
  if (options.on_tick && !options.on_tick()) return Ending::How::kAbandoned;
  return std::nullopt;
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

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoStatus("pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::StatusOr<Ending> RunProcess(const ProcessOptions& options) {
  Watchdog watchdog;
  if (options.interruptible) RETURN_IF_ERROR(watchdog.Start());
  std::array<Descriptor, 2> outputs;
  ASSIGN_OR_RETURN(const Child child, SpawnPiped(options, watchdog, &outputs));
  const Stopwatch running;
  std::optional<Ending::How> killed;
  int status = 0;
  rusage usage = {};
  while (true) {
    const bool silent = outputs[0].get() < 0 && outputs[1].get() < 0;
    Relay(options, outputs, silent || killed ? 2 : 100);
    const pid_t ended = wait4(child.pid, &status, WNOHANG, &usage);
    if (ended < 0) return ErrnoStatus(options.arguments[0]);
    if (ended == child.pid) break;
    if (!killed) killed = ReasonToKill(options, running.elapsed());
    if (!killed) continue;
    kill(-child.group, SIGKILL);
    kill(-child.pid, SIGKILL);
  }
  // A child that it left behind may keep the pipes open, and even keep writing.
  for (int left = 64; left > 0 && Relay(options, outputs, 0);) --left;

  if (!WIFSIGNALED(status)) {
    return Ending{Ending::How::kExited, WEXITSTATUS(status),
                  static_cast<double>(usage.ru_maxrss) * kKiB};
  }
  return Ending{killed.value_or(Ending::How::kSignalled), WTERMSIG(status)};
}

void LastWords::Add(absl::string_view more) {
  constexpr size_t kBytes = 400;
  absl::StrAppend(&tail_, more);
  if (tail_.size() > kBytes) tail_.erase(0, tail_.size() - kBytes);
}

std::string LastWords::AfterColon() const {
  const absl::string_view words = absl::StripAsciiWhitespace(tail_);
  return words.empty()
             ? ""
             : ": " + ToValidUtf8(absl::StrReplaceAll(words, {{"\r\n", "\n"}}));
}

}  // namespace fleetprof
