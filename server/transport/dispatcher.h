#ifndef FLEETPROF_SERVER_TRANSPORT_DISPATCHER_H_
#define FLEETPROF_SERVER_TRANSPORT_DISPATCHER_H_

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "base/workers.h"
#include "server/access/gate.h"
#include "server/access/quotas.h"
#include "server/router.h"

namespace fleetprof {

// Admits calls and has threads for their work, whichever protocol brought them.
class Dispatcher {
 public:
  // Sessions work on `for_sessions`.
  Dispatcher(const Router& router, Gate& gate, Workers& for_sessions,
             size_t max_connections);

  // The call's place among those in progress. Queries have few of their own.
  absl::StatusOr<Pool::Lease> PlaceFor(const Router::Route& route,
                                       const Caller& caller);
  // Its place while its request is on its way.
  absl::StatusOr<Pool::Lease> PlaceToWait(const Caller& caller);

  // Turns an exception into INTERNAL.
  static absl::Status Guarded(absl::string_view name,
                              absl::FunctionRef<absl::Status()> work);

  // From now on calls are told to end. Call it once.
  void BeginStop();
  // UNAVAILABLE after BeginStop.
  absl::Status Running() const;
  // When calls that have not ended are cut off: never, before BeginStop.
  absl::Time Deadline() const;
  // How long a client may leave a call without sending or taking a byte.
  absl::Duration Patience() const;

  const Router& router() const { return router_; }
  Gate& gate() const { return gate_; }
  Workers& for_sessions() const { return for_sessions_; }
  Workers& for_handlers() { return for_handlers_; }

 private:
  const Router& router_;
  Gate& gate_;
  Workers& for_sessions_;
  Pool calls_;
  Pool queries_;
  absl::Time deadline_;  // Set before the next.
  std::atomic<bool> stopping_ = false;
  // The places of calls, and of HTTP connections, bound these.
  Workers for_handlers_{SIZE_MAX, Workers::Manner::kPrompt};
};

// A call from another process.
class RemoteCall : public Call {
 public:
  explicit RemoteCall(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  absl::Status Alive() final;

 protected:
  virtual bool ClientHasGone() = 0;

  Dispatcher& dispatcher_;

 private:
  std::atomic<int64_t> next_check_ns_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_DISPATCHER_H_
