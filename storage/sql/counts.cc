#include "storage/sql/counts.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/status.h"
#include "proto/values.h"
#include "storage/sql/builds.h"
#include "storage/sql/summaries.h"

namespace fleetprof::sql {
namespace {

constexpr int64_t kRunsInAPage = 4096;

int64_t Failed(const v1::Run& run) { return run.failure_count() > 0 ? 1 : 0; }

// Shows every run, and calls `after_page` whenever no statement is running.
absl::Status ForEachRun(
    Connection& connection,
    const std::function<void(Sequence, const v1::Run&)>& visit,
    const std::function<absl::Status()>& after_page) {
  v1::Run run;
  for (Sequence after = 0, page_start = -1; after != page_start;) {
    page_start = after;
    {
      Rows rows = connection.Query(
          "SELECT sequence, summary FROM runs WHERE sequence > ?1 "
          "ORDER BY sequence LIMIT ?2",
          after, kRunsInAPage);
      while (rows.Next()) {
        after = rows.Integer(0);
        // One damaged run must not keep the store shut. A check reports it.
        if (ParseColumn(rows.Text(1), &run).ok()) visit(after, run);
      }
      RETURN_IF_ERROR(rows.status());
    }
    RETURN_IF_ERROR(after_page());
  }
  return absl::OkStatus();
}

}  // namespace

Counts::Change& Counts::Count(const v1::Run& run, int64_t runs,
                              int64_t failed) {
  const Labels& labels = run.labels();
  const Extent more = {.runs = runs, .failed = failed};
  devices_[{Label(labels, "device"), Label(labels, "device_type")}].Merge(more);
  Change& change = parts_[{CohortKey::Of(run), Label(labels, "backend")}];
  change.extent.Merge(more);
  return change;
}

void Counts::Add(Sequence sequence, const v1::Run& run) {
  const absl::Time received = FromTimestamp(run.receive_time());
  Count(run, 1, Failed(run))
      .extent.Merge({.first = sequence,
                     .last = sequence,
                     .earliest = received,
                     .latest = received});
  Touch(run);
}

void Counts::Touch(const v1::Run& run) {
  ++touches_[{Label(run.labels(), "branch"), Label(run.labels(), "build")}];
}

void Counts::Remove(const v1::Run& run) {
  Count(run, -1, -Failed(run)).edited = true;
}

void Counts::Edit(const v1::Run& run, bool had_failed) {
  Count(run, 0, Failed(run) - (had_failed ? 1 : 0)).edited = true;
  Touch(run);
}

absl::StatusOr<std::map<Counts::PartKey, Counts::Change>> Counts::WriteParts(
    Connection& connection, State& state) const {
  std::map<PartKey, Change> strands;
  const auto strand_of = [&strands](PartKey key) -> Change& {
    key.first.build.clear();
    return strands[std::move(key)];
  };
  Batch rows;
  for (const auto& [key, change] : parts_) {
    const auto& [cohort, backend] = key;
    const Extent& extent = change.extent;
    rows.Add(cohort.build, cohort.branch, cohort.model, cohort.device_type,
             backend, extent.runs, extent.failed, extent.first, extent.last,
             absl::ToUnixMicros(extent.earliest),
             absl::ToUnixMicros(extent.latest),
             change.edited ? state.edits : int64_t{0});
    Change& strand = strand_of(key);
    strand.extent.Merge(extent);
    strand.edited |= change.edited;
  }
  Batch emptied;
  std::set<CohortKey> bare;
  {
    Rows totals = connection.QueryAll(
        "INSERT INTO cohorts AS old VALUES "
        "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) "
        "ON CONFLICT (build, branch, model, device_type, backend) DO UPDATE SET "
        "runs = old.runs + excluded.runs, failed = old.failed + excluded.failed, "
        FLEETPROF_KEEP_IF(earliest_us, <) ", " FLEETPROF_KEEP_IF(latest_us, >) ", "
        FLEETPROF_KEEP_IF(last_run, >) ", " FLEETPROF_KEEP_IF(edit, >)
        " RETURNING " FLEETPROF_PART_COLUMNS,
        rows);
    while (totals.Next()) {
      const auto [cohort, backend, total] = PartIn(totals);
      const PartKey key = {cohort, backend};
      const bool is_new = total.runs == parts_.at(key).extent.runs;
      strand_of(key).new_parts += (is_new ? 1 : 0) - (total.runs <= 0 ? 1 : 0);
      if (total.runs > 0) continue;
      emptied.Add(cohort.build, cohort.branch, cohort.model, cohort.device_type,
                  backend);
      bare.insert(cohort);
    }
    RETURN_IF_ERROR(totals.status());
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "DELETE FROM cohorts WHERE (build, branch, model, device_type, backend) "
      "IN (VALUES (?1, ?2, ?3, ?4, ?5))",
      emptied));
  for (const auto kind : {SummaryKind::kLaunches, SummaryKind::kOperators}) {
    RETURN_IF_ERROR(
        DeleteSummaries(connection, state, kind, {bare.begin(), bare.end()}));
  }
  return strands;
}

