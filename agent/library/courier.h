#ifndef FLEETPROF_AGENT_LIBRARY_COURIER_H_
#define FLEETPROF_AGENT_LIBRARY_COURIER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "agent/spool/spool.h"
#include "fleetprof/agent.h"

namespace fleetprof::agent::internal {

// Takes runs from the spool to the server. It is all that the spool-only form
// of the library lacks. Thread-safe.
class Courier {
 public:
  struct Counts {
    uint64_t sent = 0;
    uint64_t refused = 0;
  };

  virtual ~Courier() = default;

  virtual void Wake() = 0;
  virtual void SetHeld(bool held) = 0;
  // Returns why the spool is not empty yet, or an empty string. Unless
  // `persistent`, it soon gives up on a server that does not answer.
  virtual std::string Flush(std::chrono::steady_clock::time_point deadline,
                            bool persistent) = 0;
  virtual Counts counts() const = 0;
};

using CourierFactory = std::unique_ptr<Courier> (*)(const Options& options,
                                                    spool::Spool* spool);

}  // namespace fleetprof::agent::internal

#endif  // FLEETPROF_AGENT_LIBRARY_COURIER_H_
