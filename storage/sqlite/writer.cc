#include "storage/sqlite/writer.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/compression.h"
#include "base/limits.h"
#include "base/status.h"
#include "proto/values.h"
#include "storage/sqlite/columns.h"

namespace fleetprof::sqlite {
namespace {

constexpr size_t kMaxRememberedLabels = 100'000;

// A debug buffer or a module belongs to its run alone.
bool ServesItsProgram(const v1::Artifact& artifact) {
  return !artifact.program_sha256().empty() &&
         artifact.kind() != v1::ARTIFACT_KIND_DEBUG_BUFFER &&
         artifact.kind() != v1::ARTIFACT_KIND_MODULE;
}

}  // namespace

absl::StatusOr<Writer::StoredRow> Writer::FindRow(const std::string& id) {
  Rows rows = connection_.Query(
      "SELECT sequence, content_sha256, summary FROM runs WHERE id = ?", id);
  StoredRow row;
  if (rows.Next()) {
    row.sequence = rows.Integer(0);
    row.content_sha256 = absl::BytesToHexString(rows.Text(1));
    RETURN_IF_ERROR(ParseColumn(rows.Text(2), &row.run));
  }
  RETURN_IF_ERROR(rows.status());
  return row;
}

absl::Status Writer::Put(EncodedRun& encoded,
                         absl::StatusOr<PutResult>* result) {
  v1::Run& run = encoded.run;
  ASSIGN_OR_RETURN(StoredRow row, FindRow(run.id()));
  if (row.sequence == 0) {
    if (!run.has_receive_time()) {
      *run.mutable_receive_time() = ToTimestamp(absl::Now());
    }
    RETURN_IF_ERROR(Insert(encoded));
    *result = PutResult{.run = std::move(run)};
    return absl::OkStatus();
  }
  if (row.content_sha256 != encoded.content_sha256) {
    *result = absl::AlreadyExistsError(
        "the id " + run.id() +
        " belongs to a run with another payload, labels or context");
    return absl::OkStatus();
  }
  if (row.run.program_sha256().empty() || run.program_sha256().empty() ||
      row.run.program_sha256() == run.program_sha256()) {
    const auto& own = row.run.artifacts();
    std::vector<v1::Artifact> added;
    for (const v1::Artifact& artifact : run.artifacts()) {
      if (std::none_of(own.begin(), own.end(), [&](const v1::Artifact& known) {
            return known.sha256() == artifact.sha256();
          })) {
        added.push_back(artifact);
      }
    }
    if (!added.empty()) {
      RETURN_IF_ERROR(AddArtifacts(added, &row));
      // The same payload was just read with the new files at hand.
      RETURN_IF_ERROR(Reindex(encoded));
      ASSIGN_OR_RETURN(row, FindRow(row.run.id()));
    }
  }
  *result = PutResult{.run = std::move(row.run), .duplicate = true};
  return absl::OkStatus();
}

absl::Status Writer::Insert(const EncodedRun& encoded) {
  const v1::Run& run = encoded.run;
  const absl::Time received = FromTimestamp(run.receive_time());
  ASSIGN_OR_RETURN(const int64_t layout, PartId(encoded.layout));
  ASSIGN_OR_RETURN(const int64_t skeleton, PartId(encoded.skeleton));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> labels, LabelIds(run));
  RETURN_IF_ERROR(connection_.Execute(
      "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", run.id(),
      absl::ToUnixMicros(received), layout, skeleton, IdsToBlob(labels),
      run.program_sha256(),
      Blob{absl::HexStringToBytes(encoded.content_sha256)},
      Blob{run.SerializeAsString()}));
  newest_ = connection_.last_inserted();
  RETURN_IF_ERROR(WriteColumns(newest_, encoded));
  for (const uint32_t label : labels) {
    RETURN_IF_ERROR(connection_.Execute("INSERT INTO run_labels VALUES (?, ?)",
                                        label, newest_));
    ++label_count_changes_[label];
  }
  for (const v1::Artifact& artifact : run.artifacts()) {
    RETURN_IF_ERROR(Link(newest_, artifact));
  }
  return See(run.labels(), received, "");
}

