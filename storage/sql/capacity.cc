#include "storage/sql/capacity.h"

#include <algorithm>

#include "base/compression.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/sql/accounts.h"
#include "storage/sql/reader.h"

namespace fleetprof::sql {
namespace {

constexpr uint64_t kEmptyStoreBytes = 256 * kKiB;
// Adding up the pinned runs takes a while, so small files are let in without.
constexpr uint64_t kSmallFilesPerStore = 64;

uint64_t BytesOfFiles(const v1::Run& run) {
  Names seen;
  uint64_t bytes = 0;
  for (const v1::Artifact& artifact : run.artifacts()) {
    if (seen.insert(artifact.sha256()).second) bytes += artifact.size_bytes();
  }
  return bytes;
}

}  // namespace

StoreSize Capacity::Measure(Connection* connection) {
  StoreSize size;
  if (connection != nullptr) {
    const State state = State::Read(*connection).value_or(State());
    size.artifact_bytes = state.blob_bytes;
    size.live_bytes = state.row_bytes + state.blob_bytes;
  }
  engine_.Measure(connection, &size);
  return size;
}

StoreSize Capacity::Size() {
  const absl::StatusOr<Pool::Lease> lease = lookups_.Begin();
  return Measure(lease.ok() ? lease->get() : nullptr);
}

absl::StatusOr<uint64_t> Capacity::SizeWithOnly(
    const std::vector<RunFilter>& kept) {
  ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
  ASSIGN_OR_RETURN(const RunBytes runs, BytesOfRuns(*connection, kept));
  ASSIGN_OR_RETURN(const State state, State::Read(*connection));
  const StoreSize size = Measure(connection.get());
  const uint64_t database = size.live_bytes - size.artifact_bytes;
  const uint64_t fixed = std::min(database, engine_.FixedBytes(*connection));
  // Rows take more or less than they count, and these are taken to do so alike.
  const double share =
      static_cast<double>(runs.in_rows) /
      static_cast<double>(std::max<int64_t>(1, state.row_bytes));
  return fixed + runs.in_blobs +
         static_cast<uint64_t>(share * static_cast<double>(database - fixed));
}

bool Capacity::Fits(uint64_t bytes) const {
  return options_.max_bytes == 0 ||
         bytes + kEmptyStoreBytes <= options_.max_bytes;
}

absl::Status Capacity::Refusal(absl::string_view subject) const {
  return Invalid(subject, " cannot fit in the server's --max-size of ",
                 FormatBytes(static_cast<double>(options_.max_bytes)));
}

bool Capacity::HasRoomToSpare(uint64_t bytes) {
  constexpr uint64_t kLeastFreeBytes = 64 * kMiB;
  const StoreSize size = Size();
  return size.total_disk_bytes == 0 ||
         size.free_disk_bytes > bytes + kLeastFreeBytes;
}

absl::Status Capacity::AdmitFile(uint64_t bytes, bool whole) {
  if (!Fits(bytes)) return Refusal("the file");
  if (!whole || options_.max_bytes == 0 || options_.pinned.empty() ||
      bytes < options_.max_bytes / kSmallFilesPerStore) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const uint64_t pinned, SizeWithOnly(options_.pinned));
  return pinned + bytes <= options_.max_bytes
             ? absl::OkStatus()
             : Refusal("beside the pinned runs, the file");
}

absl::Status Capacity::AdmitRun(const EncodedRun& encoded) const {
  if (options_.max_bytes == 0) return absl::OkStatus();
  const uint64_t own = BytesOfFiles(encoded.run) + encoded.durations.size() +
                       encoded.original.size() + encoded.samples.data.size();
  const absl::string_view layout = encoded.layout.data.view();
  const absl::string_view skeleton = encoded.skeleton.data.view();
  if (Fits(own + layout.size() + skeleton.size()) ||
      Fits(own + ZstdCompress(layout).size() + ZstdCompress(skeleton).size())) {
    return absl::OkStatus();
  }
  return Refusal("the run, with its files,");
}

absl::Status Capacity::AdmitAttachments(
    const Artifacts& artifacts, const std::vector<std::string>& run_ids) {
  if (options_.max_bytes == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
  Reader reader(*connection);
  const auto admit = [&](StoredRow row) {
    Links().AddTo(&row, artifacts);
    RETURN_IF_ERROR(reader.AddProgramArtifacts(&row.run));
    return Fits(row.bytes + BytesOfFiles(row.run))
               ? absl::OkStatus()
               : Refusal("a run with these files and those it has");
  };
  RETURN_IF_ERROR(admit({}));  // Any run of their program.
  for (const std::string& id : run_ids) {
    ASSIGN_OR_RETURN(const StoredRow row, FindRow(*connection, id));
    RETURN_IF_ERROR(admit(row));
  }
  return absl::OkStatus();
}

}  // namespace fleetprof::sql
