#include "server/router.h"

#include <cstdlib>

#include "base/limits.h"
#include "base/log.h"
#include "fleetprof/v1/run.pb.h"
#include "fleetprof/v1/services.pb.h"

namespace fleetprof {
namespace {

const google::protobuf::FileDescriptor& ServicesFile() {
  // The file defines no message, so naming its table is what gets it linked.
  return *google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
      descriptor_table_fleetprof_2fv1_2fservices_2eproto.filename);
}

}  // namespace

absl::Status Call::WriteChunks(absl::string_view data) {
  v1::Chunk chunk;
  for (size_t at = 0; at < data.size(); at += kChunkBytes) {
    const absl::string_view piece = data.substr(at, kChunkBytes);
    chunk.set_data(piece.data(), piece.size());
    RETURN_IF_ERROR(Write(chunk));
  }
  return absl::OkStatus();
}

absl::Status Call::StillAdmitted() const {
  return caller.revoked != nullptr && *caller.revoked
             ? absl::UnauthenticatedError("the token has been revoked")
             : absl::OkStatus();
}

void Router::Add(const std::string& name, Handler handler) {
  const size_t slash = name.find('/');
  const auto* service = ServicesFile().FindServiceByName(name.substr(0, slash));
  const auto* method = service == nullptr
                           ? nullptr
                           : service->FindMethodByName(name.substr(slash + 1));
  if (method == nullptr) {
    LogError("a handler names no RPC", {{"name", name}});
    std::abort();
  }
  routes_[name] = {method, std::move(handler)};
}

}  // namespace fleetprof
