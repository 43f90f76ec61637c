#include "storage/sql/accounts.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/sql/counts.h"
#include "storage/sql/reader.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {
namespace {

using Detail = Reader::Detail;
using Match = Reader::Match;

constexpr size_t kRowsPerLookup = 2048;

// How many of the counts differ from those of `stored`, an id and a count a
// row.
absl::StatusOr<size_t> WrongCounts(absl::flat_hash_map<int64_t, int64_t> counts,
                                   Rows stored) {
  while (stored.Next()) counts[stored.Integer(0)] -= stored.Integer(1);
  RETURN_IF_ERROR(stored.status());
  return std::count_if(counts.begin(), counts.end(), [](const auto& count) {
    return count.first != 0 && count.second != 0;
  });
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CheckCounts(Connection& connection) {
  absl::flat_hash_map<int64_t, int64_t> labels;
  absl::flat_hash_map<int64_t, int64_t> parts;
  Batch entries;
  size_t unlisted = 0;
  const auto look_up = [&] {
    const Batch asked = std::exchange(entries, {});
    Rows rows = connection.QueryAll(
        "SELECT label FROM run_labels "
        "WHERE (label, sequence) IN (VALUES (?1, ?2))",
        asked);
    for (unlisted += asked.size(); rows.Next();) --unlisted;
    return rows.status();
  };
  RETURN_IF_ERROR(Reader(connection)
                      .Walk({}, Order::kOldestFirst, Detail::kLabelIds,
                            [&](const Match& match) -> absl::StatusOr<bool> {
                              ++parts[match.layout];
                              ++parts[match.skeleton];
                              for (const uint32_t label : match.labels) {
                                ++labels[label];
                                entries.Add(label, match.sequence);
                              }
                              if (entries.size() > kRowsPerLookup) {
                                RETURN_IF_ERROR(look_up());
                              }
                              return true;
                            }));
  RETURN_IF_ERROR(look_up());
  ASSIGN_OR_RETURN(
      const size_t wrong_labels,
      WrongCounts(std::move(labels),
                  connection.Query("SELECT id, runs FROM label_values")));
  ASSIGN_OR_RETURN(
      const size_t wrong_parts,
      WrongCounts(std::move(parts),
                  connection.Query("SELECT part, runs FROM part_uses")));
  ASSIGN_OR_RETURN(const size_t wrong_rows, WrongRunCounts(connection));
  std::vector<std::string> problems;
  const auto note = [&](size_t count, const char* noun, const char* fault) {
    if (count > 0) problems.push_back(fault + Counted(count, noun));
  };
  note(unlisted, "label", "the index of labels lacks ");
  note(wrong_labels, "label value", "the count of runs is wrong for ");
  note(wrong_parts, "shared part", "the count of runs is wrong for ");
  note(wrong_rows, "row",
       "the summaries need `fleetprof admin rebuild`: they are wrong in ");
  return problems;
}

absl::StatusOr<RunBytes> BytesOfRuns(Connection& connection,
                                     const std::vector<RunFilter>& filters) {
  RunBytes bytes;
  absl::flat_hash_set<int64_t> runs;
  absl::flat_hash_set<int64_t> parts;
  Names artifacts;
  const auto add = [&](const Match& match) {
    if (runs.insert(match.sequence).second) bytes.in_rows += match.bytes;
    parts.insert({match.layout, match.skeleton});
    for (const v1::Artifact& artifact : match.run.artifacts()) {
      artifacts.insert(artifact.sha256());
    }
    return true;
  };
  for (const RunFilter& filter : filters) {
    RETURN_IF_ERROR(
        Reader(connection)
            .Walk(filter, Order::kOldestFirst, Detail::kWholeRun, add));
  }
  const auto add_blobs = [&](const char* sql, const Batch& keys) {
    Rows rows = connection.QueryAll(sql, keys);
    while (rows.Next()) {
      bytes.in_blobs += BlobBytes(rows.Text(0));
      bytes.in_rows += rows.Integer(1);
    }
    return rows.status();
  };
  RETURN_IF_ERROR(add_blobs(
      "SELECT blob, 0 FROM originals WHERE sequence IN (?1) AND blob != ''",
      Batch::Of(runs)));
  RETURN_IF_ERROR(
      add_blobs("SELECT blob, length(data) FROM shared_parts WHERE id IN (?1)",
                Batch::Of(parts)));
  RETURN_IF_ERROR(
      add_blobs("SELECT blob, 0 FROM artifacts WHERE sha256 IN (?1)",
                Batch::Of(artifacts)));
  return bytes;
}

}  // namespace fleetprof::sql
