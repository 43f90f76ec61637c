#include "agent/serial/command.h"

#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "agent/monitor/run_feed.h"
#include "agent/serial/port.h"
#include "base/file.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/snapshot.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/console_log/reader.h"

namespace fleetprof {
namespace serial {
namespace {

using console_log::Section;
using monitor::RunFeed;

constexpr absl::Duration kStopCheckInterval = absl::Milliseconds(100);
constexpr absl::Duration kReopenInterval = absl::Milliseconds(100);

struct SerialFlags {
  std::string device;
  int64_t baud = 115200;
  int64_t count = 0;
  std::string quiet = "5s";
  std::string copy;
  std::string extract;
  OutboxFlags outbox;
  LabelFlags labels;
};

// Makes a run of each section of a console.
class SectionTaker {
 public:
  // `feed` is null if nothing is to be sent.
  SectionTaker(const SerialFlags& flags, RunFeed* feed)
      : flags_(flags), feed_(feed) {}

  void Take(Section section) {
    if (done()) return;
    if (section.after_restart && feed_ != nullptr) feed_->StartLaunch();
    for (const std::string& fault : std::exchange(section.faults, {})) {
      Complain(fault);
    }
    std::string failure = std::exchange(section.fatal_error, {});
    if (section.has_profile()) TakeProfile(std::move(section));
    if (failure.empty()) return;
    LogWarning("the runner failed", {{"reason", failure}});
    ++taken_;
    if (feed_ == nullptr) return;
    Send({.failure = std::move(failure)});
    feed_->StartLaunch();
  }

  int64_t taken() const { return taken_; }
  bool done() const {
    return !status_.ok() || (flags_.count > 0 && taken_ >= flags_.count);
  }
  const absl::Status& status() const { return status_; }

 private:
  void TakeProfile(Section section) {
    monitor::BoardRun run = {.payload = std::move(section.text)};
    const absl::StatusOr<Trace> trace = DecodeSection(
        section, {feed_ == nullptr ? v1::Context::default_instance()
                                   : feed_->context()});
    if (!trace.ok()) {
      Complain(trace.status().message());
      return;
    }
    ++taken_;
    if (!flags_.extract.empty()) status_ = Extract(section);
    const std::vector<Block>& blocks = trace->layout->blocks;
    run.inferences = std::count_if(
        blocks.begin(), blocks.end(),
        [](const Block& block) { return block.kind == BlockKind::kInference; });
    for (const std::string& warning : trace->warnings) LogWarning(warning);
    LogInfo("run read", {{"inferences", absl::StrCat(run.inferences)}});
    if (feed_ == nullptr) return;
    if (blocks.front().kind == BlockKind::kLoad) feed_->StartLaunch();
    Send(std::move(run));
  }

  void Send(monitor::BoardRun run) {
    monitor::SavedFile* const file = feed_->file();
    if (file != nullptr && file->next_is_old()) {
      feed_->Skip(run.inferences);
    } else {
      feed_->Add(std::move(run));
    }
    if (file != nullptr) file->CountItem();
  }

  // The names are ours: nothing in a log says where to write.
  absl::Status Extract(const Section& section) {
    if (section.etdump.empty()) return absl::OkStatus();
    std::string stem;
    do {
      stem = absl::StrFormat("%s/%04d", flags_.extract, ++extracted_);
    } while (OpenFile(stem + ".etdp", O_RDONLY).ok());
    std::string sidecar = R"({"time_unit": "cycles")";
    if (!section.debug_buffer.empty()) {
      RETURN_IF_ERROR(WriteFile(stem + ".debug.bin", section.debug_buffer));
      absl::StrAppendFormat(&sidecar, R"(, "attach": ["%04d.debug.bin"])",
                            extracted_);
    }
    RETURN_IF_ERROR(WriteFile(stem + kSidecarSuffix, sidecar + "}\n"));
    return WriteFileDurably(stem + ".etdp", section.etdump);
  }

  void Complain(absl::string_view fault) const {
    LogWarning("output skipped",
               {{"device", flags_.device}, {"reason", fault}});
  }