absl::Status Writer::WriteColumns(Sequence sequence,
                                  const EncodedRun& encoded) {
  RETURN_IF_ERROR(connection_.Execute("REPLACE INTO durations VALUES (?, ?)",
                                      sequence, Blob{encoded.durations}));
  return connection_.Execute("REPLACE INTO originals VALUES (?, ?)", sequence,
                             Blob{encoded.original});
}

void Writer::NoteEdit(Sequence run) {
  if (edits_.ranges.empty()) edits_.ranges.push_back({run, run});
  Edits::Range& range = edits_.ranges.front();
  range = {std::min(range.first, run), std::max(range.last, run)};
}

absl::Status Writer::WriteSummary(const StoredRow& row) {
  NoteEdit(row.sequence);
  return connection_.Execute(
      "UPDATE runs SET program = ?, summary = ? WHERE sequence = ?",
      row.run.program_sha256(), Blob{row.run.SerializeAsString()},
      row.sequence);
}

absl::Status Writer::Reindex(EncodedRun& encoded) {
  ASSIGN_OR_RETURN(StoredRow row, FindRow(encoded.run.id()));
  if (row.sequence == 0) return absl::OkStatus();  // Deleted meanwhile.
  row.run.mutable_latencies()->Swap(encoded.run.mutable_latencies());
  row.run.set_event_count(encoded.run.event_count());
  row.run.set_inference_count(encoded.run.inference_count());
  row.run.set_failure_count(encoded.run.failure_count());
  RETURN_IF_ERROR(WriteSummary(row));
  ASSIGN_OR_RETURN(const int64_t layout, PartId(encoded.layout));
  ASSIGN_OR_RETURN(const int64_t skeleton, PartId(encoded.skeleton));
  RETURN_IF_ERROR(connection_.Execute(
      "UPDATE runs SET layout = ?, skeleton = ? WHERE sequence = ?", layout,
      skeleton, row.sequence));
  return WriteColumns(row.sequence, encoded);
}

absl::Status Writer::Link(Sequence sequence, const v1::Artifact& artifact) {
  RETURN_IF_ERROR(
      connection_.Execute("INSERT OR IGNORE INTO run_artifacts VALUES (?, ?)",
                          sequence, artifact.sha256()));
  return ServeProgram(artifact, /*replace=*/false);
}

absl::Status Writer::ServeProgram(const v1::Artifact& artifact, bool replace) {
  if (!ServesItsProgram(artifact)) return absl::OkStatus();
  RETURN_IF_ERROR(connection_.Execute(
      replace
          ? "REPLACE INTO program_artifacts VALUES (?, ?, ?, ?, ?)"
          : "INSERT OR IGNORE INTO program_artifacts VALUES (?, ?, ?, ?, ?)",
      artifact.program_sha256(), artifact.kind(), artifact.sha256(),
      absl::ToUnixMicros(absl::Now()), Blob{artifact.SerializeAsString()}));
  ASSIGN_OR_RETURN(const int64_t written,
                   connection_.Integer("SELECT changes()"));
  if (written > 0) edits_.programs.push_back(artifact.program_sha256());
  return absl::OkStatus();
}

absl::Status Writer::AddArtifacts(const std::vector<v1::Artifact>& artifacts,
                                  StoredRow* row) {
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
    RETURN_IF_ERROR(Link(row->sequence, artifact));
  }
  return WriteSummary(*row);
}

absl::Status Writer::Attach(const std::vector<v1::Artifact>& artifacts,
                            const std::vector<std::string>& run_ids) {
  for (const v1::Artifact& artifact : artifacts) {
    RETURN_IF_ERROR(ServeProgram(artifact, /*replace=*/true));
  }
  for (const std::string& id : run_ids) {
    ASSIGN_OR_RETURN(StoredRow row, FindRow(id));
    if (row.sequence != 0) RETURN_IF_ERROR(AddArtifacts(artifacts, &row));
  }
  return absl::OkStatus();
}

