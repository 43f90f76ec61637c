#include "base/faults.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdint>
#include <exception>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/file.h"

// Most of this runs in signal handlers or with no memory left, and so makes
// only system calls.
namespace fleetprof {
namespace {

using Line = std::array<char, PATH_MAX + 128>;

int exit_status = 0;
std::array<struct sigaction, NSIG> earlier_actions;
std::terminate_handler earlier_terminate = nullptr;

void Say(std::string_view text) {
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, text.data(), text.size());
}

// The file that is mapped at `address`, as a part of `line`, or nothing.
std::string_view FileMappedAt(uintptr_t address, Line& line) {
  const Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  size_t size = 0;
  for (char byte = 0; read(maps.get(), &byte, 1) == 1;) {
    if (byte != '\n') {
      if (size < line.size()) line[size++] = byte;
      continue;
    }
    // "7f00-7f80 r--p 00000000 fe:01 1234    /path"
    const std::string_view text(line.data(), std::exchange(size, 0));
    const char* const last = line.data() + text.size();
    uintptr_t begin = 0;
    uintptr_t end = 0;
    const char* dash = std::from_chars(line.data(), last, begin, 16).ptr;
    std::from_chars(dash + 1, last, end, 16);
    const size_t path = text.find('/');
    if (address >= begin && address < end && path != std::string_view::npos) {
      return text.substr(path);
    }
  }
  return {};
}

[[noreturn]] void ExitOutOfMemory() {
  PrintOutOfMemory();
  _exit(exit_status);
}

void OnFault(int signal, siginfo_t* info, void* /*context*/) {
  // C libraries answer a failed malloc with abort(), or do not check it.
  if (signal != SIGBUS && errno == ENOMEM) ExitOutOfMemory();
  if (signal == SIGBUS && info->si_code == BUS_ADRERR) {
    Line line;
    const std::string_view file =
        FileMappedAt(reinterpret_cast<uintptr_t>(info->si_addr), line);
    if (!file.empty()) {
      Say("error: ");
      Say(file);
      Say(": it was cut short, or its disk failed, while it was read\n");
      _exit(exit_status);
    }
  }
  // A bug. A faulting instruction is tried again, and a sent signal is not.
  sigaction(signal, &earlier_actions[signal], nullptr);
  if (info->si_code <= 0) (void)raise(signal);
}

void OnTerminate() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) {
      std::rethrow_exception(thrown);
    }
  } catch (const std::bad_alloc&) {
    ExitOutOfMemory();
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again) {
      Say("error: out of memory or of threads: a thread could not start\n");
      _exit(exit_status);
    }
  } catch (...) {
    earlier_terminate();
  }
  earlier_terminate();
}

}  // namespace

void SurviveFailedWrites() {
  // A handler ends at exec, whereas an ignored signal would stay ignored.
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) {};
  action.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
}

void ExitOnFaults(int status) {
  exit_status = status;
  if (earlier_terminate != nullptr) return;
  earlier_terminate = std::set_terminate(OnTerminate);
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGABRT, SIGBUS, SIGSEGV}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
}

bool ExitsOnFaults() { return earlier_terminate != nullptr; }

void PrintOutOfMemory() {
  Say("error: out of memory; allow the program more, or give it less input\n");
}

}  // namespace fleetprof
