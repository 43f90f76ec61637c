#include "server/router.h"

#include <cstdlib>

#include "base/log.h"
#include "fleetprof/v1/services.pb.h"

namespace fleetprof {
namespace {

const google::protobuf::FileDescriptor& ServicesFile() {
  // The file defines no message, so naming its table is what gets it linked.
  return *google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
      descriptor_table_fleetprof_2fv1_2fservices_2eproto.filename);
}

}  // namespace

Router::Route& Router::Add(const std::string& name) {
  const size_t slash = name.find('/');
  const auto* service = ServicesFile().FindServiceByName(name.substr(0, slash));
  const auto* method = service == nullptr
                           ? nullptr
                           : service->FindMethodByName(name.substr(slash + 1));
  if (method == nullptr) {
    LogError("a handler names no RPC", {{"name", name}});
    std::abort();
  }
  return routes_[name] = {method};
}

}  // namespace fleetprof