absl::Status Counts::WriteStrands(Connection& connection, State& state,
                                  const std::map<PartKey, Change>& strands) {
  Batch rows;
  for (const auto& [key, change] : strands) {
    const Extent& extent = change.extent;
    rows.Add(key.first.branch, key.first.model, key.first.device_type,
             key.second, extent.runs, extent.failed, extent.last,
             absl::ToUnixMicros(extent.latest),
             change.edited ? state.edits : int64_t{0}, change.new_parts);
  }
  std::set<std::string> thinned;  // Branches that lose a strand.
  {
    Rows totals = connection.QueryAll(
        "INSERT INTO strands AS old VALUES "
        "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) "
        "ON CONFLICT (branch, model, device_type, backend) DO UPDATE SET "
        "runs = old.runs + excluded.runs, failed = old.failed + excluded.failed, "
        "parts = old.parts + excluded.parts, "
        FLEETPROF_KEEP_IF(latest_us, >) ", " FLEETPROF_KEEP_IF(last_run, >) ", "
        FLEETPROF_KEEP_IF(edit, >) " RETURNING branch, parts",
        rows);
    while (totals.Next()) {
      if (totals.Integer(1) <= 0) thinned.emplace(totals.Text(0));
    }
    RETURN_IF_ERROR(totals.status());
  }
  for (const std::string& branch : thinned) {
    RETURN_IF_ERROR(connection.Execute(
        "DELETE FROM strands WHERE branch = ?1 AND parts <= 0", branch));
    // Cases that were deleted whole are no reference for later ones.
    RETURN_IF_ERROR(DeleteCheckpoints(connection, state, branch));
  }
  return absl::OkStatus();
}

absl::Status Counts::WriteDevices(Connection& connection) const {
  Batch rows;
  Batch fewer;
  for (const auto& [key, change] : devices_) {
    rows.Add(key.first, key.second, change.runs, change.failed);
    if (change.runs <= 0) fewer.Add(key.first, key.second);
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "INSERT INTO device_runs AS old VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (device, device_type) DO UPDATE SET "
      "runs = old.runs + excluded.runs, failed = old.failed + excluded.failed",
      rows));
  return connection.ExecuteAll(
      "DELETE FROM device_runs WHERE (device, device_type) IN "
      "(VALUES (?1, ?2)) AND runs <= 0",
      fewer);
}

