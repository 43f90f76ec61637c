#ifndef FLEETPROF_ANALYSIS_NAMES_FIT_H_
#define FLEETPROF_ANALYSIS_NAMES_FIT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "analysis/layout_index.h"
#include "schema/etrecord/etrecord.h"
#include "schema/program/program.h"

// Nothing in a dump says which program ran. These are the checks that a program
// or an ETRecord at least could be the one.
namespace fleetprof {

// What one event shows of the instruction that it belongs to.
struct Step {
  int32_t chain = 0;
  int32_t instruction = 0;
  Instruction::Kind kind = Instruction::Kind::kUnknown;
  absl::string_view kernel;  // "add.out", if the event names it.
  bool kernel_is_cut = false;
};

// What a block shows of the method that ran. It refers to its source.
struct ObservedExecution {
  std::vector<Step> steps;
  // How many kernels and delegate calls ran, if none can be missing; else 0.
  size_t calls = 0;
  bool jumps = false;
};

// What a run may have lost of the events that its runtime traced.
struct Losses {
  bool events = false;
  bool ends_of_names = false;  // The raw profiler keeps 32 bytes.
};

ObservedExecution ExecutionOf(const LayoutIndex& index, uint32_t shape,
                              const Losses& losses);

// What running `method` would show.
ObservedExecution ExecutionOf(const ProgramMethod& method);

// INVALID_ARGUMENT, saying where they differ, unless `method` could have run.
// `whole` is ExecutionOf(method).
absl::Status FitMethod(const ObservedExecution& seen,
                       const ProgramMethod& method,
                       const ObservedExecution& whole);

// The same for an ETRecord. Its graph is from before the last compiler passes,
// which may swap a few operators: those instructions are put in `swapped`.
absl::Status FitMethod(const ObservedExecution& seen,
                       const RecordedMethod& method,
                       std::vector<int32_t>* swapped);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_NAMES_FIT_H_
