#include "agent/farm/execution.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "agent/device/energy.h"
#include "agent/farm/probe.h"
#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {
namespace {

// The shell that starts a command cannot be told from the command below this.
constexpr double kLeastPeakMemoryBytes = 4 * kMiB;

// Runs "$@" as the leader of a session. No prefix passes a kill on, so a keeper
// beside the command renews the lease, and ends the session when that fails,
// when nobody reads its notes any more, or well past the time-out.
constexpr char kSession[] = R"sh(
say() { echo "@MARK@ $*"; }
meter() { @METER@; say metered; }
part() { say part; base64 | while read -r line; do say data $line; done; }
trap : TERM INT
renew || { say lost; exit; }
say group $$
(trap "" PIPE HUP TERM INT
 left=@BEATS@
 while sleep @INTERVAL@ >/dev/null; do
  left=$((left - 1))
  [ $left -gt 0 ] && say beat && { renew || ! say lost; } || { @APP@ sh -c "kill -9 -$$"; kill -9 -$$; exit; }
  meter
 done) 2>/dev/null 4>&- &
keeper=$!
meter
{ @APP@ @TIME@ sh -c @STATUS@ sh "$@" 2>&1 >&5 |
 while read -r line; do case $line in Max*) say memory ${line##* };; esac; done
} 4>&- 5>&1 6>&2
{ kill -9 $keeper; wait $keeper; } 2>/dev/null
meter
)sh";

// The `time` of toybox makes a signal look like an exit status.
constexpr char kStatus[] =
    R"(trap : TERM; sh -c "echo @MARK@ pid \$\$; exec \"\$@\"" sh "$@" )"
    R"(2>&6 5>&- 6>&-; echo @MARK@ status $?)";

