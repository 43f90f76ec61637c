#include "storage/sql/summary_writer.h"

#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "storage/sql/summaries.h"

namespace fleetprof::sql {

void SummaryWriter::Keep(SummaryKind kind, std::vector<Summary> summaries) {
  constexpr size_t kMaxUnwrittenBytes = 16 * kMiB;
  size_t bytes = 0;
  for (const Summary& summary : summaries) bytes += summary.data.size();
  if (summaries.empty() || *unwritten_bytes_ > kMaxUnwrittenBytes ||
      !capacity_.HasRoomToSpare(bytes)) {
    return;
  }
  *unwritten_bytes_ += bytes;
  committer_.Post(
      [kind, summaries = std::move(summaries)](Transaction& transaction) {
        RETURN_IF_ERROR(transaction.Settle());
        return WriteSummaries(transaction.connection(), transaction.state(),
                              kind, summaries);
      },
      [unwritten = unwritten_bytes_, bytes](const absl::Status&) {
        *unwritten -= bytes;
      });
}

}  // namespace fleetprof::sql
