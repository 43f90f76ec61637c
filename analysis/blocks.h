#ifndef FLEETPROF_ANALYSIS_BLOCKS_H_
#define FLEETPROF_ANALYSIS_BLOCKS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "analysis/layout_index.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// What a block's events and its run's context say about it together. The views
// and the pointer refer to the arguments of DescribeBlocks.
struct BlockFacts {
  // Whether its times belong in fleet answers.
  bool usable() const { return timed && !failed && !logged_intermediates; }

  absl::string_view method;     // Empty if unknown.
  absl::string_view signature;  // Empty if `method` is known.
  // Stands for the program that an inference ran; 0 if that cannot be told.
  // Blocks are pooled only if they agree in this and the method.
  uint64_t trunk = 0;
  v1::Phase phase = v1::PHASE_UNSPECIFIED;
  int32_t test_case = -1;
  bool timed = false;  // It has a span for the whole load or inference.
  bool failed = false;
  bool logged_intermediates = false;
  const v1::Outcome* outcome = nullptr;  // As declared; never null.
};

// Of the inference that `index` others of its method preceded in the launch.
v1::Phase PhaseOfInference(uint64_t index, const v1::Context& context);

// One entry for each block. `derived_methods` may name the method of each of
// the layout's shapes; it serves blocks that declare none.
std::vector<BlockFacts> DescribeBlocks(
    const v1::Run& run, const LayoutIndex& index,
    absl::Span<const std::string> derived_methods = {});

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_BLOCKS_H_
