#include "bench/support/result.h"

#include <cstdio>

#include "absl/strings/str_format.h"

namespace fleetprof::bench {

void Report(const Result& result) {
  absl::PrintF(
      R"({"name": "%s", "ours": %g, "unit": "%s", "baseline_name": "%s", )"
      R"("baseline": %g, "goal": "%s", "target": %s})"
      "\n",
      result.name, result.ours, result.unit, result.baseline_name,
      result.baseline, result.goal == Goal::kAtLeast ? "at least" : "at most",
      result.target ? absl::StrFormat("%g", *result.target) : "null");
  std::fflush(stdout);
}

}  // namespace fleetprof::bench
