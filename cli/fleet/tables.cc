#include "cli/fleet/tables.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr size_t kShownHashDigits = 12;
constexpr int kShownLaunches = 20;
constexpr double kBarWidth = 20;

Cell OrDash(bool known, Cell cell) {
  return known ? std::move(cell) : Cell("-");
}

Cell Exact(double value) { return Cell::Number(value, FormatExact(value)); }

Cell ExactIf(bool known, double value) { return known ? Exact(value) : Cell(); }

Cell ChangeCell(double change) {
  return Cell::Number(change, FormatChange(change));
}

Cell CelsiusCell(double celsius) {
  return Cell::Number(celsius, absl::StrFormat("%.0f °C", celsius));
}

Cell HertzCell(double hz) {
  return Cell::Number(hz, hz >= 1e9 ? absl::StrFormat("%.2f GHz", hz / 1e9)
                                    : absl::StrFormat("%.0f MHz", hz / 1e6));
}

std::string TimeText(const google::protobuf::Timestamp& time) {
  return fleetprof::FormatTime(FromTimestamp(time));
}

std::string PhaseWord(v1::Phase phase) {
  if (phase == v1::PHASE_UNSPECIFIED) return "";
  if (phase == v1::PHASE_LOAD) return "load";
  return phase == v1::PHASE_FIRST ? "first" : "steady";
}

std::string Prefixed(const std::string& prefix, const std::string& text) {
  return text.empty() ? "" : prefix + text;
}

// One line of the parts that are not empty.
std::string Title(std::vector<std::string> parts) {
  std::erase(parts, "");
  return Printable(absl::StrJoin(parts, ", ")) + "\n";
}

std::string SectionTitle(const v1::OperatorSection& section) {
  return Title(
      {FormatLabels(section.labels()), section.model(), section.method(),
       Prefixed("program ",
                section.program_sha256().substr(0, kShownHashDigits)),
       Prefixed("events ", section.signature()),
       Counted(section.inference_count(), section.phase() == v1::PHASE_FIRST
                                              ? "first inference"
                                              : "steady-state inference")});
}

// A column of text that is drawn only if some row has it.
struct NameColumn {
  const char* heading;
  const std::string& (v1::OperatorSummary::*field)() const;
};

std::string SectionText(const v1::OperatorSection& section,
                        const std::vector<const v1::OperatorSummary*>& rows) {
  const bool numbered =
      std::any_of(rows.begin(), rows.end(),
                  [](const auto* row) { return row->instruction_id() >= 0; });
  std::vector<NameColumn> columns = {{"Backend", &v1::OperatorSummary::backend},
                                     {"Module", &v1::OperatorSummary::module},
                                     {"Source", &v1::OperatorSummary::source}};
  std::erase_if(columns, [&rows](const NameColumn& column) {
    return std::all_of(rows.begin(), rows.end(), [&column](const auto* row) {
      return (row->*column.field)().empty();
    });
  });
  std::vector<std::string> headings = {"#",   "Name", "Share", "Count",
                                       "p50", "p90",  "p99",   "Total"};
  for (const NameColumn& column : columns)
    headings.emplace_back(column.heading);
  if (!numbered) headings.erase(headings.begin());

  Table table(headings);
  const auto add = [&](std::vector<Cell> cells) {
    if (!numbered) cells.erase(cells.begin());
    table.AddRow(std::move(cells));
  };
  for (const v1::OperatorSummary* row : rows) {
    std::vector<Cell> cells = {
        OrDash(row->instruction_id() >= 0, Exact(row->instruction_id())),
        row->name(), OrDash(row->has_share(), Cell::Percent(row->share())),
        Cell::Integer(row->count())};
    for (const double value :
         {row->p50(), row->p90(), row->p99(), row->total()}) {
      cells.push_back(ValueCell(value, row->unit()));
    }
    for (const NameColumn& column : columns)
      cells.emplace_back((row->*column.field)());
    add(std::move(cells));
  }
  add({"", "(unattributed)", Cell::Percent(section.unattributed_share()), "",
       "", "", "", ValueCell(section.unattributed(), section.unit())});
  std::string text = SectionTitle(section) + table.ToText();
  if (section.row_count() > rows.size()) {
    absl::StrAppend(&text,
                    Counted(section.row_count() - rows.size(), "more row"),
                    "; --limit 0 shows all\n");
  }
  return text;
}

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
  return Title({series.model().empty() ? "(no model)" : series.model(),
                series.method(), Prefixed("events ", series.signature()),
                series.backend(), series.device_type(),
                Prefixed("branch ", series.branch()), series.operator_name(),
                series.traced() ? "" : "untraced",
                series.metric() == kLatency
                    ? ""
                    : absl::StrReplaceAll(series.metric(),
                                          {{"first_", "first "}})}) +
         table.ToText();
}

