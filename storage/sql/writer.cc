#include "storage/sql/writer.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "proto/values.h"

namespace fleetprof::sql {
namespace {

// About what a run's rows and index entries take besides their data.
constexpr size_t kRowOverheadBytes = 800;

using LabelValue = std::pair<std::string, std::string>;
using LabelIds = absl::flat_hash_map<LabelValue, uint32_t>;
using Names = absl::flat_hash_set<std::string>;

struct StoredRow {
  Sequence sequence = 0;  // 0 if there is no such run.
  int64_t layout = 0;
  int64_t skeleton = 0;
  int64_t bytes = 0;
  std::string content_sha256;
  v1::Run run;
};

absl::StatusOr<StoredRow> FindRow(Connection& connection,
                                  const std::string& id) {
  Rows rows = connection.Query(
      "SELECT sequence, layout, skeleton, bytes, content_sha256, summary "
      "FROM runs WHERE id = ?1",
      id);
  StoredRow row;
  if (rows.Next()) {
    row = {rows.Integer(0), rows.Integer(1), rows.Integer(2), rows.Integer(3),
           absl::BytesToHexString(rows.Text(4))};
    RETURN_IF_ERROR(ParseColumn(rows.Text(5), &row.run));
  }
  RETURN_IF_ERROR(rows.status());
  return row;
}

absl::StatusOr<Names> Collect(Rows rows) {
  ASSIGN_OR_RETURN(const auto names, std::move(rows).FirstColumn());
  return Names(names.begin(), names.end());
}

absl::StatusOr<Names> StoredAmong(Connection& connection, const Names& hashes) {
  return Collect(connection.QueryAll(
      "SELECT sha256 FROM artifacts WHERE sha256 IN (?1)", Batch::Of(hashes)));
}

template <typename Artifacts>
absl::Status Require(const Artifacts& artifacts, const Names& stored) {
  for (const v1::Artifact& artifact : artifacts) {
    if (stored.contains(artifact.sha256())) continue;
    return absl::FailedPreconditionError("the artifact " + artifact.sha256() +
                                         " was removed; upload it again");
  }
  return absl::OkStatus();
}

int64_t BytesOf(const EncodedRun& encoded, const v1::Run& run) {
  return static_cast<int64_t>(kRowOverheadBytes + run.ByteSizeLong() +
                              encoded.durations.size() +
                              encoded.original.size());
}

// Ties artifacts to runs, and to the programs that they name.
class Links {
 public:
  void Add(Sequence run, const v1::Artifact& artifact) {
    if (run != 0) runs_.emplace(run, artifact.sha256());
    // A debug buffer or a module belongs to its run alone.
    if (!artifact.program_sha256().empty() &&
        artifact.kind() != v1::ARTIFACT_KIND_DEBUG_BUFFER &&
        artifact.kind() != v1::ARTIFACT_KIND_MODULE) {
      programs_.try_emplace({artifact.program_sha256(), artifact.kind()},
                            artifact);
    }
  }

  // Makes way for these in place of the programs' artifacts of the same kinds.
  absl::Status Displace(Connection& connection) const {
    Batch places;
    for (const auto& [place, artifact] : programs_) {
      places.Add(place.first, place.second);
    }
    ASSIGN_OR_RETURN(
        const Names displaced,
        Collect(connection.QueryAll(
            "DELETE FROM program_artifacts WHERE (program, kind) IN "
            "(VALUES (?1, ?2)) RETURNING sha256",
            places)));
    return connection.ExecuteAll(
        "UPDATE artifacts SET keep_until_us = 0 WHERE sha256 IN (?1)",
        Batch::Of(displaced));
  }

  absl::Status Write(Transaction& transaction) const {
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
      transaction.NoteProgramEdit(program);
    }
    return absl::OkStatus();
  }

