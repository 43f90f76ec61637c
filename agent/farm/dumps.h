#ifndef FLEETPROF_AGENT_FARM_DUMPS_H_
#define FLEETPROF_AGENT_FARM_DUMPS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/farm/mirror.h"

namespace fleetprof {

// The dumps that a launch wrote to one `--collect`. Nothing on the target is
// changed. The steps are apart so that several can share the mirror's round
// trips: Copy comes after each.
class WrittenDumps {
 public:
  // Asks `mirror`, which must outlive it, for them and their sidecars.
  WrittenDumps(const std::string& pattern, const Listing& before,
               const Listing& after, Mirror& mirror);

  // Gives their paths on this machine, and asks for what the sidecars attach.
  absl::StatusOr<std::vector<std::string>> Find() const;

 private:
  void WantAttachments(const std::string& root, const std::string& dump) const;
  bool WasWritten(const std::string& path) const;

  Mirror& mirror_;
  Listing written_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_DUMPS_H_
