#ifndef FLEETPROF_SERVER_TRANSPORT_REFLECTION_H_
#define FLEETPROF_SERVER_TRANSPORT_REFLECTION_H_

#include <string>

#include "server/router.h"

namespace fleetprof {

// gRPC's own reflection knows only of services with generated code.
Router::Route ReflectionRoute(const Router& router);

bool IsReflectionPath(const std::string& path);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_REFLECTION_H_
