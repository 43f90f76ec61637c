#ifndef FLEETPROF_SCHEMA_NPU_OPERATORS_H_
#define FLEETPROF_SCHEMA_NPU_OPERATORS_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "schema/npu/jobs.h"
#include "schema/trace_builder.h"
#include "schema/vela/attribution.h"
#include "schema/vela/database.h"

namespace fleetprof::npu {

// Splits sampled jobs among a model's operators. Without a database it does
// nothing.
class JobOperators {
 public:
  // `builder` must outlive this.
  JobOperators(std::optional<VelaDatabase> database, TraceBuilder* builder)
      : database_(std::move(database)), builder_(builder) {}

  // Adds the operators of a job that finished to the open block, whose first
  // span is the job's own and begins at `start`.
  JobResult Add(const Job& job, uint64_t start);

  // Adds warnings to the trace. Fails if the database is another model's.
  absl::Status Finish();

 private:
  std::optional<VelaDatabase> database_;
  TraceBuilder* builder_;
  // Made at the first job that shows how far apart samples are.
  std::optional<OperatorAttribution> attribution_;
  uint64_t sparse_jobs_ = 0;
};

}  // namespace fleetprof::npu

#endif  // FLEETPROF_SCHEMA_NPU_OPERATORS_H_
