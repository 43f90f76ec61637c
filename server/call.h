#ifndef FLEETPROF_SERVER_CALL_H_
#define FLEETPROF_SERVER_CALL_H_

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace fleetprof {

// Who is making a request.
struct Caller {
  // UNAUTHENTICATED once its token has been revoked.
  absl::Status StillAdmitted() const;

  std::string client;  // What rates and shares of memory are counted by.
  std::string device;  // If set, the only device that it may report for.
  // True once its token is revoked. Null if it needed none.
  std::shared_ptr<const std::atomic<bool>> revoked;
  std::string token_name;  // Empty if it needed none.
};

// One request in progress, over gRPC or HTTP.
class Call {
 public:
  virtual ~Call() = default;

  // Reads the request that has come, once.
  virtual absl::Status Read(google::protobuf::Message* request) = 0;
  virtual absl::Status Write(const google::protobuf::Message& response) = 0;
  // Not OK once the deadline has passed, the client has gone or the server is
  // stopping. Long work asks between steps.
  virtual absl::Status Alive() = 0;

  // Writes `data` as Chunks.
  absl::Status WriteChunks(absl::string_view data);

  Caller caller;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_CALL_H_
