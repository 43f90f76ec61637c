#ifndef FLEETPROF_SCHEMA_NPU_JOBS_H_
#define FLEETPROF_SCHEMA_NPU_JOBS_H_

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "schema/npu/sample.h"

namespace fleetprof::npu {

// One execution of a command stream.
struct Job {
  // False if its last sample was lost, so that its length is unknown.
  bool ended() const { return samples.back().finished() || faulted(); }
  bool faulted() const { return samples.back().faulted(); }

  // At least one, in order of cycles, all counting the same events.
  std::vector<Sample> samples;
};

// Cuts a series of samples into jobs. Counters start from 0 in each job, so
// its last sample holds its totals however many before it were lost.
class JobSplitter {
 public:
  explicit JobSplitter(std::function<void(const Job&)> on_job)
      : on_job_(std::move(on_job)) {}

  // A job is handed on as soon as its last sample is here.
  void Add(Sample sample);

  // Hands on the open job, ended or not. The next sample starts a new one.
  void Cut();

 private:
  bool InsertOvertaken(const Sample& sample);

  std::function<void(const Job&)> on_job_;
  Job open_;
  std::optional<Sample> last_end_;  // Until another job starts.
};

}  // namespace fleetprof::npu

#endif  // FLEETPROF_SCHEMA_NPU_JOBS_H_
