#include "cli/fleet/commands.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "analysis/history/trend.h"
#include "analysis/ops/ops.h"
#include "analysis/selector.h"
#include "base/log.h"
#include "base/percent.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/policy_flags.h"
#include "cli/common/selection_flags.h"
#include "cli/common/target.h"
#include "cli/fleet/tables.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

constexpr int64_t kNotGiven = -1;
constexpr int64_t kRowsForAPerson = 30;
constexpr double kMaxFlagValue = std::numeric_limits<int32_t>::max();

// Prints an answer with its warnings. One with no rows is "no data".
template <typename Answer>
absl::StatusOr<Exit> Present(const ClientFlags& client, const Answer& answer,
                             bool empty, const std::function<Table()>& table,
                             std::string (*text)(const Answer&)) {
  RETURN_IF_ERROR(client.Print(answer, table, [&] { return text(answer); }));
  for (const std::string& warning : answer.warnings()) PrintWarning(warning);
  if (empty && answer.warnings().empty()) {
    PrintWarning("the selected runs have no timed inference");
  }
  return empty ? Exit::kNoAnswer : Exit::kSuccess;
}

absl::StatusOr<uint32_t> ParseSeconds(const std::string& flag,
                                      const std::string& text) {
  if (text.empty()) return 0;
  ASSIGN_OR_RETURN(const absl::Duration duration,
                   About(flag, ParseDuration(text)));
  const double seconds = absl::ToDoubleSeconds(duration);
  if (seconds < 1 || seconds > kMaxFlagValue) {
    return Invalid(flag, " must be from a second to 68 years");
  }
  return static_cast<uint32_t>(seconds);
}

struct OpsFlags {
  std::vector<std::string> paths;
  SelectionFlags selection;
  LabelFlags reading;
  std::string per = "instruction";
  std::vector<std::string> by;
  int64_t limit = kNotGiven;
};

absl::StatusOr<v1::ListOperatorsRequest> OpsRequest(const OpsFlags& flags,
                                                    const ClientFlags& client) {
  v1::ListOperatorsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), flags.selection.Parse());
  v1::ListOperatorsRequest::Per per = {};
  v1::ListOperatorsRequest::Per_Parse("PER_" + absl::AsciiStrToUpper(flags.per),
                                      &per);
  request.set_per(per);
  for (const std::string& list : flags.by) {
    for (const absl::string_view label :
         absl::StrSplit(list, ',', absl::SkipWhitespace())) {
      request.add_split_by(std::string(absl::StripAsciiWhitespace(label)));
    }
  }
  const int64_t usual = client.format == "table" ? kRowsForAPerson : 0;
  request.set_limit(flags.limit == kNotGiven ? usual : flags.limit);
  return request;
}

absl::StatusOr<v1::ListOperatorsResponse> LocalOperators(
    const v1::ListOperatorsRequest& request, const OpsFlags& flags,
    const RunDescription& description, int* unreadable) {
  if (request.selection().has_since() || request.selection().has_until()) {
    return Invalid("--since and --until are about stored runs, not files");
  }
  ASSIGN_OR_RETURN(const Selector selector,
                   Selector::Parse(request.selection().selector()));
  std::map<std::string, Attachment> attachments;  // The current run's, by hash.
  bool matched = false;
  const RunSource runs = [&](const RunVisitor& visit) -> absl::Status {
    const auto take = [&](const LoadedRun& loaded) {
      if (!selector.Matches(loaded.run)) return absl::OkStatus();
      matched = true;
      attachments.clear();
      for (const Attachment& file : loaded.attachments) {
        attachments[file.artifact.sha256()] = file;
      }
      return visit(loaded.view());
    };
    for (const std::string& path : flags.paths) {
      RETURN_IF_ERROR(ForEachLocalRun(path, description, take, unreadable));
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(
      v1::ListOperatorsResponse answer,
      ListOperators(request, runs, [&](const v1::Artifact& artifact) {
        return attachments[artifact.sha256()];
      }));
  if (!matched) {
    answer.add_warnings(selector.matchers.empty()
                            ? "found no run to read"
                            : "no file matches " + selector.ToString());
  }
  return answer;
}

absl::StatusOr<Exit> RunOps(const OpsFlags& flags, const ClientFlags& client) {
  ASSIGN_OR_RETURN(const auto request, OpsRequest(flags, client));
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  if (flags.paths.empty() && (!description.attach.empty() ||
                              description.run.context().ByteSizeLong() > 0)) {
    return Invalid(
        "flags that say how to read a file need a FILE or DIR; "
        "`fleetprof attach` adds files to stored runs");
  }
  int unreadable = 0;
  ASSIGN_OR_RETURN(
      const v1::ListOperatorsResponse answer,
      flags.paths.empty()
          ? client.Connect()->Call<v1::ListOperatorsResponse>(
                "Query/ListOperators", request)
          : LocalOperators(request, flags, description, &unreadable));
  ASSIGN_OR_RETURN(
      const Exit exit,
      Present(
          client, answer, answer.operators().empty(),
          [&] { return OperatorsTable(request, answer); }, OperatorsText));
  return unreadable > 0 ? Exit::kError : exit;
}

void AddOps(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "ops", "Rank operators by self time over many runs",
      "fleetprof ops --where model=mv2,build=42 --by device_type\n"
      "fleetprof ops --per type --since 7d\n"
      "fleetprof ops dumps/ --per module --attach model.etrecord");
  auto& flags = command.Own<OpsFlags>();
  command
      .Add("PATH", &flags.paths,
           "Local files or folders to read in place of stored runs")
      .Shown("FILE|DIR");
  flags.selection.AddTo(command);
  command.Add("--per", &flags.per, "What one row stands for")
      .OneOf({"instruction", "type", "module", "backend"});
  command.Add("--by", &flags.by, "Keep this label's values apart; repeatable")
      .Shown("LABEL");
  command
      .Add("--limit", &flags.limit,
           "Rows in each section; 0 for all. Default: 30 in a table, else all")
      .InRange(0, kMaxFlagValue)
      .Shown("N");
  flags.reading.AddReadingFlagsTo(command);
  client.AddTo(command);
  command.OnRun([&flags, &client] { return RunOps(flags, client); });
}

struct TrendFlags {
  SelectionFlags selection;
  std::string by;
  std::string interval;
  std::string operator_name;
  int64_t instruction = kNotGiven;
  std::string metric;
  PolicyFlags policy;
  int64_t limit = 50;
};

absl::StatusOr<Exit> RunTrend(const TrendFlags& flags,
                              const ClientFlags& client) {
  v1::GetTrendRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), flags.selection.Parse());
  ASSIGN_OR_RETURN(const uint32_t interval,
                   ParseSeconds("--interval", flags.interval));
  if (interval > 0 && flags.by == "build") {
    return Invalid("--interval is for a trend by time");
  }
  request.set_interval_seconds(interval);
  if (flags.by == "build") request.set_axis(v1::TREND_AXIS_BUILD);
  if (flags.by == "time" || interval > 0) request.set_axis(v1::TREND_AXIS_TIME);
  request.set_operator_name(flags.operator_name);
  if (flags.instruction != kNotGiven) {
    request.set_instruction_id(static_cast<int32_t>(flags.instruction));
  }
  request.set_metric(flags.metric);
  RETURN_IF_ERROR(flags.policy.FillIn(&request));
  request.set_limit(flags.limit == 0 ? kMaxTrendPoints : flags.limit);
  ASSIGN_OR_RETURN(
      const auto answer,
      client.Connect()->Call<v1::GetTrendResponse>("Query/GetTrend", request));
  return Present(
      client, answer, answer.series().empty(),
      [&] { return TrendTable(answer); }, TrendText);
}

