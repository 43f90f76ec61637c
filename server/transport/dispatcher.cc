#include "server/transport/dispatcher.h"

#include <algorithm>
#include <exception>

#include "absl/time/clock.h"
#include "base/log.h"
#include "google/protobuf/descriptor.h"

namespace fleetprof {
namespace {

constexpr size_t kLeastCalls = 8192;
constexpr size_t kMaxQueries = 64;
constexpr absl::Duration kDrainTimeout = absl::Seconds(15);
// Asking the transport costs a system call, and scans ask for every run.
constexpr int64_t kCheckIntervalNs = 5'000'000;

absl::StatusOr<Pool::Lease> PlaceIn(Pool& pool, const Caller& caller) {
  Pool::Lease place(pool, caller.client);
  RETURN_IF_ERROR(place.Grow(1));
  return place;
}

}  // namespace

Dispatcher::Dispatcher(const Router& router, Gate& gate, Workers& for_sessions,
                       size_t max_connections)
    : router_(router),
      gate_(gate),
      for_sessions_(for_sessions),
      calls_(std::max(kLeastCalls, max_connections), "calls in progress"),
      queries_(kMaxQueries, "queries in progress") {}

void Dispatcher::BeginStop() {
  deadline_ = absl::Now() + kDrainTimeout;
  stopping_ = true;
}

absl::Time Dispatcher::Deadline() const {
  return stopping_ ? deadline_ : absl::InfiniteFuture();
}

absl::Duration Dispatcher::Patience() const {
  return stopping_ ? absl::Milliseconds(500) : absl::Minutes(2);
}

absl::Status Dispatcher::Running() const {
  return stopping_ ? absl::UnavailableError("the server is stopping")
                   : absl::OkStatus();
}

absl::StatusOr<Pool::Lease> Dispatcher::PlaceFor(const Router::Route& route,
                                                 const Caller& caller) {
  const bool works = route.method->service()->name() == "Query" &&
                     route.method->name() != "FollowRuns";
  return PlaceIn(works ? queries_ : calls_, caller);
}

absl::StatusOr<Pool::Lease> Dispatcher::PlaceToWait(const Caller& caller) {
  return PlaceIn(calls_, caller);
}

absl::Status Dispatcher::Guarded(absl::string_view name,
                                 absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::exception& error) {
    LogError("a call failed", {{"method", name}, {"reason", error.what()}});
    return absl::InternalError(error.what());
  }
}

absl::Status RemoteCall::Alive() {
  RETURN_IF_ERROR(dispatcher_.Running());
  RETURN_IF_ERROR(caller.StillAdmitted());
  const int64_t now = absl::GetCurrentTimeNanos();
  if (now < next_check_ns_) return absl::OkStatus();
  if (ClientHasGone()) return absl::CancelledError("the client has gone");
  next_check_ns_ = now + kCheckIntervalNs;
  return absl::OkStatus();
}

}  // namespace fleetprof