std::string SpeedWord(v1::DeviceStatus::Speed speed) {
  switch (speed) {
    case v1::DeviceStatus::SPEED_NORMAL:
      return "normal";
    case v1::DeviceStatus::SPEED_SLOW:
      return "slow";
    case v1::DeviceStatus::SPEED_RAN_HOT:
      return "ran hot";
    case v1::DeviceStatus::SPEED_LOW_CLOCK:
      return "low clock";
    case v1::DeviceStatus::SPEED_SLOW_CONDITIONS_UNKNOWN:
      return "slow, conditions unknown";
    default:
      return "";
  }
}

std::string LaunchesText(const v1::ListDevicesResponse& answer) {
  Table table({"Launch", "Model", "Method", "Build", "Median", "Peers", "Temp",
               "Clock", "Run"});
  for (int i = std::max(0, answer.launches_size() - kShownLaunches);
       i < answer.launches_size(); ++i) {
    const v1::DeviceLaunch& launch = answer.launches(i);
    table.AddRow({TimeText(launch.time()), launch.model(), launch.method(),
                  launch.build(), ValueCell(launch.latency(), launch.unit()),
                  OrDash(launch.has_peer_latency(),
                         ValueCell(launch.peer_latency(), launch.unit())),
                  OrDash(launch.has_temperature_celsius(),
                         CelsiusCell(launch.temperature_celsius())),
                  OrDash(launch.has_cpu_hz(), HertzCell(launch.cpu_hz())),
                  launch.run_id().substr(0, kShownHashDigits)});
  }
  return table.empty() ? "" : "\n" + table.ToText();
}

}  // namespace

std::string OperatorsText(const v1::ListOperatorsResponse& answer) {
  std::vector<std::vector<const v1::OperatorSummary*>> rows(
      answer.sections_size());
  for (const v1::OperatorSummary& row : answer.operators()) {
    rows.at(row.section()).push_back(&row);
  }
  std::vector<std::string> sections;
  sections.reserve(rows.size());
  for (int i = 0; i < answer.sections_size(); ++i) {
    sections.push_back(SectionText(answer.sections(i), rows[i]));
  }
  return absl::StrJoin(sections, "\n");
}

