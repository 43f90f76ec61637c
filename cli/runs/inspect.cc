#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analysis/report/events.h"
#include "analysis/report/report.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/common/target.h"
#include "cli/runs/commands.h"
#include "cli/verify/print.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

struct InspectFlags {
  std::string etdump;
  std::string etrecord;
  std::string debug_buffer;
  std::string source_scale;
  std::string target_scale = "ms";
  std::string tsv;
  bool compare_results = false;
  std::vector<std::string> attach;
  std::string method;
  int64_t test_case = -1;
};

struct TimeScale {
  v1::Clock::Tick tick;
  double nanoseconds;
};

TimeScale ScaleNamed(const std::string& name) {
  if (name == "ns") return {v1::Clock::TICK_NANOSECOND, 1};
  if (name == "us") return {v1::Clock::TICK_MICROSECOND, 1e3};
  if (name == "ms") return {v1::Clock::TICK_MILLISECOND, 1e6};
  if (name == "s") return {v1::Clock::TICK_SECOND, 1e9};
  return {v1::Clock::TICK_CYCLE, 1};
}

// By block, name, chain and instruction: the first time stamp.
using Starts = std::map<std::tuple<uint32_t, std::string, int, int>, uint64_t>;

absl::StatusOr<Starts> FirstStarts(const LoadedRun& loaded,
                                   const v1::RunReport& report) {
  std::set<uint32_t> first_blocks;
  for (const v1::Group& group : report.groups()) {
    first_blocks.insert(group.blocks(0).index());
  }
  Starts starts;
  RETURN_IF_ERROR(ListEvents(loaded, [&](const auto& batch) {
    for (const v1::Event& event : batch.events()) {
      if (event.kind() != v1::Event::KIND_SPAN) continue;
      if (!first_blocks.contains(event.block())) continue;
      starts.try_emplace(
          {event.block(), event.name(), event.chain(), event.instruction_id()},
          event.start_ticks());
    }
    return absl::OkStatus();
  }));
  return starts;
}

Table InspectorTable(const v1::RunReport& report, const Starts& starts,
                     const std::string& scale) {
  std::vector<std::string> headings = {"event_block_name", "event_name"};
  for (const char* name : {"p10", "p50", "p90", "avg", "min", "max"}) {
    headings.push_back(absl::StrCat(name, " (", scale, ")"));
  }
  headings.insert(headings.end(), {"op_types", "is_delegated_op",
                                   "delegate_backend_name", "start_time"});
  const v1::Unit heading_unit =
      scale == "cycles" ? v1::UNIT_CYCLES : v1::UNIT_NANOSECONDS;
  Table table(headings);
  for (const v1::Group& group : report.groups()) {
    for (const v1::EventStatistics& event : group.events()) {
      if (event.name() == "OPERATOR_CALL") continue;
      std::vector<Cell> row = {group.name(), event.name()};
      for (const double value : {event.p10(), event.p50(), event.p90(),
                                 event.mean(), event.min(), event.max()}) {
        const double scaled = value / ScaleNamed(scale).nanoseconds;
        // A delegate's cycles or bytes keep their unit, as text.
        row.push_back(
            event.unit() == heading_unit
                ? Cell::Number(scaled, absl::StrFormat("%.6g", scaled))
                : Cell(absl::StrFormat("%.10g %s", value,
                                       UnitName(event.unit()))));
      }
      const auto start = starts.find({group.blocks(0).index(), event.name(),
                                      event.chain(), event.instruction_id()});
      row.insert(row.end(),
                 {absl::StrJoin(event.op_types(), " "),
                  event.delegated() ? "True" : "False", event.backend(),
                  start == starts.end() ? "" : absl::StrCat(start->second)});
      table.AddRow(row);
    }
  }
  return table;
}

absl::StatusOr<Exit> Inspect(const InspectFlags& flags,
                             const ClientFlags& client) {
  RunDescription description;
  if (!flags.source_scale.empty()) {
    description.run.mutable_context()->mutable_clock()->set_tick(
        ScaleNamed(flags.source_scale).tick);
  }
  for (const std::string& path : {flags.etrecord, flags.debug_buffer}) {
    if (!path.empty()) description.attach.push_back(path);
  }
  description.attach.insert(description.attach.end(), flags.attach.begin(),
                            flags.attach.end());
  ASSIGN_OR_RETURN(const LoadedRun loaded,
                   LoadTarget(flags.etdump, description, client));
  // Cycles without a rate stay cycles.
  const v1::Clock& clock = loaded.run.context().clock();
  const bool in_cycles =
      clock.tick() == v1::Clock::TICK_CYCLE && clock.hz() == 0;
  if (!in_cycles && flags.target_scale == "cycles") {
    return Invalid(
        "time cannot be shown as cycles; give --source_time_scale "
        "cycles, and no clock rate, if the dump counts them");
  }
  const v1::RunReport report = BuildReport(loaded);
  ASSIGN_OR_RETURN(const Starts starts, FirstStarts(loaded, report));
  const Table table =
      InspectorTable(report, starts, in_cycles ? "cycles" : flags.target_scale);
  if (!flags.tsv.empty()) {
    RETURN_IF_ERROR(WriteFile(flags.tsv, table.ToCsv('\t')));
  }
  for (const std::string& warning : report.warnings()) {
    PrintWarning(absl::StrReplaceAll(
        warning, {{"--time-unit or --clock-hz", "--source_time_scale"}}));
  }
  // JSON and CSV hold one answer, which is then the comparison.
  if (!flags.compare_results || client.format == "table") {
    RETURN_IF_ERROR(client.Print(report, [&] { return table; }));
  }
  if (!flags.compare_results) return Exit::kSuccess;
  v1::VerifyRequest check;
  check.set_method(flags.method);
  if (flags.test_case >= 0) {
    check.set_test_case(static_cast<int32_t>(flags.test_case));
  }
  return VerifyAndPrint(loaded, check, client);
}

}  // namespace

void AddInspectCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "inspect", "Print the full event table, with inspector_cli's flags",
      "fleetprof inspect --etdump_path model.etdp --etrecord_path "
      "model.etrecord");
  auto& flags = command.Own<InspectFlags>();
  const std::vector<std::string> scales = {"ns", "us", "ms", "s", "cycles"};
  command.Add("--etdump_path", &flags.etdump, "The dump, or a run id")
      .Shown("FILE")
      .Required();
  command.Add("--etrecord_path", &flags.etrecord, "Its ETRecord").Shown("FILE");
  command.Add("--debug_buffer_path", &flags.debug_buffer, "Its logged tensors")
      .Shown("FILE");
  command
      .Add("--source_time_scale", &flags.source_scale,
           "What a tick is (default: as the run declares, or ns)")
      .OneOf(scales);
  command.Add("--target_time_scale", &flags.target_scale, "The table's unit")
      .OneOf(scales);
  command.Add("--tsv_path", &flags.tsv, "Also write the table here")
      .Shown("FILE");
  command.Add("--compare_results", &flags.compare_results,
              "Check the logged outputs against the bundle, as `verify` does");
  command.Add("--attach", &flags.attach, "Another file, such as the bundle")
      .Shown("FILE");
  command.Add("--method", &flags.method, "The method that ran").Shown("NAME");
  command.Add("--test-case", &flags.test_case, "The bundled test case that ran")
      .Shown("N");
  client.AddTo(command);
  command.OnRun([&] { return Inspect(flags, client); });
}

}  // namespace fleetprof