absl::Status Writer::Delete(Sequence run) {
  std::vector<uint32_t> labels;
  {
    Rows rows =
        connection_.Query("SELECT labels FROM runs WHERE sequence = ?", run);
    if (!rows.Next()) return rows.status();
    IdsFromBlob(rows.Text(0), &labels);
  }
  NoteEdit(run);
  for (const uint32_t label : labels) {
    RETURN_IF_ERROR(connection_.Execute(
        "DELETE FROM run_labels WHERE label = ? AND sequence = ?", label, run));
    --label_count_changes_[label];
  }
  for (const char* sql : {"DELETE FROM runs WHERE sequence = ?",
                          "DELETE FROM durations WHERE sequence = ?",
                          "DELETE FROM originals WHERE sequence = ?",
                          "DELETE FROM run_artifacts WHERE sequence = ?"}) {
    RETURN_IF_ERROR(connection_.Execute(sql, run));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Writer::PartId(const SharedPart& part) {
  if (part.sha256.empty()) return 0;
  ASSIGN_OR_RETURN(
      const int64_t id,
      connection_.Integer("SELECT id FROM shared_parts WHERE sha256 = ?",
                          part.sha256));
  if (id != 0) return id;
  RETURN_IF_ERROR(
      connection_.Execute("INSERT INTO shared_parts VALUES (NULL, ?, ?)",
                          part.sha256, Blob{ZstdCompress(part.data)}));
  return connection_.last_inserted();
}

absl::StatusOr<std::vector<uint32_t>> Writer::LabelIds(const v1::Run& run) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& [name, value] : run.labels()) {
    if (name != "method") pairs.emplace_back(name, value);
  }
  for (std::string& method : MethodsOf(run)) {
    pairs.emplace_back("method", std::move(method));
  }
  if (label_ids_.size() > kMaxRememberedLabels) label_ids_.clear();
  std::vector<uint32_t> ids;
  for (const auto& pair : pairs) {
    uint32_t& id = label_ids_[pair];
    if (id == 0) {
      ASSIGN_OR_RETURN(
          id, connection_.Integer(
                  "SELECT id FROM label_values WHERE name = ? AND value = ?",
                  pair.first, pair.second));
    }
    if (id == 0) {
      RETURN_IF_ERROR(connection_.Execute(
          "INSERT INTO label_values (name, value) VALUES (?, ?)", pair.first,
          pair.second));
      id = connection_.last_inserted();
    }
    ids.push_back(id);
  }
  return ids;
}

absl::Status Writer::See(const Labels& labels, absl::Time now,
                         const std::string& heartbeat) {
  const std::string& device = Label(labels, "device");
  if (device.empty()) return absl::OkStatus();
  return connection_.Execute(
      "INSERT INTO devices VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET "
      "device_type = iif(?2 = '', device_type, ?2), last_seen_us = ?3, "
      "heartbeat = iif(length(?4) = 0, heartbeat, ?4)",
      device, Label(labels, "device_type"), absl::ToUnixMicros(now),
      Blob{heartbeat});
}

absl::Status Writer::RecordHeartbeat(const v1::HeartbeatRequest& heartbeat,
                                     absl::Time now) {
  return See(heartbeat.labels(), now, heartbeat.SerializeAsString());
}

absl::Status Writer::Probe() {
  // Random bytes, since SQLite skips a write that changes nothing.
  return connection_.Execute(
      "REPLACE INTO write_probe (rowid, data) VALUES (1, randomblob(?))",
      static_cast<int64_t>(256 * kKiB));
}

absl::Status Writer::Flush() {
  for (const auto& [label, change] : label_count_changes_) {
    RETURN_IF_ERROR(connection_.Execute(
        "UPDATE label_values SET runs = runs + ? WHERE id = ?", change, label));
    if (change > 0) continue;
    RETURN_IF_ERROR(connection_.Execute(
        "DELETE FROM label_values WHERE id = ? AND runs = 0", label));
    label_ids_.clear();
  }
  label_count_changes_.clear();
  return absl::OkStatus();
}

void Writer::Forget() {
  label_ids_.clear();
  label_count_changes_.clear();
  newest_ = 0;
}

}  // namespace fleetprof::sqlite
