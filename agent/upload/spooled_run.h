#ifndef FLEETPROF_AGENT_UPLOAD_SPOOLED_RUN_H_
#define FLEETPROF_AGENT_UPLOAD_SPOOLED_RUN_H_

#include <vector>

#include "absl/status/status.h"
#include "agent/push/content.h"
#include "agent/spool/run_file.h"
#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof {

// A run file with its description read.
struct SpooledRun {
  // Fills in the rest from `stored`, and gives every artifact its hash.
  absl::Status Unpack();

  spool::RunFile stored;
  v1::PushRequest request;
  // For each of the request's artifacts; with no file if it is a shared one.
  std::vector<spool::Extent> artifacts;
};

// The extent's file must outlive the result.
Content ContentOf(const spool::Extent& extent);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_SPOOLED_RUN_H_
