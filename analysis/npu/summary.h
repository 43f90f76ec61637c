#ifndef FLEETPROF_ANALYSIS_NPU_SUMMARY_H_
#define FLEETPROF_ANALYSIS_NPU_SUMMARY_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "fleetprof/v1/npu.pb.h"
#include "schema/trace.h"

namespace fleetprof {

// The figures that follow from a trace's Ethos-U counters, if it has any.
// `model` is the declared NPU, or empty.
std::optional<v1::NpuSummary> SummarizeNpu(const Trace& trace,
                                           absl::string_view model);

// Cycles in some state, and the cycles during which that state was counted.
struct CycleShare {
  double part = 0;
  double whole = 0;
};

// What `utilization` and `mac_activity` are the ratios of.
std::optional<CycleShare> ActiveCycles(const v1::NpuSummary& summary);
std::optional<CycleShare> MacActiveCycles(const v1::NpuSummary& summary);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_NPU_SUMMARY_H_
