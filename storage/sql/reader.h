#ifndef FLEETPROF_STORAGE_SQL_READER_H_
#define FLEETPROF_STORAGE_SQL_READER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/cache.h"
#include "storage/encoded_run.h"
#include "storage/run_store.h"
#include "storage/sample_store.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

using LayoutCache = Cache<LayoutIndex>;  // By their ids in the database.

absl::StatusOr<std::string> DecompressPart(absl::string_view data);

// A run as it was put, less what is in blobs.
struct IndexedRun {
  EncodedRun encoded;
  std::string skeleton_blob;  // Each is empty if the index has the data.
  std::string original_blob;
};

// The statements that read runs, on a connection that is in a transaction.
// The interfaces of Store describe each.
class Reader {
 public:
  explicit Reader(Connection& connection) : connection_(connection) {}

  absl::StatusOr<v1::Run> Find(const std::string& id);
  absl::StatusOr<IndexedRun> Read(const std::string& id);
  absl::Status List(const RunFilter& filter, Order order,
                    const RunListener& listener);
  absl::Status Scan(const RunFilter& filter, LayoutCache& layouts,
                    const RunVisitor& visitor);
  absl::StatusOr<int64_t> Count(const RunFilter& filter);
  absl::Status ListSamples(const RunFilter& filter,
                           const SampleListener& listener);
  absl::StatusOr<Sequence> FirstRunNotMeasuredBy(uint32_t version);
  absl::Status AddProgramArtifacts(v1::Run* run);

  // What a walk knows of a run.
  struct Match {
    Sequence sequence = 0;
    int64_t layout = 0;
    int64_t skeleton = 0;
    int64_t bytes = 0;
    std::vector<uint32_t> labels;
    v1::Run run;
    StoredSamples samples;
  };
  enum class Detail { kLabelIds, kWholeRun, kWithSamples };

  // Shows each matching run to `visit`, until it gives false or fails. It may
  // take the match's content.
  absl::Status Walk(const RunFilter& filter, Order order, Detail detail,
                    const std::function<absl::StatusOr<bool>(Match&)>& visit);

  // Walks give OUT_OF_RANGE once they have looked at so many rows in all.
  void LimitRows(int64_t rows) { rows_left_ = rows; }

 private:
  // An empty `summary` was too long for its page, and is fetched.
  absl::Status ParseRun(absl::string_view summary, Match* match);
  // Likewise, for the samples in a page's current row.
  absl::Status TakeSamples(const Rows& page, Match* match);
  absl::Status Visit(absl::Span<const Match> matches, LayoutCache& layouts,
                     const RunVisitor& visitor);

  Connection& connection_;
  absl::flat_hash_map<std::string, std::vector<v1::Artifact>> programs_;
  std::vector<uint64_t> durations_;
  int64_t rows_left_ = INT64_MAX;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_READER_H_
