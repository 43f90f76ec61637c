#include "server/access/quotas.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/retry.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kBurst = absl::Seconds(2);
constexpr absl::Duration kOverloadDelay = absl::Seconds(1);

}  // namespace

absl::Status RateLimit::Take(const std::string& client, absl::Time now) {
  if (per_second_ <= 0) return absl::OkStatus();
  const absl::MutexLock lock(&mu_);
  if (paid_at_.size() >= sweep_at_size_) {
    absl::erase_if(paid_at_, [now](const auto& at) { return at.second < now; });
    sweep_at_size_ = 2 * paid_at_.size() + 1024;
  }
  absl::Time& paid_at = paid_at_[client];
  const absl::Duration cost = absl::Seconds(1) / per_second_;
  // The upper bound forgives what a clock that was set back would charge.
  paid_at = std::clamp(paid_at, now, now + kBurst + cost);
  if (paid_at - now > kBurst) {
    return WithRetryDelay(absl::ResourceExhaustedError(absl::StrCat(
                              "this client is past the limit of ", per_second_,
                              " requests and runs a second")),
                          std::max(paid_at - now - kBurst, kOverloadDelay));
  }
  paid_at += cost;
  return absl::OkStatus();
}

absl::Status Pool::Lease::Grow(size_t amount) {
  if (amount == 0) return absl::OkStatus();
  // Waiting would never help, and an agent's later runs would wait behind it.
  if (amount_ + amount > pool_.size_ / 2) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is by itself past this server's limit of ",
                     pool_.size_ / 2, " ", pool_.what_, " for a client"));
  }
  const absl::MutexLock lock(&pool_.mu_);
  const auto held = pool_.used_by_.find(client_);
  const size_t own = held == pool_.used_by_.end() ? 0 : held->second;
  const bool past_share = own + amount > pool_.size_ / 2;
  if (past_share || pool_.used_ + amount > pool_.size_) {
    return WithRetryDelay(
        absl::ResourceExhaustedError(absl::StrCat(
            past_share ? "this client" : "the server", " is at its limit of ",
            past_share ? pool_.size_ / 2 : pool_.size_, " ", pool_.what_)),
        kOverloadDelay);
  }
  pool_.used_ += amount;
  pool_.used_by_[client_] = own + amount;
  amount_ += amount;
  return absl::OkStatus();
}

void Pool::Lease::Release() {
  if (amount_ == 0) return;
  const absl::MutexLock lock(&pool_.mu_);
  pool_.used_ -= amount_;
  const auto held = pool_.used_by_.find(client_);
  held->second -= std::exchange(amount_, 0);
  if (held->second == 0) pool_.used_by_.erase(held);
}

Turnstile::Pass::Pass(Turnstile& turnstile) : turnstile_(turnstile) {
  const absl::MutexLock lock(&turnstile_.mu_);
  while (turnstile_.free_ == 0) turnstile_.freed_.Wait(&turnstile_.mu_);
  --turnstile_.free_;
}

Turnstile::Pass::~Pass() {
  const absl::MutexLock lock(&turnstile_.mu_);
  ++turnstile_.free_;
  turnstile_.freed_.Signal();
}

}  // namespace fleetprof
