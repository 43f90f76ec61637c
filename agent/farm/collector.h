#ifndef FLEETPROF_AGENT_FARM_COLLECTOR_H_
#define FLEETPROF_AGENT_FARM_COLLECTOR_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/farm/mirror.h"
#include "agent/farm/target.h"
#include "agent/outbox/outbox.h"
#include "base/bytes.h"
#include "schema/source/submission.h"

// Takes runs from the spool of a command that has the agent library.
namespace fleetprof {

// Moves the runs of a spool on the target into the outbox, and says how many.
// Each is deleted there only once it is safe here.
absl::StatusOr<int> PullSpool(const Target& target, const std::string& folder,
                              Outbox& outbox);

// The runs that one launch added to a spool.
class WrittenSpool {
 public:
  // Asks `mirror`, which must outlive it, for them and their artifacts.
  WrittenSpool(std::string folder, const Listing& before, const Listing& after,
               Mirror& mirror);
  // For a spool on this machine that only the launch has used.
  WrittenSpool(std::string folder, const Mirror& mirror);

  // After the mirror's Copy: adds the runs, oldest first, and their paths on
  // the target. One that cannot be read is an error, and costs no other.
  absl::Status Read(std::vector<Submission>* runs,
                    std::vector<std::string>* paths);

 private:
  absl::StatusOr<Submission> ReadRun(const std::string& path);
  absl::StatusOr<Bytes> Shared(const std::string& sha256);

  const std::string folder_;
  const Mirror& mirror_;
  std::set<std::string> paths_;
  std::map<std::string, Bytes> shared_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_COLLECTOR_H_
