#include "storage/sql/run_writer.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/hex.h"
#include "base/status.h"
#include "proto/values.h"
#include "storage/sql/artifacts.h"
#include "storage/sql/builds.h"
#include "storage/sql/run_row.h"

namespace fleetprof::sql {
namespace {

// About what a run's rows and index entries take besides their data.
constexpr size_t kRowOverheadBytes = 800;

using LabelValue = std::pair<std::string, std::string>;
using LabelIds = absl::flat_hash_map<LabelValue, uint32_t>;

int64_t BytesOf(const EncodedRun& encoded, const v1::Run& run) {
  return static_cast<int64_t>(
      kRowOverheadBytes + run.ByteSizeLong() + encoded.durations.size() +
      encoded.original.size() + encoded.samples.data.size());
}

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

// The entries of runs in the index of labels, on their way in or out.
class LabelEntries {
 public:
  explicit LabelEntries(Transaction& transaction) : transaction_(transaction) {}

  // Gives the run's column of labels.
  std::string Add(Sequence run, const std::vector<LabelValue>& labels,
                  const LabelIds& known) {
    std::vector<uint32_t> ids;
    for (const LabelValue& label : labels) {
      added_.Add(ids.emplace_back(known.at(label)), run);
      transaction_.CountLabel(ids.back(), 1);
    }
    return PackIds(ids);
  }

  void Remove(Sequence run, absl::string_view column) {
    std::vector<uint32_t> ids;
    UnpackIds(column, &ids);
    for (const uint32_t id : ids) {
      removed_.Add(id, run);
      transaction_.CountLabel(id, -1);
    }
  }

  absl::Status Write() const {
    Connection& connection = transaction_.connection();
    RETURN_IF_ERROR(connection.ExecuteAll(
        "DELETE FROM run_labels WHERE (label, sequence) IN (VALUES (?1, ?2))",
        removed_));
    return connection.ExecuteAll("INSERT INTO run_labels VALUES (?1, ?2)",
                                 added_);
  }

 private:
  Transaction& transaction_;
  Batch added_;
  Batch removed_;
};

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
  LabelEntries entries(transaction);
  Columns columns;
  Links links;
  BuildRows builds;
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
    const int64_t bytes = BytesOf(encoded, run);
    transaction.state().row_bytes += bytes;
    runs.Add(
        sequence, run.id(),
        absl::ToUnixMicros(FromTimestamp(run.receive_time())), layout, skeleton,
        bytes, runs.Keep(entries.Add(sequence, labels[i], label_ids)),
        run.program_sha256(), runs.Keep(BytesOfHex(encoded.content_sha256)),
        runs.Keep(run.SerializeAsString()), encoded.samples.version,
        Blob{encoded.samples.data});
    columns.Add(transaction, sequence, *arrivals[i]);
    for (const auto& artifact : run.artifacts()) links.Add(sequence, artifact);
    transaction.devices().See(run);
    transaction.counts().Add(sequence, run);
    builds.See(run);
    arrivals[i]->result = PutResult{.run = std::move(run)};
  }
  RETURN_IF_ERROR(connection.ExecuteAll(
      "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, "
      "?11, ?12)",
      runs));
  RETURN_IF_ERROR(entries.Write());
  RETURN_IF_ERROR(columns.Write(connection));
  RETURN_IF_ERROR(builds.Write(connection));
  return links.Write(transaction);
}

absl::Status Relabel(Transaction& transaction, const StoredRow& row) {
  Connection& connection = transaction.connection();
  const std::vector<LabelValue> labels = LabelsOf(row.run);
  LabelIds ids;
  for (const LabelValue& label : labels) ids.try_emplace(label, 0);
  RETURN_IF_ERROR(FindLabelIds(connection, &ids));
  ASSIGN_OR_RETURN(
      const auto old,
      connection
          .Query("SELECT labels FROM runs WHERE sequence = ?1", row.sequence)
          .FirstColumn());
  LabelEntries entries(transaction);
  for (const std::string& column : old) entries.Remove(row.sequence, column);
  RETURN_IF_ERROR(connection.Execute(
      "UPDATE runs SET labels = ?1 WHERE sequence = ?2",
      Blob{entries.Add(row.sequence, labels, ids)}, row.sequence));
  return entries.Write();
}

