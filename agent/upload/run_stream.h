#ifndef FLEETPROF_AGENT_UPLOAD_RUN_STREAM_H_
#define FLEETPROF_AGENT_UPLOAD_RUN_STREAM_H_

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/spool/run_file.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/rpc/channel.h"

namespace fleetprof {

// Moves the next piece of `extent`, of a size fit for a message, into `piece`.
absl::Status ReadPiece(spool::Extent* extent, std::string* piece);

// One call of Ingest/PushStream. An ETDump of usual size goes as its stamps,
// with its skeleton only if the server lacks it; all else goes whole.
class RunStream {
 public:
  struct Result {
    std::vector<absl::Status> answers;  // For the first runs, in order.
    absl::Status ended;
  };

  // Unless it `may_ask` which skeletons the server has, it sends them, and so
  // gets no answer before a whole run has gone.
  RunStream(std::unique_ptr<RpcStream> stream, bool may_ask);

  // False if the stream has ended, or the payload could not be read.
  bool Write(const v1::PushRequest& run, spool::Extent payload);
  // Must be called, once.
  Result Finish();

 private:
  absl::StatusOr<bool> TryWrite(const v1::PushRequest& run,
                                spool::Extent payload);
  // It is asked on the stream itself, since the next may reach another server.
  bool ServerKnows(const std::string& skeleton_sha256);
  void ReadAnswers();

  const std::unique_ptr<RpcStream> stream_;
  const bool may_ask_;
  size_t runs_ = 0;
  std::set<std::string> asked_;
  absl::Status unreadable_;

  absl::Mutex mutex_;
  std::vector<absl::Status> answers_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  // Answers are read meanwhile, or each side could wait for the other.
  std::thread reader_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_RUN_STREAM_H_
