#include "fleetprof/agent.h"

#include <utility>

#include "absl/time/clock.h"
#include "agent/library/core.h"
#include "agent/upload/uploader.h"

namespace fleetprof::agent {
namespace {

UploaderOptions ForUploader(const Options& options) {
  return {.server = options.server,
          // Other processes' runs can wait; an app's thread should sleep.
          .poll = absl::Seconds(30),
          .labels = options.labels,
          .sysfs = options.sysfs,
          .warn = [&options](const std::string& text) {
            internal::Warn(options, text);
          }};
}

class GrpcCourier : public internal::Courier {
 public:
  // `options` and `spool` must outlive it.
  GrpcCourier(const Options& options, spool::Spool* spool)
      : uploader_(spool,
                  Connect({.address = options.server, .token = options.token}),
                  ForUploader(options)) {}

  static std::unique_ptr<Courier> Make(const Options& options,
                                       spool::Spool* spool) {
    return std::make_unique<GrpcCourier>(options, spool);
  }

  void Wake() override { uploader_.Wake(); }
  void SetHeld(bool held) override { uploader_.SetHeld(held); }

  std::string Flush(std::chrono::steady_clock::time_point deadline,
                    bool persistent) override {
    const absl::Status flushed = uploader_.Flush(
        absl::Now() +
            absl::FromChrono(deadline - std::chrono::steady_clock::now()),
        persistent ? absl::InfiniteDuration() : absl::Seconds(1));
    if (flushed.ok()) return "";
    return flushed.message().empty() ? flushed.ToString()
                                     : std::string(flushed.message());
  }

  Counts counts() const override {
    const Uploader::Progress progress = uploader_.progress();
    return {.sent = progress.sent, .refused = progress.set_aside};
  }

 private:
  Uploader uploader_;
};

}  // namespace

Agent::Agent(Options options)
    : core_(internal::Core::Start(std::move(options), GrpcCourier::Make)) {}

}  // namespace fleetprof::agent
