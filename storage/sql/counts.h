#ifndef FLEETPROF_STORAGE_SQL_COUNTS_H_
#define FLEETPROF_STORAGE_SQL_COUNTS_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/sql/connection.h"
#include "storage/sql/values.h"
#include "storage/summary_store.h"

namespace fleetprof::sql {

// Changes on their way into the tables that count runs: cohorts, strands,
// device_runs, and a column of builds.
class Counts {
 public:
  void Add(Sequence sequence, const v1::Run& run);
  void Remove(const v1::Run& run);
  // For a run that may now give other figures. `had_failed` is what was
  // counted.
  void Edit(const v1::Run& run, bool had_failed);

  absl::Status Write(Connection& connection, State& state);

  // How many rows of the tables differ from these changes, taken as totals.
  absl::StatusOr<size_t> WrongRows(Connection& connection) &&;

 private:
  using PartKey = std::pair<CohortKey, std::string>;

  struct Change {
    Extent extent;  // Its counts may be negative.
    bool edited = false;
    int64_t new_parts = 0;  // Of a strand.
  };

  Change& Count(const v1::Run& run, int64_t runs, int64_t failed);
  void Touch(const v1::Run& run);
  // Gives what follows for the strands.
  absl::StatusOr<std::map<PartKey, Change>> WriteParts(Connection& connection,
                                                       State& state) const;
  static absl::Status WriteStrands(Connection& connection, State& state,
                                   const std::map<PartKey, Change>& strands);
  absl::Status WriteDevices(Connection& connection) const;

  std::map<PartKey, Change> parts_;
  std::map<std::pair<std::string, std::string>, Extent> devices_;
  std::map<std::pair<std::string, std::string>, int64_t> touches_;
};

// Notes that the runs of a program may now give other figures.
absl::Status EditRunsOf(Connection& connection, const std::string& program,
                        Counts& counts);

// As SummaryStore::Recount. It also adds the builds that are missing.
absl::StatusOr<int64_t> Recount(Connection& connection, State& state);

// How many rows do not agree with the stored runs.
absl::StatusOr<size_t> WrongRunCounts(Connection& connection);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_COUNTS_H_
