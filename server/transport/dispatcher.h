#ifndef FLEETPROF_SERVER_TRANSPORT_DISPATCHER_H_
#define FLEETPROF_SERVER_TRANSPORT_DISPATCHER_H_

#include <atomic>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/access/gate.h"
#include "server/access/quotas.h"
#include "server/router.h"

namespace fleetprof {

// How long a client may leave a call without sending or taking a byte.
inline constexpr absl::Duration kStallTimeout = absl::Minutes(2);

// Admits calls and runs their handlers, whichever protocol brought them.
class Dispatcher {
 public:
  Dispatcher(const Router& router, Gate& gate);

  absl::Status Serve(const Router::Route& route, const Credentials& credentials,
                     Call& call);

  // From now on calls are told to end.
  void BeginStop() { stopping_ = true; }
  // UNAVAILABLE after BeginStop.
  absl::Status Running() const;

  const Router& router() const { return router_; }
  Gate& gate() const { return gate_; }

 private:
  const Router& router_;
  Gate& gate_;
  Pool calls_;
  Pool queries_;
  std::atomic<bool> stopping_ = false;
};

// A call from another process.
class RemoteCall : public Call {
 public:
  explicit RemoteCall(const Dispatcher& dispatcher) : dispatcher_(dispatcher) {}
  absl::Status Alive() final;

 protected:
  virtual bool ClientHasGone() = 0;

  const Dispatcher& dispatcher_;

 private:
  std::atomic<int64_t> next_check_ns_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_DISPATCHER_H_
