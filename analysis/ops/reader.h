#ifndef FLEETPROF_ANALYSIS_OPS_READER_H_
#define FLEETPROF_ANALYSIS_OPS_READER_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "analysis/measure/tally.h"
#include "analysis/ops/log_histogram.h"
#include "analysis/ops/outline.h"
#include "analysis/run_view.h"
#include "analysis/selector.h"

namespace fleetprof {

// What inferences have in common besides their runs' labels.
struct InferenceKind {
  auto operator<=>(const InferenceKind&) const = default;

  std::shared_ptr<const Outline> outline;
  std::string method;
  std::string program;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  v1::Phase phase = v1::PHASE_STEADY;
};

struct InferenceSum {
  void Add(const InferenceSum& other) {
    count += other.count;
    total += other.total;
  }

  uint32_t count = 0;
  double total = 0;
};

// What was seen on the way to the operators' times.
struct OperatorTally {
  void Add(const OperatorTally& other);

  LaunchTally launches;
  uint32_t warmups = 0;  // Inferences that were left out, as are the next.
  uint32_t without_operators = 0;
};

// Where the times of one kind of inference are added up.
struct OperatorTarget {
  InferenceSum* inferences = nullptr;
  std::vector<LogHistogram*> rows;  // One for each of the outline's.
};

// Takes the self time of every operator out of runs. Names are looked at once
// for each layout, never for an event. For one thread.
class OperatorReader {
 public:
  // The target must last until the next is asked for.
  using TargetFinder =
      absl::FunctionRef<const OperatorTarget&(const InferenceKind&)>;

  // Methods that `selector` does not match are passed over.
  OperatorReader(Selector selector, ArtifactReader artifacts);
  ~OperatorReader();

  // Gives the number of bytes by which histograms grew.
  absl::StatusOr<size_t> Read(const RunView& view, OperatorTally* tally,
                              TargetFinder find);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_READER_H_
