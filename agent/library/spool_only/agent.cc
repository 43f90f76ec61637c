#include "fleetprof/agent.h"

#include <utility>

#include "agent/library/core.h"

namespace fleetprof::agent {

Agent::Agent(Options options)
    : core_(internal::Core::Start(std::move(options),
                                  /*make_courier=*/nullptr)) {}

}  // namespace fleetprof::agent
