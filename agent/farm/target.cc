#include "agent/farm/target.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/device/device.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {
namespace {

// What ssh says when it could not ask.
constexpr std::array kUnansweredQuestions = {"Host key verification failed",
                                             "Permission denied (",
                                             "Permission denied, please"};

// A prefix that makes a terminal puts carriage returns before each line feed.
// The end of the line `mark` shows how many, and any others are the script's.
std::string WithPlainLineEnds(std::string output, const std::string& mark) {
  const size_t at = output.find(mark + "\r");
  if (at == std::string::npos) return output;
  const size_t returns =
      std::min(output.find_first_not_of('\r', at + mark.size()),
               output.size()) -
      at - mark.size();
  return absl::StrReplaceAll(output,
                             {{std::string(returns, '\r') + "\n", "\n"}});
}

}  // namespace

Target::Target(std::string via, std::string sysfs)
    : via_(std::move(via)),
      shell_words_(via_),
      sysfs_(sysfs.empty() ? device::kSysfs : std::move(sysfs)) {
  const size_t app = (" " + via_).find(" run-as ");
  if (app == std::string::npos) return;
  shell_words_.resize(app);
  app_words_ = std::string(absl::StripSuffix(via_.substr(app), " sh -c"));
}

std::string Target::Name() const { return remote() ? "'" + via_ + "'" : "sh"; }

std::string Target::AsApp(const std::string& script) const {
  if (app_words_.empty()) return script;
  return absl::StrCat(app_words_, " sh -c ", ShellQuoted(script));
}

ProcessOptions Target::ProcessFor(const std::string& script) const {
  if (shell_words_.empty()) return {.arguments = {"sh", "-c", script}};
  // The login shell may be of any kind, so all that it does is start sh.
  ProcessOptions options = {.arguments = {"sh", "-c", shell_words_ + " \"$1\"",
                                          "sh", "sh -c " + ShellQuoted(script)},
                            .without_terminal = true};
  // Or ssh would put its question in a window.
  if (getenv("SSH_ASKPASS_REQUIRE") == nullptr) {
    options.variables["SSH_ASKPASS_REQUIRE"] = "never";
  }
  return options;
}

absl::Status Target::Unreachable(const LastWords& errors) const {
  std::string advice;
  if (errors.empty()) {
    advice =
        "\nThe prefix must take a shell command as its last argument, as 'adb "
        "shell', 'ssh HOST' and 'sh -c' do.";
  } else if (std::ranges::any_of(kUnansweredQuestions, [&](const char* words) {
               return absl::StrContains(errors.AfterColon(), words);
             })) {
    advice =
        "\nNobody is there to answer ssh. It needs the host in known_hosts, "
        "and a key that takes no passphrase or is in ssh-agent.";
  }
  return absl::UnavailableError(absl::StrCat(Name(), " did not run a command",
                                             errors.AfterColon(), advice));
}

absl::StatusOr<std::vector<std::string>> Target::Run(
    const std::vector<std::string>& scripts,
    const ScriptOptions& options) const {
  const std::string mark = NewMark();
  std::string whole;
  for (const std::string& script : scripts) {
    absl::StrAppend(&whole, whole.empty() ? "" : " && ", "echo ", mark, " && (",
                    script, "\n)");
  }
  // Old versions of adb lose the exit status.
  ProcessOptions process =
      ProcessFor(absl::StrCat(whole, "; echo ", mark, " $?"));
  std::string output;
  LastWords errors;
  process.timeout = options.timeout;
  process.interruptible = options.interruptible;
  process.input = options.input;
  process.on_output = [&](absl::string_view piece) {
    if (output.size() < kGiB) absl::StrAppend(&output, piece);
  };
  process.on_error_output = [&](absl::string_view piece) { errors.Add(piece); };
  ASSIGN_OR_RETURN(const Ending ending, RunProcess(process));
  if (ending.how == Ending::How::kInterrupted) {
    return absl::CancelledError("interrupted");
  }
  if (output.size() >= kGiB) {
    return Invalid("more than 1 GiB came through ", Name());
  }

  output = WithPlainLineEnds(std::move(output), mark);
  const absl::string_view all = output;
  const size_t first = all.find(mark + "\n");
  const size_t last = all.rfind(mark + " ");
  if (first == std::string::npos || last == std::string::npos || last < first) {
    if (ending.how != Ending::How::kTimedOut) return Unreachable(errors);
    return absl::UnavailableError(Name() + " did not answer in " +
                                  absl::FormatDuration(options.timeout));
  }
  const absl::string_view status = all.substr(last + mark.size() + 1);
  if (absl::StartsWith(status, absl::StrCat(kAbortedStatus, "\n"))) {
    return absl::AbortedError("the lease was lost");
  }
  std::vector<std::string> parts =
      absl::StrSplit(all.substr(first, last - first), mark + "\n");
  parts.erase(parts.begin());
  if (!absl::StartsWith(status, "0\n") || parts.size() != scripts.size()) {
    return absl::UnknownError(absl::StrCat("a command through ", Name(),
                                           " failed", errors.AfterColon()));
  }
  return parts;
}

absl::StatusOr<std::vector<std::optional<std::string>>> Target::Fetch(
    const std::vector<std::string>& paths, const std::string& then) const {
  const std::string script =
      absl::StrCat("for f in ", ShellWords(paths),
                   R"(; do if [ -f "$f" ]; then wc -c <"$f" && base64 <"$f" )"
                   "|| exit 1; fi; echo @; done");
  ASSIGN_OR_RETURN(const auto answer,
                   Run({AsApp(script), then}, {.timeout = absl::Minutes(30)}));
  const std::vector<absl::string_view> parts = absl::StrSplit(answer[0], "@\n");
  std::vector<std::optional<std::string>> files(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    if (i < parts.size() && parts[i].empty()) continue;
    const std::pair<absl::string_view, absl::string_view> file = absl::StrSplit(
        i < parts.size() ? parts[i] : "", absl::MaxSplits('\n', 1));
    std::string& bytes = files[i].emplace();
    size_t size = 0;
    if (!absl::SimpleAtoi(file.first, &size) ||
        !absl::Base64Unescape(file.second, &bytes) || bytes.size() != size) {
      return absl::DataLossError(paths[i] +
                                 ": it did not arrive whole through " + Name());
    }
  }
  return files;
}

}  // namespace fleetprof
