#ifndef FLEETPROF_ANALYSIS_NAMES_NAMER_H_
#define FLEETPROF_ANALYSIS_NAMES_NAMER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analysis/layout_index.h"
#include "analysis/names/files.h"
#include "analysis/names/fit.h"
#include "analysis/names/names.h"

namespace fleetprof {

// Works out the readings of one layout: from a program, then from an ETRecord.
// A file that does not fit gives INVALID_ARGUMENT and changes nothing.
class Namer {
 public:
  // `index` must outlive the namer.
  Namer(const LayoutIndex& index, const Losses& losses);

  absl::Status AddProgram(const NamingFile& file);
  absl::Status AddRecord(const EtRecord& record);

  // For each shape; empty if no file was added.
  std::vector<std::vector<Names::Reading>> TakeReadings() {
    return std::move(readings_);
  }

 private:
  // Bounds the time and memory that a small file can multiply itself into.
  absl::Status Spend(size_t bytes);

  absl::Status ReadFrom(const ProgramMethod& method, uint32_t shape,
                        Names::Reading* reading);
  absl::Status ReadFrom(const RecordedMethod& method, uint32_t shape,
                        std::vector<int32_t> swapped, Names::Reading* reading);
  absl::Status Describe(const DebugHandles& handles, const NodesByHandle& nodes,
                        EventNames* names);

  const LayoutIndex& index_;
  std::vector<ObservedExecution> executions_;  // For each shape.
  std::vector<std::vector<Names::Reading>> readings_;
  size_t spent_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_NAMES_NAMER_H_
