#ifndef FLEETPROF_SERVER_SESSION_H_
#define FLEETPROF_SERVER_SESSION_H_

#include <functional>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "base/status.h"
#include "google/protobuf/message.h"
#include "server/call.h"

namespace fleetprof {

// Gives a promised answer, once and from any thread. A failure ends the call in
// its place.
using Answer =
    std::function<void(const absl::Status&, const google::protobuf::Message&)>;

class Answers {
 public:
  virtual ~Answers() = default;

  // Answers go out in the order in which they were promised or written.
  virtual Answer Promise() = 0;
};

// The work of a gRPC call that has no thread while it waits for its client or
// the store, since a farm makes thousands at once. Its functions are called one
// at a time. A failure ends the call, after the answers that were promised.
class Session {
 public:
  virtual ~Session() = default;

  // A request has come, which `call` reads.
  virtual absl::Status Take(Call& call, Answers& answers) = 0;
  // A stream's client has sent its last.
  virtual absl::Status End(Call& /*call*/) { return absl::OkStatus(); }
};

using SessionMaker = std::function<std::unique_ptr<Session>()>;

// Sessions in which `function` takes each request, the Call and its Answer.
template <typename Request>
SessionMaker AnswerEach(
    std::function<void(Request&, Call&, const Answer&)> function) {
  class Each : public Session {
   public:
    explicit Each(decltype(function) answer) : answer_(std::move(answer)) {}

    absl::Status Take(Call& call, Answers& answers) override {
      Request request;
      RETURN_IF_ERROR(call.Read(&request));
      answer_(request, call, answers.Promise());
      return absl::OkStatus();
    }

   private:
    const decltype(function) answer_;
  };
  return [function = std::move(function)] {
    return std::make_unique<Each>(function);
  };
}

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_SESSION_H_
