#ifndef FLEETPROF_BENCH_INGEST_LOAD_H_
#define FLEETPROF_BENCH_INGEST_LOAD_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "bench/ingest/farm.h"

namespace fleetprof::bench {

struct LoadSpec {
  int connections = 8;
  int window = 32;           // Runs that each sends ahead of their answers.
  double runs_a_second = 0;  // In all; 0 is as fast as they are taken.
  bool by_skeleton = false;
};

// Agents that push for as long as this object lives.
class Load {
 public:
  Load(const std::string& address, const Farm& farm, LoadSpec spec = {});

  uint64_t acknowledged() const { return acknowledged_; }
  // Lets every connection get going, and then counts for `seconds`.
  double RunsASecond(double seconds) const;
  void AwaitRuns(uint64_t count) const;
  // Waits for the answers that are due.
  void Stop();

 private:
  void Push(const std::stop_token& stop, const std::string& address,
            const Farm& farm);

  const LoadSpec spec_;
  std::atomic<uint64_t> acknowledged_ = 0;
  std::atomic<int> started_ = 0;
  std::vector<std::jthread> agents_;
};

// The rate of a store with a row for each event, as durable as ours. It is
// called directly, and pays for no RPC.
double RowPerEventRunsASecond(const Farm& farm, double seconds);

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_INGEST_LOAD_H_