 private:
  std::set<std::pair<Sequence, std::string>> runs_;
  std::map<std::pair<std::string, int>, v1::Artifact> programs_;
};

std::vector<LabelValue> LabelsOf(const v1::Run& run) {
  std::vector<LabelValue> labels;
  for (const auto& [name, value] : run.labels()) {
    if (name != "method") labels.emplace_back(name, value);
  }
  for (std::string& method : MethodsOf(run)) {
    labels.emplace_back("method", std::move(method));
  }
  return labels;
}

// Fills in the ids that are 0, adding the values that are new.
absl::Status FindLabelIds(Connection& connection, LabelIds* ids) {
  for (const char* sql : {"SELECT id, name, value FROM label_values "
                          "WHERE (name, value) IN (VALUES (?1, ?2))",
                          "INSERT INTO label_values (name, value) "
                          "VALUES (?1, ?2) RETURNING id, name, value"}) {
    Batch unknown;
    for (const auto& [label, id] : *ids) {
      if (id == 0) unknown.Add(label.first, label.second);
    }
    Rows rows = connection.QueryAll(sql, unknown);
    while (rows.Next()) {
      (*ids)[LabelValue(rows.Text(1), rows.Text(2))] = rows.Integer(0);
    }
    RETURN_IF_ERROR(rows.status());
  }
  return absl::OkStatus();
}

v1::DeviceContact ContactBy(const v1::Run& run) {
  v1::DeviceContact contact;
  contact.set_device(Label(run.labels(), "device"));
  contact.set_device_type(Label(run.labels(), "device_type"));
  *contact.mutable_last_seen() = run.receive_time();
  return contact;
}

// The rows that hold runs' times.
class Columns {
 public:
  void Add(Transaction& transaction, Sequence run, const Arrival& arrival) {
    durations_.Add(run, Blob{arrival.encoded.durations});
    originals_.Add(run, transaction.Adopt(arrival.original),
                   Blob{arrival.encoded.original});
  }

  absl::Status Write(Connection& connection) const {
    RETURN_IF_ERROR(connection.ExecuteAll(
        "INSERT INTO durations VALUES (?1, ?2)", durations_));
    return connection.ExecuteAll("INSERT INTO originals VALUES (?1, ?2, ?3)",
                                 originals_);
  }

  static absl::Status Delete(Transaction& transaction, const Batch& runs) {
    Connection& connection = transaction.connection();
    RETURN_IF_ERROR(connection.ExecuteAll(
        "DELETE FROM durations WHERE sequence IN (?1)", runs));
    ASSIGN_OR_RETURN(
        const auto blobs,
        connection
            .QueryAll(
                "DELETE FROM originals WHERE sequence IN (?1) RETURNING blob",
                runs)
            .FirstColumn());
    return transaction.Release(blobs);
  }

 private:
  Batch durations_;
  Batch originals_;
};

absl::Status Insert(Transaction& transaction,
                    const std::vector<Arrival*>& arrivals) {
  Connection& connection = transaction.connection();
  std::vector<std::vector<LabelValue>> labels;
  LabelIds label_ids;
  for (const Arrival* arrival : arrivals) {
    for (const auto& label :
         labels.emplace_back(LabelsOf(arrival->encoded.run))) {
      label_ids.try_emplace(label, 0);
    }
  }
  RETURN_IF_ERROR(FindLabelIds(connection, &label_ids));
  Batch runs;
  Batch run_labels;
  Columns columns;
  Links links;
  for (size_t i = 0; i < arrivals.size(); ++i) {
    EncodedRun& encoded = arrivals[i]->encoded;
    v1::Run& run = encoded.run;
    if (!run.has_receive_time()) {
      *run.mutable_receive_time() = ToTimestamp(absl::Now());
    }
    const Sequence sequence = ++transaction.state().newest;
    ASSIGN_OR_RETURN(const int64_t layout, transaction.PartId(encoded.layout));
    ASSIGN_OR_RETURN(const int64_t skeleton,
                     transaction.PartId(encoded.skeleton));
    transaction.CountPart(layout, 1);
    transaction.CountPart(skeleton, 1);
    std::vector<uint32_t> ids;
    for (const LabelValue& label : labels[i]) {
      run_labels.Add(ids.emplace_back(label_ids[label]), sequence);
      transaction.CountLabel(ids.back(), 1);
    }
    const int64_t bytes = BytesOf(encoded, run);
    transaction.state().row_bytes += bytes;
    runs.Add(sequence, run.id(),
             absl::ToUnixMicros(FromTimestamp(run.receive_time())), layout,
             skeleton, bytes, runs.Keep(PackIds(ids)), run.program_sha256(),
             runs.Keep(absl::HexStringToBytes(encoded.content_sha256)),
             runs.Keep(run.SerializeAsString()));
    columns.Add(transaction, sequence, *arrivals[i]);
    for (const auto& artifact : run.artifacts()) links.Add(sequence, artifact);
    transaction.See(ContactBy(run));
    arrivals[i]->result = PutResult{.run = std::move(run)};
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
      runs));
  RETURN_IF_ERROR(connection.ExecuteAll(
      "INSERT INTO run_labels VALUES (?1, ?2)", run_labels));
  RETURN_IF_ERROR(columns.Write(connection));
  return links.Write(transaction);
}

