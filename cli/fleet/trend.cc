#include "analysis/history/trend.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/cells.h"
#include "cli/common/policy_flags.h"
#include "cli/common/selection_flags.h"
#include "cli/fleet/commands.h"
#include "cli/fleet/shared.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr double kBarWidth = 20;

std::string StepText(const v1::TrendPoint& point) {
  // A step says all that the verdict on the whole case would, if they agree.
  if (point.verdict() != v1::VERDICT_UNSPECIFIED &&
      point.verdict() != v1::VERDICT_NO_DATA && !Passes(point.verdict()) &&
      point.verdict() != point.step().verdict()) {
    return absl::StrCat("<- ", VerdictName(point.verdict()), ": ",
                        point.finding());
  }
  if (!point.has_step()) return "";
  const v1::Change& step = point.step();
  if (step.base() == 0) return "<- " + VerdictName(step.verdict()) + " from 0";
  return absl::StrCat(
      "<- ", VerdictName(step.verdict()), " ", FormatChange(step.change()),
      " (", FormatChange(step.low()), " to ", FormatChange(step.high()), ")");
}

std::string SeriesText(const v1::TrendSeries& series) {
  double most = 0;
  for (const v1::TrendPoint& point : series.points()) {
    most = std::max(most, point.latency());
  }
  Table table({"Build", "Time", "Median", "p10", "p90", "Launches", "Devices",
               "Failed runs", "", "Step"});
  for (const v1::TrendPoint& point : series.points()) {
    const bool timed = point.has_latency();
    const double length =
        most > 0 ? kBarWidth * std::max(point.latency(), 0.0) / most : 0;
    table.AddRow(
        {OrDash(!point.build().empty(), point.build()), TimeText(point.time()),
         timed ? ValueCell(point.latency(), series.unit(), series.unit_name())
               : Cell(point.failed_run_count() > 0 ? "failed" : "-"),
         OrDash(timed,
                ValueCell(point.p10(), series.unit(), series.unit_name())),
         OrDash(timed,
                ValueCell(point.p90(), series.unit(), series.unit_name())),
         Cell::Integer(point.launch_count()),
         Cell::Integer(point.device_count()),
         Cell::Integer(point.failed_run_count()),
         std::string(std::lround(length), '#'), StepText(point)});
  }
  return TitleLine({series.model().empty() ? "(no model)" : series.model(),
                    series.method(), Prefixed("events ", series.signature()),
                    series.backend(), series.device_type(),
                    Prefixed("branch ", series.branch()),
                    series.operator_name(), series.traced() ? "" : "untraced",
                    series.metric() == kLatency
                        ? ""
                        : absl::StrReplaceAll(series.metric(),
                                              {{"first_", "first "}})}) +
         table.ToText();
}

std::string TrendText(const v1::GetTrendResponse& answer) {
  return absl::StrJoin(answer.series(), "\n",
                       [](std::string* out, const v1::TrendSeries& series) {
                         *out += SeriesText(series);
                       });
}

Table TrendTable(const v1::GetTrendResponse& answer) {
  Table table({"model",     "method",  "signature",   "device_type", "branch",
               "traced",    "phase",   "operator",    "build",       "time",
               "unit",      "latency", "p10",         "p90",         "launches",
               "devices",   "runs",    "failed_runs", "step",        "step_low",
               "step_high", "backend", "metric",      "verdict"});
  for (const v1::TrendSeries& series : answer.series()) {
    for (const v1::TrendPoint& point : series.points()) {
      const bool timed = point.has_latency();
      const bool stepped = point.step().base() != 0;
      table.AddRow({series.model(),
                    series.method(),
                    series.signature(),
                    series.device_type(),
                    series.branch(),
                    series.traced() ? "true" : "false",
                    PhaseName(series.phase()),
                    series.operator_name(),
                    point.build(),
                    TimeText(point.time()),
                    timed ? UnitName(series.unit(), series.unit_name()) : "",
                    ExactIf(timed, point.latency()),
                    ExactIf(timed, point.p10()),
                    ExactIf(timed, point.p90()),
                    ExactCell(point.launch_count()),
                    ExactCell(point.device_count()),
                    ExactCell(point.run_count()),
                    ExactCell(point.failed_run_count()),
                    ExactIf(stepped, point.step().change()),
                    ExactIf(stepped, point.step().low()),
                    ExactIf(stepped, point.step().high()),
                    series.backend(),
                    series.metric(),
                    point.verdict() == v1::VERDICT_UNSPECIFIED
                        ? ""
                        : VerdictName(point.verdict())});
    }
  }
  return table;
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

}  // namespace

void AddTrendCommand(Command& program, ClientFlags& client) {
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

}  // namespace fleetprof
