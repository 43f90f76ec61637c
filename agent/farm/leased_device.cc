#include "agent/farm/leased_device.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kShortestRest = absl::Milliseconds(200);
// Each look disturbs the device a little, and may be during another's launch.
constexpr absl::Duration kLongestRest = absl::Seconds(5);
constexpr absl::Duration kReleaseTimeout = absl::Seconds(15);
constexpr int kMostLostLeases = 3;

}  // namespace

// One wait, for at most `limit` from its first rest.
class LeasedDevice::Wait {
 public:
  Wait(const LeasedDevice& device, absl::Duration limit)
      : device_(device), limit_(limit) {}

  bool over() const { return waited() >= limit_; }
  std::string limit() const { return absl::FormatDuration(limit_); }

  // Says `what`, the first time, and sleeps until the next look is due.
  absl::Status Rest(const std::string& what) {
    if (!since_) {
      since_.emplace();
      device_.on_waiting_(true);
      PrintNote(
          absl::StrCat(device_.margin(), what, ", for at most ", limit()));
    }
    // Jobs that came at the same moment must not keep doing so.
    const double spread =
        0.5 + (std::stoi(RandomId().substr(0, 2), nullptr, 16) / 512.0);
    const absl::Duration rest =
        std::min(kShortestRest + waited() / 4, kLongestRest) * spread;
    if (WaitForStop(std::min(rest, limit_ - waited()))) {
      return absl::CancelledError("interrupted");
    }
    return absl::OkStatus();
  }

 private:
  absl::Duration waited() const {
    return since_ ? since_->elapsed() : absl::ZeroDuration();
  }

  const LeasedDevice& device_;
  const absl::Duration limit_;
  std::optional<Stopwatch> since_;
};

LeasedDevice::LeasedDevice(const DeviceEntry& entry, DeviceOptions options)
    : options_(std::move(options)), target_(entry.via, options_.sysfs) {}

absl::StatusOr<std::unique_ptr<LeasedDevice>> LeasedDevice::Open(
    const DeviceEntry& entry, DeviceOptions options) {
  std::unique_ptr<LeasedDevice> device(
      new LeasedDevice(entry, std::move(options)));
  ASSIGN_OR_RETURN(device->identity_, ReadIdentity(device->target_));
  const Identity& found = device->identity_;
  std::string name = entry.name;
  if (name.empty()) {
    name = found.serial.empty() ? found.host_name : found.serial;
    if (name.empty() || (device->target_.remote() && name == "localhost")) {
      return Invalid("the target has no name of its own; give one with ",
                     device->options_.one_of_many ? "`name`" : "--device");
    }
  }
  device->labels_["device"] = ToValidUtf8(name);
  device->labels_["device_type"] =
      ToValidUtf8(entry.type.empty() ? found.model : entry.type);
  device->lease_.emplace(device->target_, found, entry.name,
                         device->options_.lease);
  return device;
}

LeasedDevice::~LeasedDevice() {
  if (!ever_leased_) return;
  later_.push_back(lease_->ReleaseScript());
  // First, or a renewal that is under way could bring the lease back.
  lease_.reset();
  target_.Run(later_, {.timeout = kReleaseTimeout}).IgnoreError();
}

std::string LeasedDevice::margin() const {
  return options_.one_of_many ? Printable(name()) + ": " : "";
}

void LeasedDevice::NoteLost() {
  lost_ = true;
  lease_->Abandon();
}

void LeasedDevice::RunLater(std::string script) {
  later_.push_back(std::move(script) + "\n:");
}

absl::Status LeasedDevice::Tidy() {
  // One by one, since together they may be too long.
  for (; !later_.empty(); later_.erase(later_.begin())) {
    RETURN_IF_ERROR(target_.Run({later_.front()}).status());
  }
  return absl::OkStatus();
}

absl::Status LeasedDevice::Acquire() {
  for (Wait wait(*this, options_.lease_timeout); !lease_->held();) {
    supplied_ = false;
    ASSIGN_OR_RETURN(const auto holder, lease_->TryAcquire());
    if (!holder) break;
    if (wait.over()) {
      return absl::DeadlineExceededError(
          absl::StrCat("gave up after ", wait.limit(),
                       ": the device is still leased to ", *holder));
    }
    RETURN_IF_ERROR(wait.Rest("waiting for the lease of " + *holder));
  }
  ever_leased_ = true;
  if (supplied_ || options_.send.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int sent, SendFiles(target_, *lease_, options_.send));
  PrintNote(absl::StrCat(margin(), Counted(sent, "file"), " sent, ",
                         options_.send.size() - sent, " already there"));
  supplied_ = true;
  return absl::OkStatus();
}

absl::StatusOr<LeasedDevice::Readiness> LeasedDevice::WaitUntilFit(
    const std::vector<std::string>& scripts) {
  Wait fit(*this, options_.fit_timeout);
  Wait cool(*this, options_.cool_timeout);
  if (later_.size() > 1) RETURN_IF_ERROR(Tidy());
  while (true) {
    std::vector<std::string> all = StateScripts(target_);
    all.insert(all.begin(),
               {lease_->RenewScript(), later_.empty() ? ":" : later_.front()});
    all.insert(all.end(), scripts.begin(), scripts.end());
    ASSIGN_OR_RETURN(std::vector<std::string> outputs, target_.Run(all));
    later_.clear();
    const DeviceState state = ParseState(absl::MakeSpan(outputs).subspan(2));
    outputs.erase(outputs.begin(), outputs.end() - std::ssize(scripts));

    const std::optional<double>& now = state.conditions.temperature_celsius;
    const std::optional<double>& wanted = options_.cool_to_celsius;
    if (wanted && !now) {
      return Invalid(
          "--cool-to: the device has no temperature that can be read");
    }
    if (!state.unfit.empty() && !options_.allow_unfit) {
      if (fit.over()) {
        return absl::FailedPreconditionError(
            absl::StrCat("passed over after ", fit.limit(), ": ", state.unfit,
                         "; --allow-unfit launches regardless"));
      }
      RETURN_IF_ERROR(fit.Rest("waiting while " + state.unfit));
      continue;
    }
    if (wanted && now && *now > *wanted) {
      if (!cool.over()) {
        RETURN_IF_ERROR(cool.Rest(
            absl::StrFormat("cooling from %.1f °C to %.1f °C", *now, *wanted)));
        continue;
      }
      PrintWarning(
          absl::StrFormat("%sstill at %.1f °C after %s; launching anyway",
                          margin(), *now, cool.limit()));
    }
    return Readiness{state.conditions, std::move(outputs)};
  }
}

absl::StatusOr<LeasedDevice::Readiness> LeasedDevice::Prepare(
    const std::vector<std::string>& scripts) {
  const auto attempt = [&]() -> absl::StatusOr<Readiness> {
    // What was left running goes before anything else.
    if (lost_) RETURN_IF_ERROR(Tidy());
    RETURN_IF_ERROR(Acquire());
    return WaitUntilFit(scripts);
  };
  Wait back(*this, options_.reconnect_timeout);
  for (int lost_leases = 0;;) {
    absl::StatusOr<Readiness> ready = attempt();
    if (absl::IsAborted(ready.status()) && ++lost_leases < kMostLostLeases) {
      lease_->Abandon();
      continue;
    }
    if (!absl::IsUnavailable(ready.status())) {
      lost_ = false;
      on_waiting_(false);
      return ready;
    }
    NoteLost();
    if (back.over()) {
      return About("the device did not return in " + back.limit(),
                   ready.status());
    }
    RETURN_IF_ERROR(back.Rest("waiting for the device to return"));
  }
}

}  // namespace fleetprof
