#include "cli/git/repository.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/farm/process.h"
#include "analysis/commits/graph.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr char kHowToDeepen[] =
    "; the clone is shallow, and `git fetch --unshallow` deepens it";

// The hash, the object's headers, an empty line and the indented message.
v1::Commit ParseCommit(absl::string_view text) {
  v1::Commit commit;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (commit.hash().empty()) {
      commit.set_hash(std::string(line.substr(0, line.find(' '))));
    } else if (absl::ConsumePrefix(&line, "parent ")) {
      commit.add_parents(std::string(line));
    } else if (absl::ConsumePrefix(&line, "committer ")) {
      // It ends in the seconds and the zone.
      line = line.substr(0, line.rfind(' '));
      int64_t seconds = 0;
      if (absl::SimpleAtoi(line.substr(line.rfind(' ') + 1), &seconds)) {
        commit.mutable_time()->set_seconds(seconds);
      }
    } else if (line.empty()) {
      const absl::string_view message = absl::StripLeadingAsciiWhitespace(
          text.substr(line.data() - text.data()));
      commit.set_subject(
          Shorten(ToValidUtf8(message.substr(0, message.find('\n'))),
                  kSubjectCharacters));
      break;
    }
  }
  return commit;
}

}  // namespace

absl::StatusOr<std::string> Repository::Git(
    std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"git", "-C", folder_});
  std::string output;
  LastWords errors;
  ASSIGN_OR_RETURN(
      const Ending ending,
      RunProcess(
          {.arguments = std::move(arguments),
           .interruptible = false,
           .on_output = [&](auto piece) { absl::StrAppend(&output, piece); },
           .on_error_output = [&](auto piece) { errors.Add(piece); }}));
  if (ending.how != Ending::How::kExited || ending.number != 0) {
    return Invalid("git failed in ", folder_, errors.AfterColon());
  }
  absl::StripTrailingAsciiWhitespace(&output);
  return output;
}

absl::StatusOr<std::string> Repository::Resolve(
    const std::string& revision) const {
  RETURN_IF_ERROR(Git({"rev-parse", "--git-dir"}).status());
  absl::StatusOr<std::string> hash = Git(
      {"rev-parse", "--verify", "--end-of-options", revision + "^{commit}"});
  if (hash.ok()) return hash;
  return Invalid(folder_, " has no commit ", revision,
                 IsShallow() ? kHowToDeepen : "");
}

std::string Repository::BranchOf(const std::string& revision) const {
  const std::string full = Git({"rev-parse", "--verify", "--symbolic-full-name",
                                "--end-of-options", revision})
                               .value_or("");
  absl::string_view name = full;
  return absl::ConsumePrefix(&name, "refs/heads/") ? ToValidUtf8(name) : "";
}

bool Repository::IsShallow() const {
  return Git({"rev-parse", "--is-shallow-repository"}).value_or("") == "true";
}

absl::StatusOr<std::vector<v1::Commit>> Repository::List(
    std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"rev-list", "--header"});
  arguments.emplace_back("--");
  ASSIGN_OR_RETURN(const std::string output, Git(std::move(arguments)));
  std::vector<v1::Commit> commits;
  for (const absl::string_view text :
       absl::StrSplit(output, '\0', absl::SkipWhitespace())) {
    commits.push_back(ParseCommit(text));
  }
  return commits;
}

absl::StatusOr<std::vector<v1::Commit>> Repository::History(
    const std::vector<std::string>& hashes, int most) const {
  std::vector<std::string> arguments = {absl::StrCat("--max-count=", most),
                                        "--ignore-missing", "--end-of-options"};
  arguments.insert(arguments.end(), hashes.begin(), hashes.end());
  return List(std::move(arguments));
}

absl::StatusOr<std::vector<v1::Commit>> Repository::Line(
    const std::string& good, const std::string& bad) const {
  ASSIGN_OR_RETURN(const std::string from, Resolve(good));
  ASSIGN_OR_RETURN(const std::string to, Resolve(bad));
  if (from == to || !Git({"merge-base", "--is-ancestor", from, to}).ok()) {
    return Invalid(good, " is not an ancestor of ", bad,
                   IsShallow() ? kHowToDeepen : "");
  }
  ASSIGN_OR_RETURN(std::vector<v1::Commit> line, History({from}, 1));
  ASSIGN_OR_RETURN(const std::vector<v1::Commit> rest,
                   List({"--first-parent", "--reverse", from + ".." + to}));
  line.insert(line.end(), rest.begin(), rest.end());
  return line;
}

}  // namespace fleetprof
