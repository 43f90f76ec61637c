#ifndef FLEETPROF_CLI_GIT_REPOSITORY_H_
#define FLEETPROF_CLI_GIT_REPOSITORY_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetprof/v1/builds.pb.h"

namespace fleetprof {

// Reads a repository through the program `git`, and never changes it.
class Repository {
 public:
  explicit Repository(std::string folder) : folder_(std::move(folder)) {}

  // The whole hash of the commit that `revision` names.
  absl::StatusOr<std::string> Resolve(const std::string& revision) const;
  // The branch that it names; empty if none, as for a detached head.
  std::string BranchOf(const std::string& revision) const;
  bool IsShallow() const;

  // Up to `most` of these commits and their ancestors, latest first. Those that
  // the repository lacks are passed over. Parents are the true ones, even at
  // the edge of a shallow clone.
  absl::StatusOr<std::vector<v1::Commit>> History(
      const std::vector<std::string>& hashes, int most) const;

  // `good`, and then the first-parent line from there to `bad`.
  absl::StatusOr<std::vector<v1::Commit>> Line(const std::string& good,
                                               const std::string& bad) const;

 private:
  absl::StatusOr<std::string> Git(std::vector<std::string> arguments) const;
  absl::StatusOr<std::vector<v1::Commit>> List(
      std::vector<std::string> arguments) const;

  std::string folder_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_GIT_REPOSITORY_H_
