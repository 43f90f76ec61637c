#ifndef FLEETPROF_PROTO_RPC_INGEST_CLIENT_H_
#define FLEETPROF_PROTO_RPC_INGEST_CLIENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/rpc/channel.h"

// The sending side of the Ingest service.
namespace fleetprof {

// Uploads `content` unless the server already has a file with that hash.
absl::Status EnsureArtifact(Channel& channel, const std::string& sha256,
                            absl::string_view content, absl::Duration timeout);

// Writes one run to an open "Ingest/PushStream", in pieces. `run` has no
// payload of its own. False if the stream has ended.
bool WriteRun(RpcStream& stream, const v1::PushRequest& run,
              absl::string_view payload);

// What a unary push of that run would have returned.
absl::StatusOr<v1::PushResponse> ToResult(v1::PushStreamResponse answer);

// True if the server judged the run itself, so that sending it again is of no
// use. Any other failure is about the server, the network or access.
bool IsRefusal(const absl::Status& status);

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_RPC_INGEST_CLIENT_H_
