#include "storage/sql/summaries.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "storage/sql/plan.h"

namespace fleetprof::sql {
namespace {

constexpr int64_t kFirstPageRows = 256;
constexpr int64_t kMaxPageRows = 4096;

int64_t NumberOf(SummaryKind kind) { return static_cast<int64_t>(kind); }

CohortKey KeyIn(const Rows& rows) {
  return {.model = std::string(rows.Text(2)),
          .branch = std::string(rows.Text(1)),
          .build = std::string(rows.Text(0)),
          .device_type = std::string(rows.Text(3))};
}

Batch BatchOf(SummaryKind kind, const std::vector<CohortKey>& keys) {
  Batch batch;
  for (const CohortKey& key : keys) {
    batch.Add(NumberOf(kind), key.branch, key.build, key.model,
              key.device_type);
  }
  return batch;
}

// `deleted` has the size of each summary that went.
absl::Status CountDeleted(Rows deleted, State& state) {
  while (deleted.Next()) state.row_bytes -= deleted.Integer(0);
  return deleted.status();
}

// A row that is made anew differs from its namesake in its first run, and one
// that is edited in the number of the edit. Their sum over a cohort's parts
// should change with any of them.
uint64_t GenerationOf(int64_t first_run, int64_t edit) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  const uint64_t mixed = (first_run * kOdd + edit) * kOdd;
  return mixed ^ (mixed >> 32);
}

}  // namespace

CohortPart PartIn(const Rows& rows) {
  return {.key = KeyIn(rows),
          .backend = std::string(rows.Text(4)),
          .extent = {
              .runs = rows.Integer(5),
              .failed = rows.Integer(6),
              .first = rows.Integer(7),
              .last = rows.Integer(8),
              .earliest = absl::FromUnixMicros(rows.Integer(9)),
              .latest = absl::FromUnixMicros(rows.Integer(10)),
              .generation = GenerationOf(rows.Integer(7), rows.Integer(11))}};
}

#define FLEETPROF_STRANDS                                             \
  "SELECT '', branch, model, device_type, backend, runs, failed, 0, " \
  "last_run, "                                                        \
  "0, latest_us, edit, parts FROM strands"

absl::StatusOr<std::vector<Strand>> ReadStrands(
    Connection& connection, const std::vector<std::string>& branches,
    const Selector& selector) {
  const Batch names = Batch::Of(branches);
  const std::string* const model = selector.Required("model");
  const std::string* const branch = selector.Required("branch");
  Rows rows = [&] {
    if (!branches.empty()) {
      return connection.QueryAll(FLEETPROF_STRANDS " WHERE branch IN (?1)",
                                 names);
    }
    if (branch != nullptr) {
      return connection.Query(FLEETPROF_STRANDS " WHERE branch = ?1", *branch);
    }
    return model == nullptr
               ? connection.Query(FLEETPROF_STRANDS)
               : connection.Query(FLEETPROF_STRANDS " WHERE model = ?1",
                                  *model);
  }();
  const Selector any_build = selector.Without("build");
  std::vector<Strand> strands;
  while (rows.Next()) {
    Strand strand = {PartIn(rows), rows.Integer(12)};
    if (strand.key.Passes(any_build)) strands.push_back(std::move(strand));
  }
  RETURN_IF_ERROR(rows.status());
  return strands;
}

absl::StatusOr<std::vector<CohortPart>> ReadParts(
    Connection& connection, const std::vector<CohortKey>& cohorts) {
  Batch keys;
  for (const CohortKey& key : cohorts) {
    keys.Add(key.build, key.branch, key.model, key.device_type);
  }
  Rows rows = connection.QueryAll(
      "SELECT " FLEETPROF_PART_COLUMNS
      " FROM cohorts WHERE "
      "(build, branch, model, device_type) IN (VALUES (?1, ?2, ?3, ?4))",
      keys);
  std::vector<CohortPart> parts;
  while (rows.Next()) parts.push_back(PartIn(rows));
  RETURN_IF_ERROR(rows.status());
  return parts;
}

