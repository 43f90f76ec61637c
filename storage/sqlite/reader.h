#ifndef FLEETPROF_STORAGE_SQLITE_READER_H_
#define FLEETPROF_STORAGE_SQLITE_READER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "storage/run_store.h"
#include "storage/sqlite/connection.h"

namespace fleetprof::sqlite {

// Decoded layouts by their id in the database. Safe to call from any thread.
class LayoutCache {
 public:
  absl::StatusOr<std::shared_ptr<const LayoutIndex>> Get(Connection& connection,
                                                         int64_t id)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::Mutex mu_;
  absl::flat_hash_map<int64_t, std::shared_ptr<const LayoutIndex>> layouts_
      ABSL_GUARDED_BY(mu_);
  size_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

// The statements that read runs. RunStore describes each; all of one Reader's
// see the same snapshot, if the connection is in a transaction.
class Reader {
 public:
  Reader(Connection& connection, LayoutCache& layouts)
      : connection_(connection), layouts_(layouts) {}

  absl::StatusOr<v1::Run> Find(const std::string& id);
  absl::StatusOr<std::string> ReadPayload(const std::string& id);
  absl::Status List(const RunFilter& filter, Order order,
                    const RunListener& listener);
  absl::Status Scan(const RunFilter& filter, const RunVisitor& visitor);
  absl::StatusOr<std::vector<std::string>> LabelValues(
      const std::string& label, const Selector& selector);
  absl::StatusOr<std::vector<v1::DeviceContact>> Devices();
  absl::StatusOr<std::map<std::string, v1::Token>> Tokens();
  absl::StatusOr<std::vector<std::string>> CheckIndex();
  absl::StatusOr<int64_t> BytesInUse();
  absl::Status AddProgramArtifacts(v1::Run* run);

 private:
  struct Match {
    Sequence sequence = 0;
    int64_t layout = 0;
    std::vector<uint32_t> labels;
    v1::Run run;
  };
  enum class Detail { kLabelIds, kWholeRun };

  // Shows each matching run to `visit`, until it gives false or fails.
  absl::Status Walk(
      const RunFilter& filter, Order order, Detail detail,
      const std::function<absl::StatusOr<bool>(const Match&)>& visit);
  // Parses a summary, and adds the artifacts of the run's program.
  absl::Status ParseRun(absl::string_view summary, v1::Run* run);

  Connection& connection_;
  LayoutCache& layouts_;
  absl::flat_hash_map<std::string, std::vector<v1::Artifact>> programs_;
};

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_READER_H_
