#include "agent/upload/gated_channel.h"

#include <utility>

#include "absl/time/clock.h"

namespace fleetprof {

class GatedChannel::Stream : public RpcStream {
 public:
  Stream(GatedChannel* gate, std::unique_ptr<RpcStream> inner)
      : gate_(*gate), inner_(std::move(inner)) {
    const absl::MutexLock lock(&gate_.mutex_);
    gate_.streams_.insert(inner_.get());
    if (gate_.closed_) inner_->Cancel();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override {
    const absl::MutexLock lock(&gate_.mutex_);
    gate_.streams_.erase(inner_.get());
  }

  bool Write(const google::protobuf::Message& message) override {
    return gate_.Pass() && Noted(inner_->Write(message));
  }
  bool Read(google::protobuf::Message* message) override {
    return Noted(inner_->Read(message));
  }
  void WritesDone() override { inner_->WritesDone(); }
  absl::Status Finish() override { return inner_->Finish(); }
  void Cancel() override { inner_->Cancel(); }

 private:
  bool Noted(bool moved) {
    const absl::MutexLock lock(&gate_.mutex_);
    if (moved) gate_.last_activity_ = absl::Now();
    return moved;
  }

  GatedChannel& gate_;
  const std::unique_ptr<RpcStream> inner_;
};

GatedChannel::GatedChannel(std::unique_ptr<Channel> inner)
    : inner_(std::move(inner)) {}

std::unique_ptr<RpcStream> GatedChannel::Open(const std::string& method,
                                              absl::Duration timeout) {
  if (!Pass())
    return std::make_unique<FailedStream>(absl::CancelledError("stopping"));
  return std::make_unique<Stream>(this, inner_->Open(method, timeout));
}

void GatedChannel::SetHeld(bool held) {
  const absl::MutexLock lock(&mutex_);
  held_ = held;
}

void GatedChannel::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
  for (RpcStream* stream : streams_) stream->Cancel();
}

bool GatedChannel::Pass() {
  const auto open = [this] { return closed_ || !held_; };
  const absl::MutexLock lock(&mutex_, absl::Condition(&open));
  return !closed_;
}

absl::Time GatedChannel::last_activity() const {
  const absl::MutexLock lock(&mutex_);
  return last_activity_;
}

}  // namespace fleetprof
