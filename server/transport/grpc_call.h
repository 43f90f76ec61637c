#ifndef FLEETPROF_SERVER_TRANSPORT_GRPC_CALL_H_
#define FLEETPROF_SERVER_TRANSPORT_GRPC_CALL_H_

#include <grpcpp/generic/async_generic_service.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "server/transport/dispatcher.h"

namespace fleetprof {

// One gRPC call of any kind. It takes a thread only while its route is at work
// on a request, and keeps itself alive until gRPC is done with it.
class GrpcCall final : public grpc::ServerGenericBidiReactor,
                       public RemoteCall,
                       public Answers,
                       public std::enable_shared_from_this<GrpcCall> {
 public:
  GrpcCall(Dispatcher& dispatcher, grpc::GenericCallbackServerContext& context,
           std::function<void(GrpcCall*)> on_done);

  // Call one of these two, once. An `open` route needs no token.
  void Start(const Router::Route& route, bool open);
  void Refuse(absl::Status why);

  // Ends it if it has waited for its client since before `limit`. Not after
  // `on_done`.
  void GiveUpIfWaitingSince(absl::Time limit) ABSL_LOCKS_EXCLUDED(mu_);

  absl::Status Read(google::protobuf::Message* request) override;
  absl::Status Write(const google::protobuf::Message& response) override
      ABSL_LOCKS_EXCLUDED(mu_);
  Answer Promise() override ABSL_LOCKS_EXCLUDED(mu_);

 private:
  class Promised;

  using Outcome = absl::StatusOr<grpc::ByteBuffer>;
  enum class Step { kNone, kRead, kWrite, kFinish };

  void OnReadDone(bool ok) override ABSL_LOCKS_EXCLUDED(mu_);
  void OnWriteDone(bool ok) override ABSL_LOCKS_EXCLUDED(mu_);
  void OnCancel() override ABSL_LOCKS_EXCLUDED(mu_);
  void OnDone() override;
  bool ClientHasGone() override { return gone_; }

  absl::Status Admit(bool open);
  absl::Status AdmitWork(bool has_request);
  // On a worker, with a request or, if the client has sent its last, without.
  void Work(bool has_request) ABSL_LOCKS_EXCLUDED(mu_);
  void Fulfil(uint64_t number, Outcome outcome) ABSL_LOCKS_EXCLUDED(mu_);
  // The first reason to end counts.
  void End(absl::Status status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  Step NextStep() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Tells gRPC what can be done now. One thread does so at a time, so that
  // nothing follows the finish.
  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void FinishWith(const absl::Status& status);

  grpc::GenericCallbackServerContext& context_;
  const std::function<void(GrpcCall*)> on_done_;
  std::shared_ptr<GrpcCall> self_;
  const Router::Route* route_ = nullptr;
  std::optional<Pool::Lease> place_;
  std::unique_ptr<Session> session_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
  std::atomic<bool> gone_ = false;

  absl::Mutex mu_;
  absl::CondVar written_;
  // In order, from the number `first_answer_` on. Unset while only promised.
  std::deque<std::optional<Outcome>> answers_ ABSL_GUARDED_BY(mu_);
  uint64_t first_answer_ ABSL_GUARDED_BY(mu_) = 0;
  std::optional<absl::Time> reading_since_ ABSL_GUARDED_BY(mu_);
  std::optional<absl::Time> writing_since_ ABSL_GUARDED_BY(mu_);
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mu_);
  bool working_ ABSL_GUARDED_BY(mu_) = false;
  bool advancing_ ABSL_GUARDED_BY(mu_) = false;
  bool finished_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_GRPC_CALL_H_
