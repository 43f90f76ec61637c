#ifndef FLEETPROF_STORAGE_SQL_SUMMARY_WRITER_H_
#define FLEETPROF_STORAGE_SQL_SUMMARY_WRITER_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "storage/sql/capacity.h"
#include "storage/sql/committer.h"
#include "storage/summary_store.h"

namespace fleetprof::sql {

// Queues summaries for writing, and drops those that would cost runs their
// memory or their space. Safe to call from any thread.
class SummaryWriter {
 public:
  SummaryWriter(Committer& committer, Capacity& capacity)
      : committer_(committer), capacity_(capacity) {}

  void Keep(SummaryKind kind, std::vector<Summary> summaries);

 private:
  Committer& committer_;
  Capacity& capacity_;
  // Shared with the queue, which may outlast this.
  const std::shared_ptr<std::atomic<size_t>> unwritten_bytes_ =
      std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_SUMMARY_WRITER_H_