// Gives the row a new reading of its payload.
absl::Status Rewrite(Transaction& transaction, const Arrival& arrival,
                     StoredRow* row) {
  const EncodedRun& encoded = arrival.encoded;
  const std::vector<std::string> methods = MethodsOf(row->run);
  *row->run.mutable_latencies() = encoded.run.latencies();
  *row->run.mutable_metrics() = encoded.run.metrics();
  row->run.set_event_count(encoded.run.event_count());
  row->run.set_inference_count(encoded.run.inference_count());
  row->run.set_failure_count(encoded.run.failure_count());
  if (MethodsOf(row->run) != methods)
    RETURN_IF_ERROR(Relabel(transaction, *row));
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
  RETURN_IF_ERROR(transaction.connection().Execute(
      "UPDATE runs SET samples_version = ?1, samples = ?2 WHERE sequence = ?3",
      encoded.samples.version, Blob{encoded.samples.data}, row->sequence));
  return UpdateRow(transaction, *row);
}

// The id of a deleted run may have gone to another, even one with the same
// payload or with none.
bool IsSameRun(const v1::Run& stored, const v1::Run& read) {
  return stored.payload_sha256() == read.payload_sha256() &&
         (!read.has_receive_time() || FromTimestamp(stored.receive_time()) ==
                                          FromTimestamp(read.receive_time()));
}

// What a run brings that it did not the last time, unless for another program.
Artifacts NewArtifacts(const v1::Run& stored, const v1::Run& again) {
  if (!stored.program_sha256().empty() && !again.program_sha256().empty() &&
      stored.program_sha256() != again.program_sha256()) {
    return {};
  }
  return MissingFrom(stored, again.artifacts());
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
  const Artifacts added = NewArtifacts(row.run, run);
  if (!added.empty()) {
    Links links;
    links.AddTo(&row, added);
    RETURN_IF_ERROR(links.Write(transaction));
    RETURN_IF_ERROR(UpdateRow(transaction, row));
  }
  arrival->result = PutResult{.run = std::move(row.run),
                              .duplicate = true,
                              .gained_artifacts = !added.empty()};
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

absl::Status Reindex(Transaction& transaction,
                     absl::Span<const Arrival> arrivals,
                     absl::Status* refusal) {
  for (const Arrival& arrival : arrivals) {
    *refusal = transaction.CheckFresh(arrival.original);
    if (!refusal->ok()) return absl::OkStatus();
  }
  for (const Arrival& arrival : arrivals) {
    const v1::Run& read = arrival.encoded.run;
    ASSIGN_OR_RETURN(StoredRow row,
                     FindRow(transaction.connection(), read.id()));
    if (row.sequence != 0 && IsSameRun(row.run, read) &&
        MissingFrom(read, row.run.artifacts()).empty()) {
      RETURN_IF_ERROR(Rewrite(transaction, arrival, &row));
    }
  }
  return absl::OkStatus();
}

absl::Status DeleteRuns(Transaction& transaction,
                        absl::Span<const Sequence> runs) {
  Connection& connection = transaction.connection();
  const Batch sequences = Batch::Of(runs);
  LabelEntries entries(transaction);
  Names programs;
  {
    Rows rows = connection.QueryAll(
        "DELETE FROM runs WHERE sequence IN (?1) "
        "RETURNING sequence, layout, skeleton, bytes, labels, program, summary",
        sequences);
    while (rows.Next()) {
      if (v1::Run run; ParseColumn(rows.Text(6), &run).ok())
        transaction.counts().Remove(run);
      transaction.CountPart(rows.Integer(1), -1);
      transaction.CountPart(rows.Integer(2), -1);
      transaction.state().row_bytes -= rows.Integer(3);
      entries.Remove(rows.Integer(0), rows.Text(4));
      programs.emplace(rows.Text(5));
    }
    RETURN_IF_ERROR(rows.status());
  }
  RETURN_IF_ERROR(entries.Write());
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
