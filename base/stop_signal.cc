#include "base/stop_signal.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "absl/time/clock.h"

namespace fleetprof {
namespace {

std::atomic<bool> stop_requested = false;
std::atomic<bool> scoped_stop = false;
// Readable for as long as a stop is requested, so that it wakes every waiter.
std::atomic<int> stop_event = -1;

void OnStopSignal(int signal) {
  // A terminal that closes may send its signal twice.
  if (stop_requested.exchange(true) && signal != SIGHUP) _exit(128 + signal);
  eventfd_write(stop_event, 1);
}

}  // namespace

void CatchStopSignals() {
  if (stop_event < 0) stop_event = eventfd(0, EFD_CLOEXEC);
  struct sigaction action = {};
  action.sa_handler = OnStopSignal;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup it is ignored, and stays so.
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

bool StopRequested() { return stop_requested || scoped_stop; }

ScopedStop::ScopedStop() {
  scoped_stop = true;
  eventfd_write(stop_event, 1);
}

ScopedStop::~ScopedStop() {
  eventfd_t count = 0;
  eventfd_read(stop_event, &count);
  scoped_stop = false;
  if (stop_requested) eventfd_write(stop_event, 1);
}

bool WaitForStop(absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  for (absl::Duration left = timeout;
       !StopRequested() && left > absl::ZeroDuration();
       left = std::min(left, deadline - absl::Now())) {
    pollfd event = {.fd = stop_event, .events = POLLIN};
    const timespec wait = absl::ToTimespec(std::min(left, absl::Hours(1)));
    ppoll(&event, 1, &wait, nullptr);
  }
  return StopRequested();
}

}  // namespace fleetprof
