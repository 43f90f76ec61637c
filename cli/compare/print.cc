#include "cli/compare/print.h"

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analysis/judge/judge.h"
#include "analysis/judge/wording.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/cells.h"
#include "cli/compare/comparison_page.h"
#include "cli/compare/junit.h"
#include "cli/compare/page.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

template <typename Answer>
absl::Status Print(const Answer& answer, const ClientFlags& client,
                   Table (*csv)(const Answer&),
                   const std::function<void(Page*)>& write) {
  const bool markdown = client.format == "markdown";
  const auto text = [&] {
    Page page(markdown);
    write(&page);
    return page.text();
  };
  RETURN_IF_ERROR(
      markdown ? WriteFile("-", text())
               : client.Print(answer, [&] { return csv(answer); }, text));
  for (const std::string& warning : answer.warnings()) PrintWarning(warning);
  return absl::OkStatus();
}

// What tells a CellComparison or a CellNoise from the others, with `rest` in
// the `width` columns before the last of that.
template <typename Message>
std::vector<Cell> CsvRow(const Message& cell, size_t width,
                         std::vector<Cell> rest) {
  std::vector<Cell> row = {cell.model(), cell.method(), cell.signature(),
                           cell.device_type(),
                           cell.traced() ? "true" : "false"};
  rest.resize(width);
  row.insert(row.end(), rest.begin(), rest.end());
  row.emplace_back(cell.backend());
  return row;
}

std::string QuantityOf(const std::string& metric) {
  if (metric == kLatency) return "median";
  if (FindMetric(metric) == nullptr) return metric;
  return absl::StrReplaceAll(metric, {{"latency_", ""}, {"_", " "}});
}

// A row for each metric of each case, and then one for each operator.
Table ComparisonCsv(const v1::CompareResponse& answer) {
  constexpr size_t kWidth = 16;
  Table table(
      {"model",           "method",        "signature",     "device_type",
       "traced",          "quantity",      "name",          "instruction_id",
       "module",          "unit",          "base",          "head",
       "change",          "low",           "high",          "time_added",
       "verdict",         "base_launches", "head_launches", "pairing",
       "launches_needed", "backend",       "metric",        "margin",
       "budget",          "blocks",        "case_verdict",  "base_failed",
       "head_failed"});
  for (const v1::CellComparison& cell : answer.cells()) {
    // A case that only failed has no metric, and must have a row all the same.
    for (int i = 0; i < std::max(cell.metrics_size(), 1); ++i) {
      const bool real = i < cell.metrics_size();
      const v1::MetricComparison& metric =
          real ? cell.metrics(i) : v1::MetricComparison::default_instance();
      std::vector<Cell> row = CsvRow(
          cell, kWidth,
          {QuantityOf(metric.name()), "", "", "",
           real ? UnitName(metric.unit(), metric.unit_name())
                : metric.unit_name(),
           ExactIf(metric.has_base(), metric.base()),
           ExactIf(metric.has_head(), metric.head()),
           ExactIf(metric.has_change(), metric.change()),
           ExactIf(metric.has_low(), metric.low()),
           ExactIf(metric.has_high(), metric.high()),
           ExactIf(metric.has_change(), metric.head() - metric.base()),
           VerdictName(real ? metric.verdict() : cell.verdict()),
           ExactCell(cell.base().launch_count()),
           ExactCell(cell.head().launch_count()), PairingName(cell.pairing()),
           ExactIf(metric.has_change(), metric.launches_needed())});
      row.insert(
          row.end(),
          {metric.name(), ExactIf(real, metric.margin()),
           ExactIf(metric.has_budget(), metric.budget()),
           (real ? metric.blocks() : Blocks(cell)) ? "true" : "false",
           VerdictName(cell.verdict()), ExactCell(cell.base().failed_count()),
           ExactCell(cell.head().failed_count())});
      table.AddRow(std::move(row));
    }
  }
  const auto cell_of = [&answer](const auto& op) -> const v1::CellComparison& {
    return answer.cells().at(static_cast<int>(op.cell()));
  };
  for (const v1::OperatorChange& op : answer.operators()) {
    const bool known = op.verdict() != v1::VERDICT_NO_DATA;
    table.AddRow(CsvRow(
        cell_of(op), kWidth,
        {"operator", op.name(),
         ExactIf(op.instruction_id() >= 0, op.instruction_id()), op.module(),
         UnitName(op.unit()), ExactIf(known, op.base()),
         ExactIf(known, op.head()), ExactIf(known, op.change()),
         ExactIf(op.has_low(), op.low()), ExactIf(op.has_high(), op.high()),
         ExactIf(known, op.time_added()), VerdictName(op.verdict())}));
  }
  for (const v1::ProgramChange& op : answer.program_changes()) {
    table.AddRow(CsvRow(cell_of(op), kWidth,
                        {"program change", op.name(),
                         ExactIf(op.instruction_id() >= 0, op.instruction_id()),
                         op.module(), UnitName(op.unit()), "", "", "", "", "",
                         ExactCell(op.time_added()), KindName(op.kind())}));
  }
  return table;
}

