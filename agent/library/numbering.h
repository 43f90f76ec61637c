#ifndef FLEETPROF_AGENT_LIBRARY_NUMBERING_H_
#define FLEETPROF_AGENT_LIBRARY_NUMBERING_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "agent/library/description.h"

namespace fleetprof::agent::internal {

// Counts each method's inferences over a launch's runs. Without that, the
// server would take the first inference of every run for a cold one.
class Numbering {
 public:
  // Notes in `run` where its inferences fall, unless it says so itself. It
  // knows ETDumps, lists of times and a reported `latency`.
  void Apply(const Labels& agent_labels, QueuedRun* run);

 private:
  // By model, backend and method.
  std::map<std::array<std::string, 3>, uint64_t> counts_;
};

}  // namespace fleetprof::agent::internal

#endif  // FLEETPROF_AGENT_LIBRARY_NUMBERING_H_
