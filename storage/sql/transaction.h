#ifndef FLEETPROF_STORAGE_SQL_TRANSACTION_H_
#define FLEETPROF_STORAGE_SQL_TRANSACTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/blobs/blob_store.h"
#include "storage/encoded_run.h"
#include "storage/run_store.h"
#include "storage/sql/connection.h"
#include "storage/sql/counts.h"
#include "storage/sql/devices.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {

// The books of one write transaction: what is summed over its statements and
// written once, at its end. No other writer runs meanwhile.
class Transaction {
 public:
  Transaction(Connection& connection, const State& state)
      : connection_(connection), state_(state) {}

  Connection& connection() { return connection_; }
  State& state() { return state_; }
  Counts& counts() { return counts_; }
  DeviceRows& devices() { return devices_; }

  // The id of a shared part, or 0 for none. If it is new, its data goes in the
  // index or, with `blob`, is there already.
  absl::StatusOr<int64_t> PartId(const SharedPart& part,
                                 const std::optional<BlobName>& blob = {});
  // Changes how many runs use a part or have a label value.
  void CountPart(int64_t part, int change);
  void CountLabel(uint32_t label, int change) {
    label_changes_[label] += change;
  }

  // UNAVAILABLE if the blob may have been swept away while it was uploaded.
  absl::Status CheckFresh(const std::optional<BlobName>& blob) const;
  // Gives the text that a row names the blob by; empty for none.
  std::string Adopt(const std::optional<BlobName>& blob);
  // Leaves blobs that no row names any longer to be removed.
  absl::Status Release(const std::vector<std::string>& blobs);

  // Brings counts and the table of blobs up to date, for a statement that
  // decides by them what is unused.
  absl::Status Settle();
  // Call it last, before committing.
  absl::Status Flush();

 private:
  Connection& connection_;
  State state_;
  absl::flat_hash_map<std::string, int64_t> part_ids_;
  std::map<int64_t, int64_t> part_changes_;
  absl::flat_hash_map<uint32_t, int64_t> label_changes_;
  std::set<std::string> adopted_;
  DeviceRows devices_;
  Counts counts_;
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_TRANSACTION_H_
