#ifndef FLEETPROF_BENCH_INGEST_FARM_H_
#define FLEETPROF_BENCH_INGEST_FARM_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "fleetprof/v1/ingest.pb.h"

namespace fleetprof::bench {

struct FarmSpec {
  std::string dump;  // In the corpus's etdump folder, without the ending.
  int programs = 20;
  int extra_labels = 0;
  bool skeletons_repeat = true;
};

// The runs of 1,000 devices over 50 builds: a real dump with fresh times, and
// with one kernel renamed for each program. Safe to use from many threads.
class Farm {
 public:
  explicit Farm(FarmSpec spec);

  // A run that no other `serial` gives.
  void Fill(uint64_t serial, v1::PushRequest* run) const;
  // The same as an agent sends it. The skeleton goes with it unless its hash is
  // in `sent`, to which it is added.
  void FillSplit(uint64_t serial, std::set<std::string>* sent,
                 v1::PushStreamRequest* request) const;

  double events_a_run() const { return events_; }

 private:
  uint64_t ProgramOf(uint64_t serial) const {
    return serial / 7 % spec_.programs;
  }
  void Rename(uint64_t tag, std::string* dump) const;
  void Describe(uint64_t serial, v1::PushRequest* run) const;

  FarmSpec spec_;
  std::vector<std::string> launches_;
  std::vector<size_t> renamed_;              // Where the kernel's name is.
  std::vector<std::string> stamps_;          // Of each launch.
  std::vector<v1::SplitPayload> skeletons_;  // Of each program.
  double events_ = 0;
};

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_INGEST_FARM_H_
