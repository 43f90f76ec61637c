#ifndef FLEETPROF_SERVER_METRICS_SERVER_METRICS_H_
#define FLEETPROF_SERVER_METRICS_SERVER_METRICS_H_

#include <cstddef>
#include <memory>
#include <string>

#include "absl/time/time.h"
#include "server/services.h"

namespace fleetprof {

struct RetentionPass;

// The server's own work. Safe to call from any thread.
class IngestMetrics {
 public:
  enum class Result { kAccepted, kDuplicate, kRefused, kError };

  IngestMetrics();
  ~IngestMetrics();

  void CountRun(Result result, size_t payload_bytes);
  void ObserveCommit(absl::Duration duration);
  std::shared_ptr<prometheus::Collectable> collectable() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

// What retention has done. Safe to call from any thread.
class RetentionMetrics {
 public:
  RetentionMetrics();
  ~RetentionMetrics();

  void Count(const RetentionPass& pass);
  std::shared_ptr<prometheus::Collectable> collectable() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

// The store's size and health, and what each device last said.
void AddStoreMetrics(Services& services);

// Every series, in Prometheus' text format.
std::string Scrape(const Services& services);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_METRICS_SERVER_METRICS_H_
