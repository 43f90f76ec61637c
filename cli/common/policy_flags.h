#ifndef FLEETPROF_CLI_COMMON_POLICY_FLAGS_H_
#define FLEETPROF_CLI_COMMON_POLICY_FLAGS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/flags/command.h"
#include "fleetprof/v1/policy.pb.h"

namespace fleetprof {

// Reads a policy's file. A fault in it is an error with its name and line.
absl::StatusOr<v1::Policy> ReadPolicyFile(const std::string& path);

// --policy and --margin.
class PolicyFlags {
 public:
  void AddTo(Command& command);

  // Sets the request's `margin` if the flag is given, and its `policy` to the
  // file of --policy, else to fleetprof.toml in the working folder, if any.
  template <typename Request>
  absl::Status FillIn(Request* request) const {
    const absl::StatusOr<std::optional<double>> given = Margin();
    const absl::StatusOr<std::optional<v1::Policy>> file = File();
    if (!given.ok() || !file.ok()) {
      return given.ok() ? file.status() : given.status();
    }
    if (given->has_value()) request->set_margin(**given);
    if (file->has_value()) *request->mutable_policy() = **file;
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::optional<double>> Margin() const;
  absl::StatusOr<std::optional<v1::Policy>> File() const;

  std::string path_;
  std::string margin_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_POLICY_FLAGS_H_