Table NoiseCsv(const v1::MeasureNoiseResponse& answer) {
  Table table({"model", "method", "signature", "device_type", "traced", "build",
               "quantity", "unit", "latency", "launch_count", "device_count",
               "launch_noise", "supported_margin", "false_alarm_rate",
               "launches_for_margin", "backend"});
  for (const v1::CellNoise& cell : answer.cells()) {
    table.AddRow(CsvRow(
        cell, 10,
        {cell.build(), QuantityOf(cell.metric()), UnitName(cell.unit()),
         ExactCell(cell.latency()), ExactCell(cell.launch_count()),
         ExactCell(cell.device_count()),
         ExactIf(cell.has_launch_noise(), cell.launch_noise()),
         ExactIf(cell.has_supported_margin(), cell.supported_margin()),
         ExactIf(cell.has_false_alarm_rate(), cell.false_alarm_rate()),
         ExactIf(cell.has_launches_for_margin(), cell.launches_for_margin())}));
  }
  return table;
}

void WriteNoise(const v1::MeasureNoiseResponse& answer, Page* page) {
  const std::string margin = FormatMargin(answer.margin());
  const auto percent = [](bool known, double fraction) {
    return known ? Cell::Percent(fraction) : Cell();
  };
  std::vector<Page::Row> rows;
  int measured = 0;
  int supporting = 0;
  for (const v1::CellNoise& cell : answer.cells()) {
    const bool known = cell.has_supported_margin();
    measured += known ? 1 : 0;
    supporting += known && cell.supported_margin() <= answer.margin() ? 1 : 0;
    rows.push_back({cell.model(), cell.method(), cell.backend(),
                    cell.device_type(), MarksOf(cell, answer.cells_size() > 1),
                    cell.build(), ValueCell(cell.latency(), cell.unit()),
                    Cell::Integer(cell.launch_count()),
                    Cell::Integer(cell.device_count()),
                    percent(cell.has_launch_noise(), cell.launch_noise()),
                    percent(known, cell.supported_margin()),
                    percent(known, cell.false_alarm_rate()),
                    cell.has_launches_for_margin()
                        ? Cell::Integer(cell.launches_for_margin())
                        : Cell()});
  }
  page->AddLead(
      measured == 0
          ? "No data: there are too few launches to split."
          : absl::StrCat("Half of these launches a side supports a margin of ",
                         margin, " in ", supporting, " of ",
                         Counted(measured, "case"), "."));
  page->AddWarnings({answer.warnings().begin(), answer.warnings().end()});
  page->AddTable({"model", "method", "backend", "device type", "runs", "build",
                  "median", "launches", "devices", "noise", "least margin",
                  "false alarms at " + margin, "launches a side for " + margin},
                 rows);
  if (measured == 0) return;
  page->AddParagraph(
      "Noise is the standard deviation between one device's launches. The "
      "launches were split at random into two halves, many times; at the least "
      "margin, 9 splits in 10 come out unchanged.");
}

}  // namespace

absl::Status PrintComparison(const v1::CompareResponse& answer, bool all,
                             const ClientFlags& client) {
  if (client.format == "junit") {
    for (const std::string& warning : answer.warnings()) PrintWarning(warning);
    return WriteFile("-", ToJunit(answer));
  }
  return Print(answer, client, ComparisonCsv,
               [&](Page* page) { WriteComparison(answer, all, page); });
}

Exit ExitOf(v1::Verdict verdict) {
  if (IsWorse(verdict)) return Exit::kFinding;
  return Passes(verdict) ? Exit::kSuccess : Exit::kNoAnswer;
}

absl::Status CheckNoiseFlags(bool deterministic, const ClientFlags& client) {
  if (deterministic) return Invalid("--deterministic runs have no noise");
  if (client.format == "junit") {
    return Invalid("--noise has no verdict for junit");
  }
  return absl::OkStatus();
}

absl::Status PrintNoise(const v1::MeasureNoiseResponse& answer,
                        const ClientFlags& client) {
  return Print(answer, client, NoiseCsv,
               [&](Page* page) { WriteNoise(answer, page); });
}

}  // namespace fleetprof