absl::Status Update(Transaction& transaction, const StoredRow& row) {
  transaction.NoteEdit(row.sequence);
  return transaction.connection().Execute(
      "UPDATE runs SET layout = ?1, skeleton = ?2, bytes = ?3, program = ?4, "
      "summary = ?5 WHERE sequence = ?6",
      row.layout, row.skeleton, row.bytes, row.run.program_sha256(),
      Blob{row.run.SerializeAsString()}, row.sequence);
}

// Gives the row a new reading of its payload.
absl::Status Rewrite(Transaction& transaction, const Arrival& arrival,
                     StoredRow* row) {
  const EncodedRun& encoded = arrival.encoded;
  *row->run.mutable_latencies() = encoded.run.latencies();
  row->run.set_event_count(encoded.run.event_count());
  row->run.set_inference_count(encoded.run.inference_count());
  row->run.set_failure_count(encoded.run.failure_count());
  for (const auto& [id, part] :
       {std::pair(&row->layout, &encoded.layout),
        std::pair(&row->skeleton, &encoded.skeleton)}) {
    transaction.CountPart(*id, -1);
    ASSIGN_OR_RETURN(*id, transaction.PartId(*part));
    transaction.CountPart(*id, 1);
  }
  const int64_t bytes = BytesOf(encoded, row->run);
  transaction.state().row_bytes += bytes - std::exchange(row->bytes, bytes);
  Batch run;
  run.Add(row->sequence);
  RETURN_IF_ERROR(Columns::Delete(transaction, run));
  Columns columns;
  columns.Add(transaction, row->sequence, arrival);
  RETURN_IF_ERROR(columns.Write(transaction.connection()));
  return Update(transaction, *row);
}

void AddArtifacts(const std::vector<v1::Artifact>& artifacts, StoredRow* row,
                  Links* links) {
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
    links->Add(row->sequence, artifact);
  }
}

// What a run brings that it did not the last time, unless for another program.
std::vector<v1::Artifact> NewArtifacts(const v1::Run& stored,
                                       const v1::Run& again) {
  std::vector<v1::Artifact> added;
  if (!stored.program_sha256().empty() && !again.program_sha256().empty() &&
      stored.program_sha256() != again.program_sha256()) {
    return added;
  }
  const auto& own = stored.artifacts();
  for (const v1::Artifact& artifact : again.artifacts()) {
    if (std::none_of(own.begin(), own.end(), [&](const v1::Artifact& known) {
          return known.sha256() == artifact.sha256();
        })) {
      added.push_back(artifact);
    }
  }
  return added;
}

absl::Status PutAgain(Transaction& transaction, Arrival* arrival) {
  const v1::Run& run = arrival->encoded.run;
  ASSIGN_OR_RETURN(StoredRow row, FindRow(transaction.connection(), run.id()));
  if (row.content_sha256 != arrival->encoded.content_sha256) {
    arrival->result = absl::AlreadyExistsError(
        "the id " + run.id() +
        " belongs to a run with another payload, labels or context");
    return absl::OkStatus();
  }
  if (const auto added = NewArtifacts(row.run, run); !added.empty()) {
    Links links;
    AddArtifacts(added, &row, &links);
    RETURN_IF_ERROR(links.Write(transaction));
    // The same payload was just read with the new files at hand.
    RETURN_IF_ERROR(Rewrite(transaction, *arrival, &row));
  }
  arrival->result = PutResult{.run = std::move(row.run), .duplicate = true};
  return absl::OkStatus();
}

}  // namespace

