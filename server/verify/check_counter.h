#ifndef FLEETPROF_SERVER_VERIFY_CHECK_COUNTER_H_
#define FLEETPROF_SERVER_VERIFY_CHECK_COUNTER_H_

#include <memory>
#include <vector>

#include "fleetprof/v1/run.pb.h"
#include "prometheus/collectable.h"
#include "prometheus/counter.h"
#include "prometheus/family.h"
#include "proto/values.h"
#include "server/metrics/series_cap.h"
#include "server/services.h"

namespace fleetprof {

// fleetprof_output_checks_total. Safe to call from any thread.
class CheckCounter : public prometheus::Collectable {
 public:
  // The server's one counter, which the first call adds to its metrics.
  static std::shared_ptr<CheckCounter> Of(Services& services);

  CheckCounter();

  // Counts nothing for CHECK_UNSPECIFIED.
  void Count(const Labels& run, v1::Outcome::Check check);

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  SeriesCap cap_;
  prometheus::Family<prometheus::Counter> checks_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_VERIFY_CHECK_COUNTER_H_
