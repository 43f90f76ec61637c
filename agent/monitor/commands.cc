#include "agent/monitor/commands.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "agent/monitor/firmware_elf.h"
#include "agent/monitor/follow.h"
#include "agent/monitor/gdb_memory.h"
#include "agent/monitor/mapped_memory.h"
#include "agent/monitor/openocd.h"
#include "base/compression.h"
#include "base/file.h"
#include "base/hex.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/snapshot.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "schema/npu/capture.h"

namespace fleetprof {
namespace monitor {
namespace {

// What all three commands take.
struct OutputFlags {
  void AddTo(Command& command, ClientFlags& client) {
    command
        .Add("--output-format", &format,
             "A JSON line for each sample, or the records of all events")
        .OneOf({"json", "binary"});
    command.Add("-o,--output", &path, "Where to write; - is standard output")
        .Shown("FILE");
    outbox.AddTo(command, client);
    labels.AddTo(command);
  }

  bool sends(const ClientFlags& client) const {
    return client.server_given() || !outbox.spool.empty() || outbox.no_upload;
  }
  SinkOptions sink() const {
    return {.path = path, .binary = format == "binary"};
  }

  std::string format = "json";
  std::string path = "-";
  OutboxFlags outbox;
  LabelFlags labels;
};

// What the two commands for a live target take.
struct LiveFlags {
  void AddTo(Command& command, ClientFlags& client) {
    command.Add("ELF", &elf, "The firmware that the target runs");
    command
        .Add("--info-address", &info_address,
             "The address of EventRecorderInfo, in place of an ELF")
        .Shown("HEX");
    command.Add("--once", &once, "Read what the ring holds, then exit");
    command.Add("--duration", &duration, "Exit after this long, not at Ctrl-C")
        .Shown("DURATION");
    command.Add("--only-new", &only_new, "Skip what the ring already holds");
    command.Add("--wait", &wait, "How long to wait for the target at first")
        .Shown("DURATION");
    command
        .Add("--poll-interval", &poll_interval,
             "The sleep between reads (default: 1 to 50ms, by the ring's size)")
        .Shown("DURATION");
    command
        .Add("--run-interval", &run_interval,
             "How long to gather NPU jobs into one run for the server")
        .Shown("DURATION");
    output.AddTo(command, client);
  }