absl::Status PutRuns(Transaction& transaction, absl::Span<Arrival> arrivals) {
  Connection& connection = transaction.connection();
  Batch ids;
  Names needed;
  for (const Arrival& arrival : arrivals) {
    ids.Add(arrival.encoded.run.id());
    for (const v1::Artifact& artifact : arrival.encoded.run.artifacts()) {
      needed.insert(artifact.sha256());
    }
  }
  ASSIGN_OR_RETURN(const Names stored, StoredAmong(connection, needed));
  ASSIGN_OR_RETURN(Names taken,
                   Collect(connection.QueryAll(
                       "SELECT id FROM runs WHERE id IN (?1)", ids)));
  std::vector<Arrival*> fresh;
  std::vector<Arrival*> repeated;
  for (Arrival& arrival : arrivals) {
    absl::Status refusal = Require(arrival.encoded.run.artifacts(), stored);
    refusal.Update(transaction.CheckFresh(arrival.original));
    if (!refusal.ok()) {
      arrival.result = refusal;
    } else if (taken.insert(arrival.encoded.run.id()).second) {
      fresh.push_back(&arrival);
    } else {
      repeated.push_back(&arrival);
    }
  }
  RETURN_IF_ERROR(Insert(transaction, fresh));
  for (Arrival* arrival : repeated) {
    RETURN_IF_ERROR(PutAgain(transaction, arrival));
  }
  return absl::OkStatus();
}

absl::Status Reindex(Transaction& transaction, const Arrival& arrival,
                     absl::Status* refusal) {
  *refusal = transaction.CheckFresh(arrival.original);
  ASSIGN_OR_RETURN(StoredRow row,
                   FindRow(transaction.connection(), arrival.encoded.run.id()));
  // It may have been deleted meanwhile.
  if (row.sequence == 0 || !refusal->ok()) return absl::OkStatus();
  return Rewrite(transaction, arrival, &row);
}

absl::Status Attach(Transaction& transaction,
                    const std::vector<v1::Artifact>& artifacts,
                    const std::vector<std::string>& run_ids,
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
    AddArtifacts(artifacts, &row, &links);
    RETURN_IF_ERROR(Update(transaction, row));
  }
  return links.Write(transaction);
}

absl::Status DeleteRuns(Transaction& transaction,
                        absl::Span<const Sequence> runs) {
  Connection& connection = transaction.connection();
  const Batch sequences = Batch::Of(runs);
  Batch run_labels;
  Names programs;
  {
    Rows rows = connection.QueryAll(
        "DELETE FROM runs WHERE sequence IN (?1) "
        "RETURNING sequence, layout, skeleton, bytes, labels, program",
        sequences);
    std::vector<uint32_t> labels;
    while (rows.Next()) {
      transaction.NoteEdit(rows.Integer(0));
      transaction.CountPart(rows.Integer(1), -1);
      transaction.CountPart(rows.Integer(2), -1);
      transaction.state().row_bytes -= rows.Integer(3);
      UnpackIds(rows.Text(4), &labels);
      for (const uint32_t label : labels) {
        run_labels.Add(label, rows.Integer(0));
        transaction.CountLabel(label, -1);
      }
      programs.emplace(rows.Text(5));
    }
    RETURN_IF_ERROR(rows.status());
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "DELETE FROM run_labels WHERE (label, sequence) IN (VALUES (?1, ?2))",
      run_labels));
  RETURN_IF_ERROR(Columns::Delete(transaction, sequences));
  // What these runs used is no longer awaiting a run, so it goes once unused.
  ASSIGN_OR_RETURN(
      const Names artifacts,
      Collect(connection.QueryAll(
          "DELETE FROM run_artifacts WHERE sequence IN (?1) RETURNING sha256",
          sequences)));
  RETURN_IF_ERROR(connection.ExecuteAll(
      "UPDATE artifacts SET keep_until_us = 0 WHERE sha256 IN (?1)",
      Batch::Of(artifacts)));
  return connection.ExecuteAll(
      "UPDATE program_artifacts SET keep_until_us = 0 WHERE program IN (?1)",
      Batch::Of(programs));
}

}  // namespace fleetprof::sql