std::string RemoteScript(const Target& target, const Lease& lease,
                         const Execution& execution, const std::string& mark) {
  const int64_t beats =
      (std::min(execution.timeout, absl::Hours(100'000)) + lease.term()) /
          lease.interval() +
      1;
  std::string session =
      lease.Functions() +
      absl::StrReplaceAll(
          kSession,
          {{"@MARK@", mark},
           {"@METER@", SysfsScript(target, device::EnergyMeter::Files(),
                                   mark + " meter ")},
           {"@INTERVAL@", absl::StrCat(absl::ToInt64Seconds(lease.interval()))},
           {"@BEATS@", absl::StrCat(beats)},
           {"@APP@", target.app_words()},
           {"@TIME@", execution.has_time ? "env time -v" : ""},
           {"@STATUS@",
            ShellQuoted(absl::StrReplaceAll(kStatus, {{"@MARK@", mark}}))}});
  for (const std::string& script : execution.afterwards) {
    absl::StrAppend(&session, "(", script, "\n) | part\n");
  }
  std::string script;
  for (const auto& [name, value] : execution.variables) {
    absl::StrAppend(&script, value.empty() ? "unset " : "export ", name,
                    value.empty() ? "" : "=" + ShellQuoted(value), "; ");
  }
  // The setsid of old toybox returns at once, so `cat` does the waiting, on a
  // pipe that only the session's leader keeps open.
  return absl::StrCat(script, "{ $(command -v setsid) sh -c ",
                      ShellQuoted(session + "say finished"), " sh ",
                      ShellWords(execution.command),
                      execution.input < 0 ? " </dev/null" : "",
                      " 4>&1 >&3 3>&- | cat; } 3>&1; echo ", mark, " over");
}

// What that script has said so far.
struct Notes {
  void Add(absl::string_view kind, absl::string_view text) {
    int number = 0;
    const bool numeric = absl::SimpleAtoi(text, &number);
    if (kind == "group" && numeric) group = number;
    if (kind == "pid" && numeric) pid = number;
    if (kind == "status" && numeric) status = number;
    if (kind == "memory" && number > 0) memory_kib = number;
    if (kind == "meter") absl::StrAppend(&readings, text, "\n");
    if (kind == "metered") meter.Add(ParseSysfs(std::exchange(readings, {})));
    if (kind == "part") parts.emplace_back();
    if (kind == "data" && !parts.empty()) absl::StrAppend(&parts.back(), text);
    lease_lost = lease_lost || kind == "lost";
    finished = finished || kind == "finished";
    over = over || kind == "over";
  }

  int group = 0;
  int pid = 0;
  std::optional<int> status;
  std::optional<int> memory_kib;
  std::string readings;
  device::EnergyMeter meter;
  std::vector<std::string> parts;  // In base64.
  bool lease_lost = false;
  bool finished = false;  // The session came to its end.
  bool over = false;      // It ended somehow, and the connection outlasted it.
};

// After a reboot the ids may be those of other processes, so the mark is
// looked for first.
std::string KillScript(const Target& target, const Notes& notes,
                       const std::string& mark) {
  if (notes.group <= 1) return ":";
  const std::string kill =
      absl::StrCat("kill -9 -", notes.group, " || kill -9 ",
                   notes.pid > 1 ? notes.pid : notes.group);
  return absl::StrCat("case $(cat /proc/", notes.group, "/cmdline) in *", mark,
                      "*) ;; *) [ -d /proc/self ] && exit 0;; esac; ",
                      target.AsApp(kill), "; kill -9 -", notes.group, "; :");
}

std::string DescribeFailure(const Ending& ending, absl::Duration timeout) {
  if (ending.how == Ending::How::kTimedOut) {
    return "timed out after " + absl::FormatDuration(timeout);
  }
  // A shell reports a signal as a status; Android's adds 256 to it.
  const bool signalled = ending.how == Ending::How::kSignalled;
  const int signal = signalled             ? ending.number
                     : ending.number > 256 ? ending.number % 128
                                           : ending.number - 128;
  if (signal > 0 && (signalled || signal <= SIGSYS)) {
    return absl::StrCat("crashed with signal ", signal, " (", strsignal(signal),
                        ")");
  }
  if (ending.number == 0) return "";
  return absl::StrCat("exited with status ", ending.number);
}

class Executor {
 public:
  Executor(const Target& target, Lease& lease, const Execution& execution)
      : target_(target),
        lease_(lease),
        execution_(execution),
        output_(mark_, execution.output,
                [this](auto kind, auto text) { notes_.Add(kind, text); }) {}

  absl::StatusOr<ExecutionResult> RunHere() {
    Stopwatch unmetered;
    const auto meter = [&] {
      notes_.meter.Add(
          device::ReadFiles(target_.sysfs(), device::EnergyMeter::Files()));
      unmetered = {};
    };
    meter();
    ASSIGN_OR_RETURN(const Ending ending,
                     Run({.arguments = execution_.command,
                          .variables = execution_.variables,
                          .measure_memory = true,
                          .on_tick = [&] {
                            if (unmetered.elapsed() > lease_.interval())
                              meter();
                            return lease_.held();
                          }}));
    meter();
    if (ending.how == Ending::How::kAbandoned) return LeaseLost();
    result_.peak_memory_bytes = ending.peak_memory_bytes;
    return Conclude(ending);
  }

  absl::StatusOr<ExecutionResult> RunThere() {
    ProcessOptions process =
        target_.ProcessFor(RemoteScript(target_, lease_, execution_, mark_));
    process.on_tick = [this] { return StillConnected(); };
    const Stopwatch running;
    lease_.SetRenewedByScript(true);
    const absl::StatusOr<Ending> ran = Run(std::move(process));
    lease_.SetRenewedByScript(false);
    ASSIGN_OR_RETURN(Ending ending, ran);
    if (notes_.lease_lost) return LeaseLost();

    // The keeper was first if this program stalled.
    if (!notes_.status && notes_.over &&
        running.elapsed() >= execution_.timeout) {
      ending.how = Ending::How::kTimedOut;
    }
    if (ending.how == Ending::How::kTimedOut ||
        ending.how == Ending::How::kInterrupted) {
      result_.kill_script = KillScript(target_, notes_, mark_);
      // If this fails, so will the next use of the target.
      target_.Run({result_.kill_script}).IgnoreError();
    } else if (notes_.group == 0) {
      return target_.Unreachable(output_.last_words());
    } else if (!notes_.over) {
      result_.kill_script = KillScript(target_, notes_, mark_);
      result_.failure =
          "the connection was lost" + output_.last_words().AfterColon();
      return std::move(result_);
    } else if (notes_.status) {
      ending = {Ending::How::kExited, *notes_.status};
    } else {
      // It took its process group with it.
      ending = {Ending::How::kSignalled, notes_.finished ? SIGTERM : SIGKILL};
    }
    if (notes_.memory_kib) {
      result_.peak_memory_bytes =
          static_cast<double>(*notes_.memory_kib) * kKiB;
    }
    if (notes_.finished) {
      for (const std::string& part : notes_.parts) {
        absl::Base64Unescape(part, &result_.afterwards.emplace_back());
      }
    }
    return Conclude(ending);
  }

 private:
  static absl::Status LeaseLost() {
    return absl::AbortedError("the lease was lost");
  }

  absl::StatusOr<Ending> Run(ProcessOptions process) {
    process.timeout = execution_.timeout;
    process.input = execution_.input;
    process.cancelled = execution_.cancelled;
    process.on_output = [this](absl::string_view piece) {
      output_.AddOutput(piece);
      silent_ = {};
    };
    process.on_error_output = [this](absl::string_view piece) {
      output_.AddErrorOutput(piece);
    };
    absl::StatusOr<Ending> ending = RunProcess(process);
    result_.output = output_.Finish();
    return ending;
  }

  // A device that loses power closes no connection. The keeper's notes stop
  // then, but they also do behind a prefix that holds output back.
  bool StillConnected() {
    if (silent_.elapsed() < lease_.term()) return true;
    const bool running =
        target_
            .Run({absl::StrCat(lease_.Functions(), "renew && kill -0 ",
                               notes_.group)},
                 {.timeout = lease_.term(), .interruptible = true})
            .ok();
    silent_ = {};
    return running;
  }

  absl::StatusOr<ExecutionResult> Conclude(const Ending& ending) {
    if (ending.how == Ending::How::kInterrupted) {
      return absl::CancelledError("interrupted");
    }
    const std::string last_words = output_.last_words().AfterColon();
    if (ending.how == Ending::How::kExited &&
        (ending.number == 126 || ending.number == 127)) {
      return Invalid(execution_.command[0], " could not be started",
                     last_words);
    }
    result_.failure = DescribeFailure(ending, execution_.timeout);
    if (!result_.failure.empty()) result_.failure += last_words;
    result_.joules = notes_.meter.Joules();
    if (result_.peak_memory_bytes) {
      result_.peak_memory_bytes =
          std::max(*result_.peak_memory_bytes, kLeastPeakMemoryBytes);
    }
    if (result_.afterwards.size() != execution_.afterwards.size()) {
      auto printed = target_.Run(execution_.afterwards);
      if (!printed.ok() && result_.failure.empty()) {
        if (!absl::IsUnavailable(printed.status())) return printed.status();
        result_.failure = "the connection was lost";
      }
      result_.afterwards =
          std::move(printed).value_or(std::vector<std::string>());
    }
    return std::move(result_);
  }

  const Target& target_;
  Lease& lease_;
  const Execution& execution_;
  const std::string mark_ = NewMark();
  Notes notes_;
  LaunchOutput output_;
  Stopwatch silent_;
  ExecutionResult result_;
};

}  // namespace

absl::StatusOr<ExecutionResult> Execute(const Target& target, Lease& lease,
                                        const Execution& execution) {
  Executor executor(target, lease, execution);
  return target.remote() ? executor.RunThere() : executor.RunHere();
}

}  // namespace fleetprof