absl::Status Counts::Write(Connection& connection, State& state) {
  if (parts_.empty()) return absl::OkStatus();
  if (std::ranges::any_of(
          parts_, [](const auto& part) { return part.second.edited; })) {
    ++state.edits;
  }
  ASSIGN_OR_RETURN(const auto strands, WriteParts(connection, state));
  RETURN_IF_ERROR(WriteStrands(connection, state, strands));
  RETURN_IF_ERROR(WriteDevices(connection));
  for (const auto& [build, count] : touches_) {
    RETURN_IF_ERROR(
        connection.Execute("UPDATE builds SET touches = touches + ?3 WHERE "
                           "branch = ?1 AND name = ?2",
                           build.first, build.second, count));
  }
  *this = {};
  return absl::OkStatus();
}

absl::StatusOr<size_t> Counts::WrongRows(Connection& connection) && {
  std::map<PartKey, Change> strands;
  for (const auto& [key, change] : parts_) {
    PartKey whole = key;
    whole.first.build.clear();
    strands[whole].extent.Merge(change.extent);
    ++strands[whole].new_parts;
  }
  size_t wrong = 0;
  // Takes a row's key out of what is yet to be found.
  const auto check = [&wrong](auto& unseen, const auto& key, auto agrees) {
    const auto found = unseen.extract(key);
    if (found.empty() || !agrees(found.mapped())) ++wrong;
  };
  const auto holds = [](const Extent& row, const Extent& runs) {
    return row.runs == runs.runs && row.failed == runs.failed &&
           row.last >= runs.last;
  };
  RETURN_IF_ERROR(ListParts(connection, {}, [&](const CohortPart& part) {
    check(parts_, PartKey(part.key, part.backend), [&](const Change& runs) {
      return holds(part.extent, runs.extent) &&
             part.extent.first <= runs.extent.first;
    });
    return true;
  }));
  ASSIGN_OR_RETURN(const auto stored, ReadStrands(connection, {}, {}));
  for (const Strand& strand : stored) {
    check(strands, PartKey(strand.key, strand.backend),
          [&](const Change& runs) {
            return holds(strand.extent, runs.extent) &&
                   strand.part_count == runs.new_parts;
          });
  }
  ASSIGN_OR_RETURN(const auto devices, ReadDeviceRuns(connection));
  for (const DeviceRuns& row : devices) {
    check(devices_, std::pair(row.device, row.device_type),
          [&](const Extent& runs) {
            return holds({.runs = row.runs, .failed = row.failed}, runs);
          });
  }
  return wrong + parts_.size() + strands.size() + devices_.size();
}

absl::Status EditRunsOf(Connection& connection, const std::string& program,
                        Counts& counts) {
  Rows rows = connection.Query(
      "SELECT summary FROM runs WHERE program = ?1 AND program != ''", program);
  for (v1::Run run; rows.Next();) {
    if (ParseColumn(rows.Text(0), &run).ok()) counts.Edit(run, Failed(run) > 0);
  }
  return rows.status();
}

absl::StatusOr<int64_t> Recount(Connection& connection, State& state) {
  RETURN_IF_ERROR(DeleteAllSummaries(connection, state));
  RETURN_IF_ERROR(connection.Script(
      "DELETE FROM cohorts; DELETE FROM strands; DELETE FROM device_runs"));
  Counts counts;
  BuildRows builds;
  int64_t total = 0;
  RETURN_IF_ERROR(ForEachRun(
      connection,
      [&](Sequence sequence, const v1::Run& run) {
        counts.Add(sequence, run);
        // So that no server takes a summary that it holds for a good one.
        counts.Edit(run, Failed(run) > 0);
        builds.See(run);
        ++total;
      },
      [&] {
        RETURN_IF_ERROR(std::exchange(builds, {}).Write(connection));
        return counts.Write(connection, state);
      }));
  return total;
}

absl::StatusOr<size_t> WrongRunCounts(Connection& connection) {
  Counts counts;
  RETURN_IF_ERROR(ForEachRun(connection, std::bind_front(&Counts::Add, &counts),
                             absl::OkStatus));
  return std::move(counts).WrongRows(connection);
}

}  // namespace fleetprof::sql
