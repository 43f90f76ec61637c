#include "agent/monitor/openocd.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "agent/monitor/child_process.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/event_recorder/record.h"

namespace fleetprof::monitor {
namespace {

constexpr char kEndOfMessage = '\x1a';
// A probe reads this many in well under the time that an answer may take.
constexpr size_t kWordsInARead = 4096;
constexpr absl::Duration kTimeToStart = absl::Seconds(15);

// Debian's OpenOCD has no file for the MPS3 board. A `mem_ap` target reaches
// memory without touching the core's debug registers; a reset needs the core.
std::vector<std::string> AttachOnlyCommands(bool reset) {
  return {"adapter driver cmsis-dap",
          "transport select swd",
          "adapter speed 4000",
          "reset_config none",
          "swd newdap mps3_an540 cpu -enable",
          "dap create mps3_an540.dap -chain-position mps3_an540.cpu",
          absl::StrCat("target create mps3_an540.cpu ",
                       reset ? "cortex_m" : "mem_ap",
                       " -dap mps3_an540.dap -ap-num 0")};
}

// OpenOCD's last words on one line, without its banner.
std::string Complaint(absl::string_view output) {
  std::vector<std::string> lines;
  for (const absl::string_view line :
       absl::StrSplit(output, '\n', absl::SkipWhitespace())) {
    if (absl::StrContains(line, "openocd.org/doc")) {
      lines.clear();
    } else {
      lines.push_back(Printable(absl::StripAsciiWhitespace(line)));
    }
  }
  return absl::StrJoin(lines, "; ");
}

class OpenOcdMemory : public TargetMemory {
 public:
  OpenOcdMemory(Connection connection, std::unique_ptr<ChildProcess> process)
      : process_(std::move(process)), connection_(std::move(connection)) {}

  absl::Status Reset() {
    const absl::Status status = Run("reset run").status();
    return absl::IsFailedPrecondition(status) ? Invalid(status.message())
                                              : status;
  }

  absl::StatusOr<std::string> Read(uint32_t address, size_t size) override {
    std::string bytes;
    while (bytes.size() < size) {
      const size_t count = std::min((size - bytes.size()) / 4, kWordsInARead);
      const size_t expected = bytes.size() + (4 * count);
      ASSIGN_OR_RETURN(
          const std::string words,
          Run(absl::StrCat("read_memory ", Hex(address + bytes.size()), " 32 ",
                           count)));
      for (const absl::string_view text : absl::StrSplit(words, ' ')) {
        uint32_t word = 0;
        if (!absl::SimpleHexAtoi(text, &word)) return Garbled(words);
        event_recorder::Store(word, &bytes);
      }
      if (bytes.size() != expected) return Garbled(words);
    }
    return bytes;
  }

 private:
  // A result and an error look alike, unless the command is wrapped in `catch`.
  absl::StatusOr<std::string> Run(absl::string_view command) {
    RETURN_IF_ERROR(connection_.Send(
        absl::StrCat("list [catch {", command, "} fleetprof] $fleetprof",
                     std::string(1, kEndOfMessage))));
    ASSIGN_OR_RETURN(const std::string answer,
                     connection_.ReceiveUntil(kEndOfMessage));
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(answer, absl::MaxSplits(' ', 1));
    const absl::string_view result = absl::StripAsciiWhitespace(
        absl::StripSuffix(absl::StripPrefix(parts.second, "{"), "}"));
    int code = 0;
    if (!absl::SimpleAtoi(parts.first, &code)) return Garbled(answer);
    if (code == 0) return std::string(result);
    std::string message =
        absl::StrCat(connection_.name(), " cannot ", command, ": ",
                     result.empty() ? "it gives no reason" : Quoted(result));
    if (absl::StrContains(result, "invalid command name")) {
      message += "; it needs version 0.12 or later, and a target";
    }
    // Ours is started again, since it does not find a probe that comes back.
    return process_ ? absl::UnavailableError(message)
                    : absl::FailedPreconditionError(message);
  }

  static std::string Quoted(absl::string_view text) {
    return Shorten(Printable(text), 200);
  }

  absl::Status Garbled(absl::string_view answer) const {
    return absl::UnavailableError(absl::StrCat(
        connection_.name(), " gives the strange answer \"", Quoted(answer),
        "\"; check that the port is its Tcl port"));
  }

  std::unique_ptr<ChildProcess> process_;  // Null if it is not ours.
  Connection connection_;
};

absl::StatusOr<std::unique_ptr<TargetMemory>> AttachThrough(
    Connection connection, std::unique_ptr<ChildProcess> process, bool reset) {
  auto memory = std::make_unique<OpenOcdMemory>(std::move(connection),
                                                std::move(process));
  if (reset) RETURN_IF_ERROR(memory->Reset());
  return memory;
}

std::vector<std::string> CommandLine(const OpenOcdOptions& options, int port,
                                     bool reset) {
  std::vector<std::string> commands = {
      "bindto 127.0.0.1", absl::StrCat("tcl_port ", port), "gdb_port disabled",
      "telnet_port disabled"};
  if (options.configs.empty()) {
    const std::vector<std::string> attach = AttachOnlyCommands(reset);
    commands.insert(commands.end(), attach.begin(), attach.end());
  }
  std::vector<std::string> line = {options.program};
  for (const std::string& command : commands) {
    line.insert(line.end(), {"-c", command});
  }
  for (const std::string& config : options.configs) {
    line.insert(line.end(), {"-f", config});
  }
  // Otherwise the port opens first, and a missing probe shows only as a closed
  // connection.
  line.insert(line.end(), {"-c", "init"});
  return line;
}

}  // namespace

absl::StatusOr<std::unique_ptr<TargetMemory>> AttachThroughOpenOcd(
    Connection connection, bool reset) {
  return AttachThrough(std::move(connection), nullptr, reset);
}

absl::StatusOr<std::unique_ptr<TargetMemory>> StartOpenOcd(
    const OpenOcdOptions& options, bool reset) {
  ASSIGN_OR_RETURN(const int port, FindFreePort());
  ASSIGN_OR_RETURN(std::unique_ptr<ChildProcess> process,
                   ChildProcess::Start(CommandLine(options, port, reset)));
  const absl::Time deadline = absl::Now() + kTimeToStart;
  while (!WaitForStop(absl::Milliseconds(20)) && !process->Ended() &&
         absl::Now() < deadline) {
    absl::StatusOr<Connection> connection =
        Connection::Open("OpenOCD", absl::StrCat(port));
    if (connection.ok()) {
      return AttachThrough(*std::move(connection), std::move(process), reset);
    }
  }
  const bool ended = process->Ended();
  return absl::UnavailableError(absl::StrCat(
      options.program, ended ? " ended: " : " did not open its Tcl port: ",
      Complaint(process->LastOutput())));
}

}  // namespace fleetprof::monitor
