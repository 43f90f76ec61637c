#include "storage/sql/artifacts.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status.h"

namespace fleetprof::sql {

absl::StatusOr<Names> StoredAmong(Connection& connection, const Names& hashes) {
  return Collect(connection.QueryAll(
      "SELECT sha256 FROM artifacts WHERE sha256 IN (?1)", Batch::Of(hashes)));
}

absl::Status Require(const Artifacts& artifacts, const Names& stored) {
  for (const v1::Artifact& artifact : artifacts) {
    if (stored.contains(artifact.sha256())) continue;
    return absl::FailedPreconditionError("the artifact " + artifact.sha256() +
                                         " was removed; upload it again");
  }
  return absl::OkStatus();
}

Artifacts MissingFrom(const v1::Run& run, const Artifacts& artifacts) {
  Artifacts missing;
  const Artifacts& own = run.artifacts();
  for (const v1::Artifact& artifact : artifacts) {
    if (std::none_of(own.begin(), own.end(), [&](const v1::Artifact& known) {
          return known.sha256() == artifact.sha256();
        })) {
      *missing.Add() = artifact;
    }
  }
  return missing;
}

void Links::Add(Sequence run, const v1::Artifact& artifact) {
  if (run != 0) runs_.emplace(run, artifact.sha256());
  // A debug buffer or a module belongs to its run alone.
  if (!artifact.program_sha256().empty() &&
      artifact.kind() != v1::ARTIFACT_KIND_DEBUG_BUFFER &&
      artifact.kind() != v1::ARTIFACT_KIND_MODULE) {
    programs_.try_emplace({artifact.program_sha256(), artifact.kind()},
                          artifact);
  }
}

absl::Status Links::Displace(Connection& connection) const {
  Batch places;
  for (const auto& [place, artifact] : programs_) {
    places.Add(place.first, place.second);
  }
  ASSIGN_OR_RETURN(const Names displaced,
                   Collect(connection.QueryAll(
                       "DELETE FROM program_artifacts WHERE (program, kind) IN "
                       "(VALUES (?1, ?2)) RETURNING sha256",
                       places)));
  return connection.ExecuteAll(
      "UPDATE artifacts SET keep_until_us = 0 WHERE sha256 IN (?1)",
      Batch::Of(displaced));
}

absl::Status Links::Write(Transaction& transaction) const {
  Connection& connection = transaction.connection();
  Batch runs;
  for (const auto& [run, sha256] : runs_) runs.Add(run, sha256);
  RETURN_IF_ERROR(connection.ExecuteAll(
      "INSERT INTO run_artifacts VALUES (?1, ?2) ON CONFLICT DO NOTHING",
      runs));
  Batch programs;
  for (const auto& [place, artifact] : programs_) {
    programs.Add(place.first, place.second, artifact.sha256(),
                 absl::ToUnixMicros(absl::Now() + kUnusedArtifactLife),
                 programs.Keep(artifact.SerializeAsString()));
  }
  ASSIGN_OR_RETURN(
      const Names served,
      Collect(connection.QueryAll(
          "INSERT INTO program_artifacts VALUES (?1, ?2, ?3, ?4, ?5) "
          "ON CONFLICT DO NOTHING RETURNING program",
          programs)));
  for (const std::string& program : served) {
    RETURN_IF_ERROR(EditRunsOf(connection, program, transaction.counts()));
  }
  return absl::OkStatus();
}

void Links::AddTo(StoredRow* row, const Artifacts& artifacts) {
  auto& own = *row->run.mutable_artifacts();
  for (const v1::Artifact& artifact : artifacts) {
    // The last of a kind counts, so one that is attached again moves there.
    own.erase(std::remove_if(own.begin(), own.end(),
                             [&](const v1::Artifact& known) {
                               return known.sha256() == artifact.sha256() &&
                                      known.name() == artifact.name();
                             }),
              own.end());
    *own.Add() = artifact;
    if (row->run.program_sha256().empty()) {
      row->run.set_program_sha256(artifact.program_sha256());
    }
    Add(row->sequence, artifact);
  }
}

absl::Status Attach(Transaction& transaction, const Artifacts& artifacts,
                    absl::Span<const std::string> run_ids,
                    absl::Status* refusal) {
  Connection& connection = transaction.connection();
  Names needed;
  Links links;
  // Of two that would serve a program alike, the last does.
  for (auto last = artifacts.rbegin(); last != artifacts.rend(); ++last) {
    needed.insert(last->sha256());
    links.Add(0, *last);
  }
  ASSIGN_OR_RETURN(const Names stored, StoredAmong(connection, needed));
  *refusal = Require(artifacts, stored);
  if (!refusal->ok()) return absl::OkStatus();
  RETURN_IF_ERROR(links.Displace(connection));
  for (const std::string& id : run_ids) {
    ASSIGN_OR_RETURN(StoredRow row, FindRow(connection, id));
    if (row.sequence == 0) continue;
    links.AddTo(&row, artifacts);
    RETURN_IF_ERROR(UpdateRow(transaction, row));
  }
  return links.Write(transaction);
}

absl::StatusOr<std::vector<v1::Artifact>> ReadProgramArtifacts(
    Connection& connection) {
  Rows rows = connection.Query("SELECT artifact FROM program_artifacts");
  std::vector<v1::Artifact> artifacts;
  while (rows.Next()) {
    RETURN_IF_ERROR(ParseColumn(rows.Text(0), &artifacts.emplace_back()));
  }
  RETURN_IF_ERROR(rows.status());
  return artifacts;
}

}  // namespace fleetprof::sql
