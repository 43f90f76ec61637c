#include "agent/farm/target.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr size_t kTailBytes = 400;
constexpr size_t kLongestLine = kMiB;

void KeepTail(absl::string_view more, std::string* tail) {
  absl::StrAppend(tail, more);
  if (tail->size() > kTailBytes) tail->erase(0, tail->size() - kTailBytes);
}

// ": " and the last words of a program, if it had any.
std::string Saying(absl::string_view tail) {
  tail = absl::StripAsciiWhitespace(tail);
  return tail.empty() ? "" : ": " + ToValidUtf8(tail);
}

// Shows what a launch prints, and takes our marked lines out of it.
class LaunchOutput {
 public:
  LaunchOutput(std::string mark, bool keep)
      : mark_(std::move(mark)), keep_(keep) {}

  void AddOutput(absl::string_view piece) {
    while (!piece.empty()) {
      const size_t end = std::min(piece.find('\n'), piece.size() - 1) + 1;
      absl::StrAppend(&line_, piece.substr(0, end));
      piece.remove_prefix(end);
      if (line_.back() == '\n' || line_.size() > kLongestLine) EndLine();
    }
  }

  void AddErrorOutput(absl::string_view piece) {
    WriteAll(STDERR_FILENO, piece, "").IgnoreError();
    KeepTail(piece, &error_tail_);
  }

  void EndLine() {
    const absl::string_view line = line_;
    const size_t at = line.find(mark_);
    const absl::string_view own = line.substr(0, at);
    if (!keep_) WriteAll(STDERR_FILENO, own, "").IgnoreError();
    // One byte over the limit is enough to have it refused.
    if (keep_ && kept.size() <= kMaxRunBytes) absl::StrAppend(&kept, own);
    KeepTail(own, &output_tail_);
    if (at != absl::string_view::npos) {
      absl::string_view note = line.substr(at + mark_.size());
      std::optional<int>& value =
          absl::ConsumePrefix(&note, " pid") ? pid : status;
      if (int number = 0; absl::SimpleAtoi(note, &number)) value = number;
    }
    line_.clear();
  }

  std::string LastWords() const {
    return Saying(error_tail_.empty() ? output_tail_ : error_tail_);
  }

  std::string kept;
  std::optional<int> pid;     // On the target.
  std::optional<int> status;  // Likewise.

 private:
  const std::string mark_;
  const bool keep_;
  std::string line_;
  std::string output_tail_;
  std::string error_tail_;
};

// Old versions of adb lose the exit status, and no prefix passes a kill on, so
// the script reports both its process and its status.
std::string LaunchScript(const Launch& launch, const std::string& mark) {
  std::string script;
  for (const auto& [name, value] : launch.variables) {
    absl::StrAppend(&script, value.empty() ? "unset " : "export ", name,
                    value.empty() ? "" : "=" + ShellQuoted(value), "; ");
  }
  absl::StrAppend(&script, "$(command -v setsid) sh -c 'echo ", mark,
                  " pid $$; exec \"$@\"' sh");
  for (const std::string& word : launch.command) {
    absl::StrAppend(&script, " ", ShellQuoted(word));
  }
  return absl::StrCat(script, " </dev/null; echo ", mark, " $?");
}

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

std::string DescribeFailure(const Ending& ending, absl::Duration timeout) {
  if (ending.how == Ending::How::kTimedOut) {
    return "timed out after " + absl::FormatDuration(timeout);
  }
  // A shell reports a signal as a status.
  const bool signalled = ending.how == Ending::How::kSignalled;
  const int signal = signalled ? ending.number : ending.number - 128;
  if (signal > 0 && (signalled || signal <= SIGSYS)) {
    return absl::StrCat("crashed with signal ", signal, " (", strsignal(signal),
                        ")");
  }
  if (ending.number == 0) return "";
  return absl::StrCat("exited with status ", ending.number);
}

}  // namespace

Target::Target(std::string via, std::string sysfs)
    : via_(std::move(via)),
      sysfs_(sysfs.empty() ? device::kSysfs : std::move(sysfs)),
      mark_("fleetprof-" + RandomId().substr(0, 12)) {}

std::string Target::Name() const {
  return remote() ? "--via '" + via_ + "'" : "sh";
}

std::vector<std::string> Target::ThroughPrefix(
    const std::string& script) const {
  if (!remote()) return {"sh", "-c", script};
  return {"sh", "-c", via_ + " \"$1\"", "sh", script};
}

absl::StatusOr<std::string> Target::Shell(const std::string& script,
                                          absl::Duration timeout) const {
  std::string output;
  std::string errors;
  ASSIGN_OR_RETURN(
      const Ending ending,
      RunProcess(
          {.arguments = ThroughPrefix(absl::StrCat(
               "echo ", mark_, "; (", script, "\n); echo ", mark_, " $?")),
           .timeout = timeout,
           .interruptible = false,
           .on_output =
               [&](absl::string_view piece) {
                 if (output.size() < kGiB) absl::StrAppend(&output, piece);
               },
           .on_error_output =
               [&](absl::string_view piece) { KeepTail(piece, &errors); }}));
  output = WithPlainLineEnds(std::move(output), mark_);
  const size_t first = output.find(mark_ + "\n");
  const size_t last = output.rfind(mark_ + " ");
  if (first == std::string::npos || last == std::string::npos || last < first) {
    if (ending.how == Ending::How::kTimedOut) {
      return absl::UnavailableError(Name() + " did not answer in " +
                                    absl::FormatDuration(timeout));
    }
    return absl::UnavailableError(absl::StrCat(
        Name(), " did not run a command", Saying(errors),
        "\nThe prefix must take a shell command as its last argument, as 'adb "
        "shell', 'ssh HOST' and 'sh -c' do."));
  }
  if (output.compare(last + mark_.size(), 3, " 0\n") != 0) {
    return absl::UnknownError(
        absl::StrCat("a command through ", Name(), " failed", Saying(errors)));
  }
  output.resize(last);
  return output.erase(0, first + mark_.size() + 1);
}

