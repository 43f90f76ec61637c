#ifndef FLEETPROF_AGENT_PUSH_RUN_STREAM_H_
#define FLEETPROF_AGENT_PUSH_RUN_STREAM_H_

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "agent/push/client.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/rpc/channel.h"

namespace fleetprof {

// One call of Ingest/PushStream. An ETDump of usual size goes as its stamps,
// with its skeleton only if the server lacks it; all else goes whole.
class RunStream {
 public:
  // Unless it `may_ask` which skeletons the server has, it sends them, and so
  // gets no answer before a whole run has gone.
  RunStream(std::unique_ptr<RpcStream> stream, bool may_ask);
  // Cancels the call if an exception has skipped Finish.
  ~RunStream();

  // False if the stream has ended, or the payload could not be read.
  bool Write(const OutgoingRun& run);
  // Must be called, once.
  Pushed Finish();

 private:
  absl::StatusOr<bool> TryWrite(const OutgoingRun& run);
  // It is asked on the stream itself, since the next may reach another server.
  bool ServerKnows(const std::string& skeleton_sha256);
  void ReadAnswers();

  const std::unique_ptr<RpcStream> stream_;
  const bool may_ask_;
  size_t runs_ = 0;
  std::set<std::string> asked_;
  absl::Status unreadable_;

  absl::Mutex mutex_;
  std::vector<absl::StatusOr<v1::PushResponse>> answers_
      ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  // Answers are read meanwhile, or each side could wait for the other.
  std::thread reader_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_PUSH_RUN_STREAM_H_