  std::string elf;
  std::string info_address;
  bool once = false;
  std::string duration;
  bool only_new = false;
  std::string wait = "3s";
  std::string poll_interval;
  std::string run_interval = "2s";
  bool reset = false;
  OutputFlags output;
};

struct ProbeFlags {
  LiveFlags live;
  std::string target = "mps3_an540";
  std::string openocd;
  OpenOcdOptions start;
  std::string gdb;
  std::string gdb_mode;
};

struct MemoryFlags {
  LiveFlags live;
  std::string map;
  std::string device_file = "/dev/mem";
};

struct FileFlags {
  std::string file;
  OutputFlags output;
};

absl::Status RefuseToOverwrite(const std::string& input,
                               const OutputFlags& output) {
  if (!AreOneFile(input, output.path)) return absl::OkStatus();
  return Invalid(input, ": it is both read and written; give -o another file");
}

// Null if runs are not to be sent.
absl::StatusOr<std::unique_ptr<RunFeed>> OpenFeed(const OutputFlags& flags,
                                                  const ClientFlags& client,
                                                  const FeedSource& source) {
  CatchStopSignals();
  if (flags.sends(client)) {
    return RunFeed::Open(flags.outbox, client, flags.labels, source);
  }
  RETURN_IF_ERROR(flags.labels.Parse().status());
  return nullptr;
}

std::optional<RingSlot> LastRead(const Bookmark& bookmark) {
  if (bookmark.words().size() != 1) return std::nullopt;
  const std::string bytes = BytesOfHex(bookmark.words()[0]);
  if (bytes.size() != sizeof(RingSlot)) return std::nullopt;
  return event_recorder::Load<RingSlot>(bytes.data());
}

absl::Status SaveLastRead(const RingSlot& slot, const Bookmark& bookmark) {
  return bookmark.Save({absl::BytesToHexString(
      {reinterpret_cast<const char*>(&slot), sizeof(slot)})});
}

// Sends what is left, and reports `fault` last.
absl::StatusOr<Exit> Conclude(
    SampleSink& sink, RunFeed* feed, const absl::Status& fault,
    const std::optional<RingSlot>& last_read = std::nullopt) {
  absl::Status sent;
  if (feed != nullptr) {
    sink.EndRun();
    sent = feed->Drain();
    if (sent.ok() && last_read) {
      sent = SaveLastRead(*last_read, *feed->bookmark());
    }
    sent.Update(feed->outbox().Close());
  }
  if (!fault.ok() && !sent.ok()) PrintError(sent.message());
  RETURN_IF_ERROR(fault);
  RETURN_IF_ERROR(sent);
  return Exit::kSuccess;
}

absl::StatusOr<RecorderLocation> LocationFrom(const LiveFlags& flags) {
  if (flags.info_address.empty()) {
    if (!flags.elf.empty()) return FindRecorder(flags.elf);
    return Invalid("give the firmware's ELF file, or --info-address");
  }
  ASSIGN_OR_RETURN(const uint64_t address,
                   About("--info-address", ParseHex(flags.info_address)));
  if (address > std::numeric_limits<uint32_t>::max() || address % 4 != 0) {
    return Invalid("--info-address: ", flags.info_address,
                   " is not a 32-bit address that is a multiple of 4");
  }
  return RecorderLocation{.info_address = static_cast<uint32_t>(address)};
}

absl::StatusOr<FollowOptions> OptionsFrom(const LiveFlags& flags) {
  FollowOptions options = {.reset = flags.reset, .only_new = flags.only_new};
  ASSIGN_OR_RETURN(options.location, LocationFrom(flags));
  ASSIGN_OR_RETURN(options.patience,
                   About("--wait", ParseDuration(flags.wait)));
  if (!flags.duration.empty()) {
    ASSIGN_OR_RETURN(options.duration,
                     About("--duration", ParseDuration(flags.duration)));
  }
  if (flags.once) options.duration = absl::ZeroDuration();
  if (!flags.poll_interval.empty()) {
    ASSIGN_OR_RETURN(
        options.poll_interval,
        About("--poll-interval", ParseDuration(flags.poll_interval)));
  }
  return options;
}

// `target` tells the board from others that this machine reaches.
absl::StatusOr<Exit> MonitorLive(const LiveFlags& flags,
                                 const ClientFlags& client,
                                 const std::string& target,
                                 const Connector& connect) {
  RETURN_IF_ERROR(RefuseToOverwrite(flags.elf, flags.output));
  ASSIGN_OR_RETURN(FollowOptions options, OptionsFrom(flags));
  SinkOptions where = flags.output.sink();
  ASSIGN_OR_RETURN(where.run_interval,
                   About("--run-interval", ParseDuration(flags.run_interval)));
  ASSIGN_OR_RETURN(const auto feed,
                   OpenFeed(flags.output, client,
                            {.path = flags.elf,
                             .target = absl::StrCat(
                                 target, " ", options.location.info_address)}));
  const Bookmark* const bookmark = feed ? feed->bookmark() : nullptr;
  if (bookmark != nullptr && !flags.reset) {
    options.last_read = LastRead(*bookmark);
  }
  SampleSink sink(where, feed.get());
  const Followed followed = Follow(connect, options, sink);
  if (followed.attached) {
    for (const std::string& warning : npu::DescribeDamage(followed.counts, 0)) {
      PrintWarning(warning);
    }
    PrintNote(absl::StrCat(Counted(followed.counts.records, "record"),
                           " read, ", FormatCount(followed.lost), " lost; ",
                           Counted(sink.samples(), "sample")));
  }
  return Conclude(sink, feed.get(), followed.fault, followed.last_read);
}

absl::StatusOr<std::unique_ptr<TargetMemory>> AttachToProbe(
    const ProbeFlags& flags, bool reset) {
  if (!flags.openocd.empty()) {
    ASSIGN_OR_RETURN(Connection tcl,
                     Connection::Open("OpenOCD", flags.openocd));
    return AttachThroughOpenOcd(std::move(tcl), reset);
  }
  if (flags.gdb.empty()) return StartOpenOcd(flags.start, reset);
  GdbMode mode = GdbMode::kNonStop;
  if (flags.gdb_mode == "running") mode = GdbMode::kRunning;
  if (flags.gdb_mode == "halt") mode = GdbMode::kHalt;
  ASSIGN_OR_RETURN(Connection gdb,
                   Connection::Open("the GDB server", flags.gdb));
  return AttachThroughGdb(std::move(gdb), mode, reset);
}

absl::StatusOr<Exit> MonitorProbe(const ProbeFlags& flags,
                                  const ClientFlags& client) {
  const std::vector<bool> ways = {!flags.gdb.empty(), !flags.openocd.empty(),
                                  !flags.start.configs.empty()};
  if (std::count(ways.begin(), ways.end(), true) > 1) {
    return Invalid("give only one of --gdb, --openocd and --openocd-config");
  }
  if (flags.gdb.empty() && !flags.gdb_mode.empty()) {
    return Invalid("--gdb-mode needs --gdb");
  }
  if (ways == std::vector<bool>(ways.size()) && flags.target != "mps3_an540") {
    PrintNote(absl::StrCat(
        "attaching to ", flags.target,
        " as to mps3_an540: CMSIS-DAP, SWD, access port 0; if that does not "
        "suit it, give --openocd-config"));
  }
  return MonitorLive(flags.live, client,
                     absl::StrCat(flags.gdb, " ", flags.openocd, " ",
                                  absl::StrJoin(flags.start.configs, " ")),
                     [&](bool reset) { return AttachToProbe(flags, reset); });
}

absl::StatusOr<Exit> MonitorMemory(const MemoryFlags& flags,
                                   const ClientFlags& client) {
  RETURN_IF_ERROR(RefuseToOverwrite(flags.device_file, flags.live.output));
  ASSIGN_OR_RETURN(const std::string json, ReadFile(flags.map, kMiB));
  ASSIGN_OR_RETURN(const std::vector<MemoryRegion> regions,
                   About(flags.map, ParseMemoryMap(json)));
  return MonitorLive(
      flags.live, client, flags.device_file + " " + flags.map,
      [&](bool /*reset*/) { return MapMemory(flags.device_file, regions); });
}

absl::StatusOr<Bytes> LoadCapture(const std::string& path) {
  struct stat file = {};
  if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode)) {
    return TakeSnapshot(path);
  }
  ASSIGN_OR_RETURN(std::string content,
                   ReadFile(path == "-" ? "/dev/stdin" : path, kMaxRunBytes));
  return Bytes(std::move(content));
}

absl::StatusOr<Exit> MonitorFile(const FileFlags& flags,
                                 const ClientFlags& client) {
  RETURN_IF_ERROR(RefuseToOverwrite(flags.file, flags.output));
  ASSIGN_OR_RETURN(const Bytes content, LoadCapture(flags.file));
  ASSIGN_OR_RETURN(const auto feed, OpenFeed(flags.output, client,
                                             {flags.file, content.view()}));
  SampleSink sink(flags.output.sink(), feed.get());
  absl::Status written;
  npu::CaptureVisitor visitor = {
      .on_event = [&](const auto& event) { sink.AddEvent(event); },
      .on_progress =
          [&] {
            written = sink.Flush();
            return StopRequested() ? absl::CancelledError("stopped") : written;
          }};
  if (sink.wants_records()) {
    visitor.on_records = [&](absl::string_view bytes) {
      sink.AddRecords(bytes);
    };
  }
  // It is read in constant memory, so any size will do.
  const npu::Replay replay = npu::ReplayCapture(
      *OpenStream(content, std::numeric_limits<size_t>::max() / 2), visitor);
  if (content.empty()) written = sink.Flush();
  std::vector<std::string> warnings =
      npu::DescribeDamage(replay.counts, replay.trailing_bytes);
  if (sink.samples() == 0 && replay.fault.ok()) {
    warnings.emplace_back("it holds no Ethos-U sample");
  }
  for (const std::string& warning : warnings) {
    PrintWarning(flags.file + ": " + warning);
  }
  sink.AddLoss(replay.counts.rejected);
  return Conclude(sink, feed.get(),
                  written.ok() ? About(flags.file, replay.fault) : written);
}

void AddProbeCommand(Command& monitor, ClientFlags& client) {
  Command& command = monitor.AddCommand(
      "daplink", "Read a running target through a debug probe",
      "fleetprof-agent monitor daplink --target mps3_an540 firmware.elf\n"
      "fleetprof-agent monitor daplink --gdb 3333 firmware.elf -o "
      "samples.json");
  auto& flags = command.Own<ProbeFlags>();
  command
      .Add("--target", &flags.target, "The board, if OpenOCD is to be started")
      .Shown("NAME");
  command
      .Add("--openocd", &flags.openocd,
           "The Tcl port of an OpenOCD that is running")
      .Shown("[HOST:]PORT");
  command
      .Add("--openocd-config", &flags.start.configs,
           "Start OpenOCD with this file; may be repeated")
      .Shown("FILE");
  command.Add("--openocd-program", &flags.start.program, "The OpenOCD to start")
      .Shown("PATH");
  command.Add("--gdb", &flags.gdb, "A GDB server to use in place of OpenOCD")
      .Shown("[HOST:]PORT");
  command
      .Add("--gdb-mode", &flags.gdb_mode,
           "non-stop (default) suits pyOCD; running, a server set up not to "
           "halt; halt stops the target for each read, as QEMU needs")
      .OneOf({"non-stop", "running", "halt"});
  command.Add("--reset", &flags.live.reset, "Reset the target after attaching");
  flags.live.AddTo(command, client);
  command.OnRun([&] { return MonitorProbe(flags, client); });
}

void AddMemoryCommand(Command& monitor, ClientFlags& client) {
  Command& command = monitor.AddCommand(
      "memory", "Read a target whose memory this machine shares",
      "fleetprof-agent monitor memory --memory-map map.json firmware.elf");
  auto& flags = command.Own<MemoryFlags>();
  command
      .Add("--memory-map", &flags.map,
           "Where the target's addresses are on this machine")
      .Shown("JSON")
      .Required();
  command.Add("--device-file", &flags.device_file, "What to map, read-only")
      .Shown("FILE");
  flags.live.AddTo(command, client);
  command.OnRun([&] { return MonitorMemory(flags, client); });
}

void AddFileCommand(Command& monitor, ClientFlags& client) {
  Command& command =
      monitor.AddCommand("file", "Replay a capture or a semihosting log",
                         "fleetprof-agent monitor file samples.bin");
  auto& flags = command.Own<FileFlags>();
  command
      .Add("FILE", &flags.file,
           "Binary records, EventRecorder.log or JSON lines, gzipped or not")
      .Required();
  flags.output.AddTo(command, client);
  command.OnRun([&] { return MonitorFile(flags, client); });
}

}  // namespace
}  // namespace monitor

void AddMonitorCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "monitor", "Read an Arm Ethos-U's samples from the CMSIS Event Recorder",
      "fleetprof-agent monitor daplink firmware.elf --server farm:7470 "
      "--npu u55 --model kws --build 41");
  client.AddTo(command);
  monitor::AddProbeCommand(command, client);
  monitor::AddMemoryCommand(command, client);
  monitor::AddFileCommand(command, client);
}

}  // namespace fleetprof
