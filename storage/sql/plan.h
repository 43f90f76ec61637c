#ifndef FLEETPROF_STORAGE_SQL_PLAN_H_
#define FLEETPROF_STORAGE_SQL_PLAN_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "storage/run_store.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// How to find the runs of a filter.
struct Plan {
  // A matcher as ids of label values: a run has one of them, or has none.
  struct LabelTest {
    absl::flat_hash_set<uint32_t> ids;
    bool wanted = true;
    int64_t runs = 0;  // That have one of `ids`.
  };

  static absl::StatusOr<Plan> Make(Connection& connection,
                                   const RunFilter& filter);

  bool Passes(const std::vector<uint32_t>& labels) const;

  std::vector<LabelTest> tests;
  bool needs_methods = false;  // The tests let too much through.
  bool finds_nothing = false;
  int64_t rarest_label = 0;       // That every match has, or 0.
  int64_t most_runs = INT64_MAX;  // That have it.
  Sequence after = 0;
  Sequence before = 0;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_PLAN_H_
