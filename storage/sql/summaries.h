#ifndef FLEETPROF_STORAGE_SQL_SUMMARIES_H_
#define FLEETPROF_STORAGE_SQL_SUMMARIES_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/sql/connection.h"
#include "storage/sql/values.h"
#include "storage/summary_store.h"

// The statements behind SummaryStore, which describes each. counts.h writes the
// tables that count runs.
namespace fleetprof::sql {

#define FLEETPROF_PART_COLUMNS                                            \
  "build, branch, model, device_type, backend, runs, failed, first_run, " \
  "last_run, earliest_us, latest_us, edit"

// In a row that starts with those columns.
CohortPart PartIn(const Rows& rows);

absl::StatusOr<std::vector<Strand>> ReadStrands(
    Connection& connection, const std::vector<std::string>& branches,
    const Selector& selector);
absl::StatusOr<std::vector<CohortPart>> ReadParts(
    Connection& connection, const std::vector<CohortKey>& cohorts);
absl::Status ListParts(Connection& connection, const RunFilter& filter,
                       const std::function<bool(const CohortPart&)>& visit);
absl::StatusOr<std::map<std::string, int64_t>> ReadBuildTouches(
    Connection& connection, const std::string& branch);
absl::StatusOr<std::vector<DeviceRuns>> ReadDeviceRuns(Connection& connection);

absl::StatusOr<std::vector<Summary>> ReadSummaries(
    Connection& connection, SummaryKind kind,
    const std::vector<CohortKey>& keys);
// It passes over those of cohorts that have no runs.
absl::Status WriteSummaries(Connection& connection, State& state,
                            SummaryKind kind,
                            const std::vector<Summary>& summaries);
absl::Status DeleteSummaries(Connection& connection, State& state,
                             SummaryKind kind,
                             const std::vector<CohortKey>& keys);
absl::Status DeleteCheckpoints(Connection& connection, State& state,
                               const std::string& branch);
absl::Status DeleteAllSummaries(Connection& connection, State& state);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_SUMMARIES_H_