absl::StatusOr<std::string> Target::Fetch(const std::string& path) const {
  ASSIGN_OR_RETURN(
      const std::string answer,
      About(path, Shell(absl::StrCat("f=", ShellQuoted(path),
                                     R"(; [ -f "$f" ] || exit 0; )"
                                     R"(wc -c <"$f" && base64 <"$f")"),
                        absl::Minutes(30))));
  if (answer.empty()) return absl::NotFoundError(path + ": no such file");
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(answer, absl::MaxSplits('\n', 1));
  std::string bytes;
  size_t size = 0;
  if (!absl::SimpleAtoi(parts.first, &size) ||
      !absl::Base64Unescape(parts.second, &bytes) || bytes.size() != size) {
    return absl::DataLossError(path + ": it did not arrive whole through " +
                               Name());
  }
  return bytes;
}

absl::StatusOr<device::Readings> Target::ReadSysfs(
    const std::vector<std::string>& patterns) const {
  if (!remote()) return device::ReadFiles(sysfs_, patterns);
  // `read` is built in, so this starts no process for each file.
  ASSIGN_OR_RETURN(
      const std::string lines,
      Shell(absl::StrCat("cd ", ShellQuoted(sysfs_), " || exit 0; for f in ",
                         absl::StrJoin(patterns, " "),
                         R"(; do v=; read -r v <"$f"; echo "$f=$v"; )"
                         "done 2>/dev/null")));
  device::Readings readings;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    const std::pair<std::string, std::string> reading =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    if (!reading.second.empty()) readings.insert(reading);
  }
  return readings;
}

absl::StatusOr<Target::Identity> Target::ReadIdentity() const {
  if (!remote()) return Identity{device::HostName(), device::HostModel(sysfs_)};
  ASSIGN_OR_RETURN(const std::string answer,
                   Shell(R"sh(for c in 'getprop ro.serialno' 'uname -n' )sh"
                         R"sh('getprop ro.product.model' 'uname -m'; )sh"
                         R"sh(do echo "$(eval "$c" 2>/dev/null)"; done)sh"));
  std::vector<std::string> lines = absl::StrSplit(answer, '\n');
  lines.resize(4);
  Identity identity = {lines[0].empty() ? lines[1] : lines[0], lines[2]};
  if (identity.device_type.empty()) {
    ASSIGN_OR_RETURN(const auto readings, ReadSysfs(device::ModelFiles()));
    identity.device_type = device::ToModel(readings);
  }
  if (identity.device_type.empty()) identity.device_type = lines[3];
  return identity;
}

absl::StatusOr<device::Conditions> Target::ReadConditions() const {
  ASSIGN_OR_RETURN(const auto readings, ReadSysfs(device::ConditionFiles()));
  return device::ToConditions(readings);
}

absl::StatusOr<LaunchResult> Target::Start(const Launch& launch) const {
  LaunchOutput output(mark_, launch.keep_output);
  ASSIGN_OR_RETURN(
      Ending ending,
      RunProcess({.arguments = remote()
                                   ? ThroughPrefix(LaunchScript(launch, mark_))
                                   : launch.command,
                  .variables = remote() ? Variables() : launch.variables,
                  .timeout = launch.timeout,
                  .on_output =
                      [&](absl::string_view piece) { output.AddOutput(piece); },
                  .on_error_output =
                      [&](absl::string_view piece) {
                        output.AddErrorOutput(piece);
                      }}));
  output.EndLine();

  const bool cut = ending.how == Ending::How::kTimedOut ||
                   ending.how == Ending::How::kInterrupted;
  if (output.status) {
    ending = {Ending::How::kExited, *output.status};
  } else if (cut && output.pid.value_or(0) > 1) {
    // If this fails, so will the next use of the target.
    Shell(absl::StrCat("kill -9 -", *output.pid, " || kill -9 ", *output.pid))
        .IgnoreError();
  } else if (remote() && ending.how != Ending::How::kInterrupted) {
    return absl::UnavailableError(absl::StrCat(
        "the connection through ", Name(), " was lost", output.LastWords()));
  }
  if (ending.how == Ending::How::kInterrupted) {
    return absl::CancelledError("interrupted");
  }
  if (ending.how == Ending::How::kExited &&
      (ending.number == 126 || ending.number == 127)) {
    return Invalid(launch.command[0], " could not be started",
                   output.LastWords());
  }
  LaunchResult result = {DescribeFailure(ending, launch.timeout),
                         std::move(output.kept)};
  if (!result.failure.empty()) result.failure += output.LastWords();
  return result;
}

}  // namespace fleetprof
