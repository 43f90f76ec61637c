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
  ASSIGN_OR_RETURN(
      const Names changed,
      Collect(connection.QueryAll(
          "INSERT INTO builds AS old (branch, name, built_us, received_us, "
          "commit_hash) "
          "VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (branch, name) DO UPDATE "
          "SET " FLEETPROF_KEEP_IF(built_us, <) ", " FLEETPROF_KEEP_IF(
              received_us,
              <) ", "
                 "commit_hash = CASE length(excluded.commit_hash) WHEN 0 "
                 "  THEN old.commit_hash ELSE excluded.commit_hash END "
                 "WHERE length(excluded.commit_hash) > 0 "
                 "  OR excluded.built_us < old.built_us "
                 "  OR excluded.received_us < old.received_us RETURNING name",
          rows)));
  return changed.empty() ? absl::OkStatus() : RaiseBuildsRevision(connection);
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

}  // namespace fleetprof::sql
