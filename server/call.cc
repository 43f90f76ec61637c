#include "server/call.h"

#include "base/limits.h"
#include "base/status.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

absl::Status Call::WriteChunks(absl::string_view data) {
  v1::Chunk chunk;
  for (size_t at = 0; at < data.size(); at += kChunkBytes) {
    const absl::string_view piece = data.substr(at, kChunkBytes);
    chunk.set_data(piece.data(), piece.size());
    RETURN_IF_ERROR(Write(chunk));
  }
  return absl::OkStatus();
}

absl::Status Caller::StillAdmitted() const {
  return revoked != nullptr && *revoked
             ? absl::UnauthenticatedError("the token has been revoked")
             : absl::OkStatus();
}

}  // namespace fleetprof
