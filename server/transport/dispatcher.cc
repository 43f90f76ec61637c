#include "server/transport/dispatcher.h"

#include <exception>

#include "absl/time/clock.h"
#include "base/log.h"
#include "google/protobuf/descriptor.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxCalls = 8192;
constexpr size_t kMaxQueries = 64;
// Asking the transport costs a system call, and scans ask for every run.
constexpr int64_t kCheckIntervalNs = 5'000'000;

}  // namespace

Dispatcher::Dispatcher(const Router& router, Gate& gate)
    : router_(router),
      gate_(gate),
      calls_(kMaxCalls, "calls in progress"),
      queries_(kMaxQueries, "queries in progress") {}

absl::Status Dispatcher::Running() const {
  return stopping_ ? absl::UnavailableError("the server is stopping")
                   : absl::OkStatus();
}

absl::Status Dispatcher::Serve(const Router::Route& route,
                               const Credentials& credentials, Call& call) {
  RETURN_IF_ERROR(Running());
  ASSIGN_OR_RETURN(call.caller, gate_.Admit(credentials, route));
  const bool works = route.method->service()->name() == "Query" &&
                     route.method->name() != "FollowRuns";
  Pool::Lease place(works ? queries_ : calls_, call.caller.client);
  RETURN_IF_ERROR(place.Grow(1));
  try {
    return route.handler(call);
  } catch (const std::exception& error) {
    LogError("a call failed",
             {{"method", route.method->name()}, {"reason", error.what()}});
    return absl::InternalError(error.what());
  }
}

absl::Status RemoteCall::Alive() {
  RETURN_IF_ERROR(dispatcher_.Running());
  RETURN_IF_ERROR(StillAdmitted());
  const int64_t now = absl::GetCurrentTimeNanos();
  if (now < next_check_ns_) return absl::OkStatus();
  if (ClientHasGone()) return absl::CancelledError("the client has gone");
  next_check_ns_ = now + kCheckIntervalNs;
  return absl::OkStatus();
}

}  // namespace fleetprof
