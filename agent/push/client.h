#ifndef FLEETPROF_AGENT_PUSH_CLIENT_H_
#define FLEETPROF_AGENT_PUSH_CLIENT_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "agent/push/content.h"
#include "base/limits.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/rpc/channel.h"
#include "schema/attachment.h"

namespace fleetprof {

// A batch is full with this many runs, or bytes of payload.
inline constexpr size_t kBatchRuns = 64;
inline constexpr uint64_t kBatchBytes = 16 * kMiB;

struct OutgoingRun {
  v1::PushRequest request;  // Without its payload.
  Content payload;
};

struct Pushed {
  // What a unary push would have returned, for the first runs.
  std::vector<absl::StatusOr<v1::PushResponse>> answers;
  absl::Status ended;  // Why the others have no answer.
};

// The sending side of the Ingest service. Its memory has a bound, whatever the
// size of a payload or an artifact. For one thread.
class PushClient {
 public:
  explicit PushClient(Channel& channel) : channel_(channel) {}

  // Whether the server has no file with that hash. Once it has been found to
  // have one, it is not asked again.
  absl::StatusOr<bool> Lacks(const std::string& sha256);
  absl::Status Upload(const std::string& sha256, const Content& content);
  // Uploads those that the server lacks.
  absl::Status Provide(const std::vector<Attachment>& files);

  // Sends a batch in one stream. Of a dump whose skeleton the server knows,
  // only the times travel. A run that a proxy takes nothing so large of is
  // answered with that, and the others go on.
  Pushed Push(absl::Span<const OutgoingRun> runs);

 private:
  Channel& channel_;
  // By hash, the artifacts for which another upload would end the same.
  std::map<std::string, absl::Status> settled_;
};

// True if the server judged the run itself, so that sending it again is of no
// use. Any other failure is about the server, the network or access.
bool IsRefusal(const absl::Status& status);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_PUSH_CLIENT_H_
