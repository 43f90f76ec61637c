#include "storage/sql/builds.h"

#include <algorithm>

#include "base/status.h"
#include "proto/values.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {

void BuildRows::See(const Build& build) {
  Times& times = builds_[{build.branch, build.name}];
  if (build.recorded) times.commit = build.commit;
  if (build.build_time) {
    times.built_us =
        std::min(times.built_us, absl::ToUnixMicros(*build.build_time));
  }
  times.received_us =
      std::min(times.received_us, absl::ToUnixMicros(build.first_receipt));
}

void BuildRows::See(const v1::Run& run) {
  Build build = {.branch = Label(run.labels(), "branch"),
                 .name = Label(run.labels(), "build"),
                 .first_receipt = FromTimestamp(run.receive_time())};
  if (run.context().has_build_time()) {
    build.build_time = FromTimestamp(run.context().build_time());
  }
  if (!build.name.empty()) See(build);
}

absl::Status BuildRows::Write(Connection& connection) const {
  Batch rows;
  for (const auto& [key, times] : builds_) {
    rows.Add(key.first, key.second, times.built_us, times.received_us,
             times.commit);
  }
  // A build's later runs change nothing, and so write nothing.
  return connection.ExecuteAll(
      "INSERT INTO builds AS old VALUES (?1, ?2, ?3, ?4, ?5) "
      "ON CONFLICT (branch, name) DO UPDATE SET "
      "built_us = CASE WHEN excluded.built_us < old.built_us "
      "  THEN excluded.built_us ELSE old.built_us END, "
      "received_us = CASE WHEN excluded.received_us < old.received_us "
      "  THEN excluded.received_us ELSE old.received_us END, "
      "commit_hash = CASE length(excluded.commit_hash) WHEN 0 "
      "  THEN old.commit_hash ELSE excluded.commit_hash END "
      "WHERE length(excluded.commit_hash) > 0 "
      "  OR excluded.built_us < old.built_us "
      "  OR excluded.received_us < old.received_us",
      rows);
}

absl::StatusOr<std::vector<Build>> ReadBuilds(Connection& connection) {
  Rows rows = connection.Query(
      "SELECT branch, name, built_us, received_us, commit_hash FROM builds");
  std::vector<Build> builds;
  while (rows.Next()) {
    Build& build = builds.emplace_back();
    build.branch = std::string(rows.Text(0));
    build.name = std::string(rows.Text(1));
    if (rows.Integer(2) != std::numeric_limits<int64_t>::max()) {
      build.build_time = absl::FromUnixMicros(rows.Integer(2));
    }
    build.first_receipt = absl::FromUnixMicros(rows.Integer(3));
    build.commit = std::string(rows.Text(4));
    build.recorded = !build.commit.empty();
  }
  RETURN_IF_ERROR(rows.status());
  return builds;
}

absl::StatusOr<int64_t> ReadBuildsRevision(Connection& connection) {
  return connection.Integer("SELECT builds FROM revisions WHERE id = 1");
}

absl::Status RaiseBuildsRevision(Connection& connection) {
  return connection.Execute(
      "UPDATE revisions SET builds = builds + 1 WHERE id = 1");
}

absl::Status FillBuilds(Connection& connection) {
  BuildRows builds;
  v1::Run run;
  for (int64_t after = 0, page_start = -1; after != page_start;) {
    page_start = after;
    Rows rows = connection.Query(
        "SELECT sequence, summary FROM runs WHERE sequence > ?1 "
        "ORDER BY sequence LIMIT 256",
        after);
    while (rows.Next()) {
      after = rows.Integer(0);
      // One damaged run must not keep the store shut. A check reports it.
      if (ParseColumn(rows.Text(1), &run).ok()) builds.See(run);
    }
    RETURN_IF_ERROR(rows.status());
  }
  return builds.Write(connection);
}

}  // namespace fleetprof::sql
