#include "cli/common/policy_flags.h"

#include <filesystem>
#include <system_error>

#include "analysis/policy/parse.h"
#include "base/file.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "base/toml/parse.h"

namespace fleetprof {
namespace {

constexpr char kUsualName[] = "fleetprof.toml";

}  // namespace

absl::StatusOr<v1::Policy> ReadPolicyFile(const std::string& path) {
  v1::Policy file;
  file.set_source(ToValidUtf8(path));
  ASSIGN_OR_RETURN(*file.mutable_text(), ReadFile(path, kMaxTomlBytes));
  RETURN_IF_ERROR(ParsePolicy(file).status());
  return file;
}

void PolicyFlags::AddTo(Command& command) {
  command
      .Add("--policy", &path_,
           "What counts as worse. Default: fleetprof.toml here, else the "
           "server's")
      .Shown("FILE");
  command
      .Add("--margin", &margin_,
           "The least change that matters. Default: the policy's, else 3%")
      .Shown("PERCENT");
}

absl::StatusOr<std::optional<double>> PolicyFlags::Margin() const {
  if (margin_.empty()) return std::nullopt;
  return About("--margin", ParsePercent(margin_));
}

absl::StatusOr<std::optional<v1::Policy>> PolicyFlags::File() const {
  // A link that leads nowhere is a policy that cannot be read, not a lack of
  // one.
  std::error_code missing;
  if (path_.empty() && !std::filesystem::exists(std::filesystem::symlink_status(
                           kUsualName, missing))) {
    return std::nullopt;
  }
  return ReadPolicyFile(path_.empty() ? kUsualName : path_);
}

}  // namespace fleetprof