Table OperatorsTable(const v1::ListOperatorsRequest& request,
                     const v1::ListOperatorsResponse& answer) {
  std::vector<std::string> headings = {"model",     "method", "program_sha256",
                                       "signature", "phase",  "instruction_id",
                                       "name",      "type",   "backend",
                                       "module",    "source", "unit",
                                       "count",     "p50",    "p90",
                                       "p99",       "total",  "share"};
  for (const std::string& label : request.split_by())
    headings.push_back("label_" + label);
  Table table(headings);
  for (const v1::OperatorSummary& row : answer.operators()) {
    const v1::OperatorSection& section =
        answer.sections().at(static_cast<int>(row.section()));
    std::vector<Cell> cells = {
        section.model(),
        section.method(),
        section.program_sha256(),
        section.signature(),
        PhaseWord(section.phase()),
        ExactIf(row.instruction_id() >= 0, row.instruction_id()),
        row.name(),
        row.type(),
        row.backend(),
        row.module(),
        row.source(),
        UnitName(row.unit()),
        Exact(row.count()),
        Exact(row.p50()),
        Exact(row.p90()),
        Exact(row.p99()),
        Exact(row.total()),
        ExactIf(row.has_share(), row.share())};
    for (const std::string& label : request.split_by()) {
      cells.emplace_back(Label(section.labels(), label));
    }
    table.AddRow(std::move(cells));
  }
  return table;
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
                    PhaseWord(series.phase()),
                    series.operator_name(),
                    point.build(),
                    TimeText(point.time()),
                    timed ? series.unit_name().empty() ? UnitName(series.unit())
                                                       : series.unit_name()
                          : "",
                    ExactIf(timed, point.latency()),
                    ExactIf(timed, point.p10()),
                    ExactIf(timed, point.p90()),
                    Exact(point.launch_count()),
                    Exact(point.device_count()),
                    Exact(point.run_count()),
                    Exact(point.failed_run_count()),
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

std::string DevicesText(const v1::ListDevicesResponse& answer) {
  Table table({"Device", "Type", "Last seen", "Spool", "Runs", "Failed",
               "Noise", "vs peers", "Temp", "Clock", "Problems"});
  for (const v1::DeviceStatus& device : answer.devices()) {
    table.AddRow(
        {device.device(), device.device_type(), TimeText(device.last_seen()),
         OrDash(device.has_spool_runs(), Cell::Integer(device.spool_runs())),
         device.run_count() > 0 ? Cell::Integer(device.run_count())
                                : Cell("none"),
         OrDash(device.has_failure_rate(),
                Cell::Percent(device.failure_rate())),
         OrDash(device.has_noise(), Cell::Percent(device.noise())),
         OrDash(device.has_slowdown(), ChangeCell(device.slowdown())),
         OrDash(device.has_temperature_celsius(),
                CelsiusCell(device.temperature_celsius())),
         OrDash(device.has_cpu_hz(), HertzCell(device.cpu_hz())),
         device.retired() ? "retired"
                          : absl::StrJoin(device.problems(), "; ")});
  }
  return table.empty() ? "" : table.ToText() + LaunchesText(answer);
}

Table DevicesTable(const v1::ListDevicesResponse& answer) {
  Table table({"device",
               "device_type",
               "last_seen",
               "silent",
               "spool_runs",
               "spool_bytes",
               "dropped_runs",
               "set_aside_runs",
               "runs",
               "failed_runs",
               "failure_rate",
               "noise",
               "speed",
               "slowdown",
               "slowdown_low",
               "slowdown_high",
               "temperature_celsius",
               "peer_temperature_celsius",
               "cpu_hz",
               "peer_cpu_hz",
               "problems"});
  for (const v1::DeviceStatus& device : answer.devices()) {
    const bool heard = device.has_spool_runs();
    table.AddRow({device.device(),
                  device.device_type(),
                  TimeText(device.last_seen()),
                  device.silent() ? "true" : "false",
                  ExactIf(heard, device.spool_runs()),
                  ExactIf(heard, device.spool_bytes()),
                  ExactIf(heard, device.dropped_runs()),
                  ExactIf(heard, device.set_aside_runs()),
                  Exact(device.run_count()),
                  Exact(device.failed_run_count()),
                  ExactIf(device.has_failure_rate(), device.failure_rate()),
                  ExactIf(device.has_noise(), device.noise()),
                  SpeedWord(device.speed()),
                  ExactIf(device.has_slowdown(), device.slowdown()),
                  ExactIf(device.has_slowdown_low(), device.slowdown_low()),
                  ExactIf(device.has_slowdown_high(), device.slowdown_high()),
                  ExactIf(device.has_temperature_celsius(),
                          device.temperature_celsius()),
                  ExactIf(device.has_peer_temperature_celsius(),
                          device.peer_temperature_celsius()),
                  ExactIf(device.has_cpu_hz(), device.cpu_hz()),
                  ExactIf(device.has_peer_cpu_hz(), device.peer_cpu_hz()),
                  absl::StrJoin(device.problems(), "; ")});
  }
  return table;
}

}  // namespace fleetprof
