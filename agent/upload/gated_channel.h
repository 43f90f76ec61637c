#ifndef FLEETPROF_AGENT_UPLOAD_GATED_CHANNEL_H_
#define FLEETPROF_AGENT_UPLOAD_GATED_CHANNEL_H_

#include <memory>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "proto/rpc/channel.h"

namespace fleetprof {

// A channel whose calls another thread can pause and end.
class GatedChannel : public Channel {
 public:
  explicit GatedChannel(std::unique_ptr<Channel> inner);

  std::unique_ptr<RpcStream> Open(const std::string& method,
                                  absl::Duration timeout) override;

  // While held, calls wait before they start and before each message.
  void SetHeld(bool held);
  // Cancels all calls, later ones too.
  void Close();
  // Waits while the channel is held. False once it is closed.
  bool Pass();
  // When a message last went out or came in.
  absl::Time last_activity() const;

 private:
  class Stream;

  const std::unique_ptr<Channel> inner_;
  mutable absl::Mutex mutex_;
  bool held_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time last_activity_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<RpcStream*> streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_GATED_CHANNEL_H_
