#ifndef FLEETPROF_ANALYSIS_BLOCK_GROUPS_H_
#define FLEETPROF_ANALYSIS_BLOCK_GROUPS_H_

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "analysis/run_view.h"
#include "schema/clock.h"

// The one loop that decides which blocks of a run count, and which may be
// pooled. Samples, operators, a run's medians and Prometheus all start here.
namespace fleetprof {

// The usable blocks of a run that share a launch, a method, a program, a phase
// and a unit. The views refer to the arguments of GroupBlocks.
struct BlockGroup {
  uint32_t launch = 0;  // As Block::launch, and likewise the next.
  bool mean = false;
  absl::string_view method;     // Empty if unknown.
  uint64_t trunk = 0;           // As BlockFacts::trunk.
  absl::string_view signature;  // That of its first block.
  v1::Phase phase = v1::PHASE_UNSPECIFIED;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  double tick = 1;  // The step of its clock, in `unit`.
  // Whether it takes the signature to tell it from the run's other groups.
  bool ambiguous = false;
  std::vector<uint32_t> blocks;  // In Layout::blocks.
  std::vector<double> times;     // One for each, in `unit`.
};

struct GroupedBlocks {
  // Sorted by method, signature and phase.
  std::vector<BlockGroup> groups;
  // The launches and methods of what failed; an unknown method is empty.
  std::set<std::pair<uint32_t, absl::string_view>> failed;
  uint32_t inferences = 0;          // Failed ones too.
  uint32_t failures = 0;            // 1 for a run that is only a failure.
  uint32_t with_intermediates = 0;  // Left out, since their times are inflated.
};

// `derived_methods` is as for DescribeBlocks.
GroupedBlocks GroupBlocks(const RunView& view,
                          absl::Span<const std::string> derived_methods = {});

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_BLOCK_GROUPS_H_
