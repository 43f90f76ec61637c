#ifndef FLEETPROF_SERVER_ACCESS_QUOTAS_H_
#define FLEETPROF_SERVER_ACCESS_QUOTAS_H_

#include <cstddef>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

// What keeps one client from using up the server. Going past a quota is
// RESOURCE_EXHAUSTED with a delay. All is safe to call from any thread.
namespace fleetprof {

// Lets each client make `per_second` requests, and save up two seconds' worth.
class RateLimit {
 public:
  // 0 is no limit.
  explicit RateLimit(double per_second) : per_second_(per_second) {}

  absl::Status Take(const std::string& client, absl::Time now)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  const double per_second_;
  absl::Mutex mu_;
  // When each client's earlier requests will have been paid off.
  absl::flat_hash_map<std::string, absl::Time> paid_at_ ABSL_GUARDED_BY(mu_);
  size_t sweep_at_size_ ABSL_GUARDED_BY(mu_) = 0;
};

// An amount that is shared out, of which one client gets at most half.
class Pool {
 public:
  // A client's hold on part of the pool, given back on destruction.
  class Lease {
   public:
    Lease(Pool& pool, std::string client)
        : pool_(pool), client_(std::move(client)) {}
    Lease(Lease&& other) noexcept
        : pool_(other.pool_),
          client_(std::move(other.client_)),
          amount_(std::exchange(other.amount_, 0)) {}
    ~Lease() { Release(); }

    absl::Status Grow(size_t amount);
    void Release();

   private:
    Pool& pool_;
    std::string client_;
    size_t amount_ = 0;
  };

  // `what` names the amount in messages, as "bytes in flight".
  Pool(size_t size, std::string what) : size_(size), what_(std::move(what)) {}

 private:
  const size_t size_;
  const std::string what_;
  absl::Mutex mu_;
  size_t used_ ABSL_GUARDED_BY(mu_) = 0;
  absl::flat_hash_map<std::string, size_t> used_by_ ABSL_GUARDED_BY(mu_);
};

// Lets a few threads in at a time, and makes the rest wait.
class Turnstile {
 public:
  class Pass {
   public:
    explicit Pass(Turnstile& turnstile);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

   private:
    Turnstile& turnstile_;
  };

  explicit Turnstile(size_t places) : free_(places) {}

 private:
  absl::Mutex mu_;
  absl::CondVar freed_;
  size_t free_ ABSL_GUARDED_BY(mu_);
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_ACCESS_QUOTAS_H_