absl::Status ListParts(Connection& connection, const RunFilter& filter,
                       const std::function<bool(const CohortPart&)>& visit) {
  ASSIGN_OR_RETURN(
      const Plan range,
      Plan::Make(connection, {.since = filter.since, .until = filter.until}));
  if (range.finds_nothing) return absl::OkStatus();
  const std::string* const build = filter.selector.Required("build");
  Sequence before = RunFilter().before;
  for (int64_t size = kFirstPageRows;;
       size = std::min(2 * size, kMaxPageRows)) {
    Rows rows =
        build == nullptr
            ? connection.Query("SELECT " FLEETPROF_PART_COLUMNS
                               " FROM cohorts "
                               "WHERE last_run > ?1 AND last_run < ?2 "
                               "ORDER BY last_run DESC LIMIT ?3",
                               range.after, before, size)
            : connection.Query("SELECT " FLEETPROF_PART_COLUMNS
                               " FROM cohorts "
                               "WHERE build = ?1 ORDER BY +last_run DESC",
                               *build);
    int64_t count = 0;
    for (; rows.Next(); ++count) {
      const CohortPart part = PartIn(rows);
      before = part.extent.last;
      if (part.extent.last > range.after && part.extent.first < range.before &&
          part.key.Passes(filter.selector) && !visit(part)) {
        return absl::OkStatus();
      }
    }
    if (count < size || build != nullptr) return rows.status();
  }
}

absl::StatusOr<std::map<std::string, int64_t>> ReadBuildTouches(
    Connection& connection, const std::string& branch) {
  Rows rows = connection.Query(
      "SELECT name, touches FROM builds WHERE branch = ?1 AND touches > 0",
      branch);
  std::map<std::string, int64_t> touches;
  while (rows.Next()) touches.emplace(rows.Text(0), rows.Integer(1));
  RETURN_IF_ERROR(rows.status());
  return touches;
}

absl::StatusOr<std::vector<DeviceRuns>> ReadDeviceRuns(Connection& connection) {
  Rows rows = connection.Query(
      "SELECT device, device_type, runs, failed FROM device_runs");
  std::vector<DeviceRuns> devices;
  while (rows.Next()) {
    devices.push_back({std::string(rows.Text(0)), std::string(rows.Text(1)),
                       rows.Integer(2), rows.Integer(3)});
  }
  RETURN_IF_ERROR(rows.status());
  return devices;
}

#define FLEETPROF_OF_KEYS                                               \
  " FROM summaries WHERE (kind, branch, build, model, device_type) IN " \
  "(VALUES (?1, ?2, ?3, ?4, ?5))"

absl::StatusOr<std::vector<Summary>> ReadSummaries(
    Connection& connection, SummaryKind kind,
    const std::vector<CohortKey>& keys) {
  const Batch batch = BatchOf(kind, keys);
  Rows rows = connection.QueryAll(
      "SELECT build, branch, model, device_type, data" FLEETPROF_OF_KEYS,
      batch);
  std::vector<Summary> summaries;
  while (rows.Next()) {
    summaries.push_back({KeyIn(rows), std::string(rows.Text(4))});
  }
  RETURN_IF_ERROR(rows.status());
  return summaries;
}

absl::Status WriteSummaries(Connection& connection, State& state,
                            SummaryKind kind,
                            const std::vector<Summary>& summaries) {
  std::vector<CohortKey> keys;
  keys.reserve(summaries.size());
  for (const Summary& summary : summaries) keys.push_back(summary.key);
  RETURN_IF_ERROR(DeleteSummaries(connection, state, kind, keys));
  std::set<CohortKey> alive;
  if (kind == SummaryKind::kCheckpoint) {
    alive.insert(keys.begin(), keys.end());
  } else {
    ASSIGN_OR_RETURN(const auto parts, ReadParts(connection, keys));
    for (const CohortPart& part : parts) alive.insert(part.key);
  }
  Batch rows;
  for (const auto& [key, data] : summaries) {
    if (data.empty() || alive.erase(key) == 0) continue;
    rows.Add(NumberOf(kind), key.branch, key.build, key.model, key.device_type,
             Blob{data});
    state.row_bytes += static_cast<int64_t>(data.size());
  }
  return connection.ExecuteAll(
      "INSERT INTO summaries VALUES (?1, ?2, ?3, ?4, ?5, ?6)", rows);
}

absl::Status DeleteSummaries(Connection& connection, State& state,
                             SummaryKind kind,
                             const std::vector<CohortKey>& keys) {
  const Batch batch = BatchOf(kind, keys);
  return CountDeleted(
      connection.QueryAll("DELETE" FLEETPROF_OF_KEYS " RETURNING length(data)",
                          batch),
      state);
}

absl::Status DeleteCheckpoints(Connection& connection, State& state,
                               const std::string& branch) {
  return CountDeleted(
      connection.Query("DELETE FROM summaries WHERE kind = ?1 AND branch = ?2 "
                       "RETURNING length(data)",
                       NumberOf(SummaryKind::kCheckpoint), branch),
      state);
}

absl::Status DeleteAllSummaries(Connection& connection, State& state) {
  return CountDeleted(
      connection.Query("DELETE FROM summaries RETURNING length(data)"), state);
}

}  // namespace fleetprof::sql