void AddTrend(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "trend", "Show a metric by build or by time, and where it stepped",
      "fleetprof trend --where model=mv2,branch=main\n"
      "fleetprof trend --where model=mv2 --operator convolution.out\n"
      "fleetprof trend --where device=pixel-3 --interval 1d");
  auto& flags = command.Own<TrendFlags>();
  flags.selection.AddTo(command);
  command
      .Add("--by", &flags.by,
           "What a point is. Default: build, if the runs have one")
      .OneOf({"build", "time"});
  command
      .Add("--interval", &flags.interval,
           "By time, with points this wide, such as 6h")
      .Shown("DURATION");
  command
      .Add("--operator", &flags.operator_name,
           "Follow the operators with this name, type or module")
      .Shown("NAME");
  command.Add("--instruction", &flags.instruction, "Follow this instruction")
      .InRange(0, kMaxFlagValue)
      .Shown("ID");
  command.Add("--metric", &flags.metric, "What to follow. Default: latency")
      .Shown("NAME");
  flags.policy.AddTo(command);
  command
      .Add("--limit", &flags.limit,
           "The last this many points; 0 for up to 10,000")
      .InRange(0, kMaxTrendPoints)
      .Shown("N");
  client.AddTo(command);
  command.OnRun([&flags, &client] { return RunTrend(flags, client); });
}

struct DevicesFlags {
  std::string device;
  SelectionFlags selection;
  std::string margin = "10%";
  std::string silent_after = "1h";
};

absl::StatusOr<Exit> RunDevices(const DevicesFlags& flags,
                                const ClientFlags& client) {
  v1::ListDevicesRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), flags.selection.Parse());
  request.set_device(flags.device);
  ASSIGN_OR_RETURN(const double margin,
                   About("--margin", ParsePercent(flags.margin)));
  request.set_margin(margin);
  ASSIGN_OR_RETURN(const uint32_t silence,
                   ParseSeconds("--silent-after", flags.silent_after));
  request.set_silent_after_seconds(silence);
  ASSIGN_OR_RETURN(const auto answer,
                   client.Connect()->Call<v1::ListDevicesResponse>(
                       "Query/ListDevices", request));
  return Present(
      client, answer, answer.devices().empty(),
      [&] { return DevicesTable(answer); }, DevicesText);
}

void AddDevices(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "devices", "Show each device's health, and its speed against its peers",
      "fleetprof devices --since 7d\n"
      "fleetprof devices pixel-3");
  auto& flags = command.Own<DevicesFlags>();
  command.Add("DEVICE", &flags.device,
              "Show this device's launches, and only devices of its type");
  flags.selection.AddTo(command);
  command
      .Add("--margin", &flags.margin,
           "How much slower than its peers a device may be")
      .Shown("PERCENT");
  command
      .Add("--silent-after", &flags.silent_after,
           "How long a device may go unheard")
      .Shown("DURATION");
  client.AddTo(command);
  command.OnRun([&flags, &client] { return RunDevices(flags, client); });
}

}  // namespace

void AddFleetCommands(Command& program, ClientFlags& client) {
  AddOps(program, client);
  AddTrend(program, client);
  AddDevices(program, client);
}

}  // namespace fleetprof
