#include "cli/runs/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace fleetprof {

ProgressBar::ProgressBar(size_t total)
    : total_(total), on_terminal_(total > 1 && isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Advance() {
  constexpr size_t kWidth = 30;
  ++done_;
  if (!on_terminal_ || absl::Now() - drawn_ < absl::Milliseconds(50)) return;
  drawn_ = absl::Now();
  const size_t filled = kWidth * done_ / total_;
  absl::FPrintF(stderr, "\r[%s%s] %d of %d", std::string(filled, '#'),
                std::string(kWidth - filled, '.'), done_, total_);
}

void ProgressBar::Clear() {
  if (drawn_ != absl::InfinitePast()) absl::FPrintF(stderr, "\r\033[K");
  drawn_ = absl::InfinitePast();
}

}  // namespace fleetprof
