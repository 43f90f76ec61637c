#ifndef FLEETPROF_CLI_COMMON_STREAM_H_
#define FLEETPROF_CLI_COMMON_STREAM_H_

#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "proto/rpc/channel.h"

namespace fleetprof {

// Gives `take` each answer of an RPC that streams them, until it fails.
template <typename Answer, typename Take>
absl::Status ForEachAnswer(Channel& channel, const std::string& method,
                           const google::protobuf::Message& request,
                           Take take) {
  const auto stream = channel.Open(method, absl::InfiniteDuration());
  if (stream->Write(request)) stream->WritesDone();
  absl::Status status;
  for (Answer answer; status.ok() && stream->Read(&answer);) {
    status = take(answer);
  }
  if (!status.ok()) stream->Cancel();
  status.Update(stream->Finish());
  return status;
}

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_STREAM_H_