  const SerialFlags& flags_;
  RunFeed* const feed_;
  int64_t taken_ = 0;
  int extracted_ = 0;
  absl::Status status_;
};

// Nothing if a stop was requested first.
std::optional<Port> AwaitPort(const SerialFlags& flags) {
  while (!WaitForStop(kReopenInterval)) {
    absl::StatusOr<Port> port = Port::Open(flags.device, flags.baud);
    if (!port.ok()) continue;
    LogInfo("the port is back", {{"device", flags.device}});
    return *std::move(port);
  }
  return std::nullopt;
}

absl::Status FollowPort(const SerialFlags& flags, std::optional<Port> port,
                        const SectionTaker& taker,
                        console_log::Scanner& scanner) {
  ASSIGN_OR_RETURN(const absl::Duration quiet,
                   About("--quiet-time", ParseDuration(flags.quiet)));
  Descriptor copy;
  if (!flags.copy.empty()) {
    ASSIGN_OR_RETURN(copy, OpenFile(flags.copy, O_WRONLY | O_CREAT | O_APPEND));
  }
  LogInfo("following", {{"device", flags.device}});
  absl::Time heard = absl::Now();
  for (bool last = false; port && !last && !taker.done();) {
    last = StopRequested();
    const absl::StatusOr<std::string> bytes =
        port->Read(last ? absl::ZeroDuration() : kStopCheckInterval);
    if (absl::IsOutOfRange(bytes.status())) break;
    if (absl::IsUnavailable(bytes.status())) {
      LogWarning("waiting for the port",
                 {{"reason", bytes.status().message()}});
      scanner.Finish();
      port.reset();
      if (!taker.done()) port = AwaitPort(flags);
      continue;
    }
    RETURN_IF_ERROR(bytes.status());
    scanner.Feed(*bytes);
    if (copy.get() >= 0)
      RETURN_IF_ERROR(WriteAll(copy.get(), *bytes, flags.copy));
    if (!bytes->empty()) heard = absl::Now();
    if (bytes->empty() && absl::Now() - heard >= quiet) scanner.FlushIfWhole();
  }
  return absl::OkStatus();
}

absl::StatusOr<Exit> Serial(const SerialFlags& flags,
                            const ClientFlags& client) {
  if (AreOneFile(flags.copy,
                 flags.device == "-" ? "/dev/stdin" : flags.device)) {
    return Invalid("--copy: ", flags.copy, " is what is being read");
  }
  ASSIGN_OR_RETURN(Port port, Port::Open(flags.device, flags.baud));
  if (!flags.extract.empty()) RETURN_IF_ERROR(MakeFolders(flags.extract));
  CatchStopSignals();
  std::unique_ptr<RunFeed> feed;
  if (flags.extract.empty() || client.server_given() ||
      !flags.outbox.spool.empty()) {
    const Bytes saved =
        port.is_file() ? TakeSnapshot(flags.device).value_or(Bytes()) : Bytes();
    ASSIGN_OR_RETURN(feed, RunFeed::Open(flags.outbox, client, flags.labels,
                                         {flags.device, saved.view()}));
  }
  SectionTaker taker(flags, feed.get());
  console_log::Scanner scanner(
      [&taker](Section section) { taker.Take(std::move(section)); });
  absl::Status status = FollowPort(flags, std::move(port), taker, scanner);
  scanner.Finish();
  status.Update(taker.status());
  if (taker.taken() == 0 && !StopRequested()) {
    status.Update(
        Invalid(flags.device, ": it ended with no ETDump and no PMU report"));
  }
  if (feed != nullptr) {
    status.Update(feed->Drain());
    status.Update(feed->outbox().Finish().status());
  }
  RETURN_IF_ERROR(status);
  return Exit::kSuccess;
}

}  // namespace
}  // namespace serial

void AddSerialCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "serial", "Send the ETDumps and PMU reports that a board prints",
      "fleetprof-agent serial /dev/ttyUSB1 --npu u55 --model kws --build 41\n"
      "fleetprof-agent serial uart0.log --extract dumps");
  auto& flags = command.Own<serial::SerialFlags>();
  command
      .Add("DEVICE", &flags.device,
           "A serial port, a pipe, a saved log, or - for standard input")
      .Required();
  command.Add("--baud", &flags.baud, "The port's speed").InRange(50, 4e6);
  command.Add("--count", &flags.count, "Exit after this many runs; 0 is never")
      .InRange(0, 1e18);
  command
      .Add("--quiet-time", &flags.quiet,
           "The silence that ends a run which has no closing line")
      .Shown("DURATION");
  command.Add("--copy", &flags.copy, "Append the whole console to this file")
      .Shown("FILE");
  command
      .Add("--extract", &flags.extract,
           "Write each ETDump and debug buffer here; then runs are sent only "
           "with --server or --spool")
      .Shown("DIR");
  flags.outbox.AddTo(command, client);
  flags.labels.AddTo(command);
  command.OnRun([&] { return serial::Serial(flags, client); });
}

}  // namespace fleetprof
