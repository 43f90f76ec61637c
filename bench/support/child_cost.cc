#include "bench/support/child_cost.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/time/time.h"
#include "bench/support/must.h"

namespace fleetprof::bench {

void ChildCost::Measure(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    std::_Exit(0);
  }
  int status = 0;
  rusage usage = {};
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    Abandon("a measurement failed");
  }
  const absl::Duration time = absl::DurationFromTimeval(usage.ru_utime) +
                              absl::DurationFromTimeval(usage.ru_stime);
  cpu_seconds = std::min(cpu_seconds, absl::ToDoubleSeconds(time));
  peak_bytes =
      std::max(peak_bytes, 1024 * static_cast<double>(usage.ru_maxrss));
}

}  // namespace fleetprof::bench
