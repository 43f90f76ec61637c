#include "analysis/tables/sample_table.h"

#include <cmath>
#include <utility>
#include <vector>

#include "base/status.h"

namespace fleetprof {
namespace {

constexpr int kOfLaunch = 0;

std::vector<ColumnSpec> SampleColumns(const LabelColumns& labels) {
  using v1::Column;
  std::vector<ColumnSpec> columns = {
      {"metric"},
      {"unit"},
      {"value", Column::TYPE_REAL},
      {"outcome", Column::TYPE_TEXT, kOfLaunch},
      {"method", Column::TYPE_TEXT, kOfLaunch},
      {"backend", Column::TYPE_TEXT, kOfLaunch},
      {"signature", Column::TYPE_TEXT, kOfLaunch},
      {"traced", Column::TYPE_BOOLEAN, kOfLaunch},
      {"run_id", Column::TYPE_TEXT, kOfLaunch},
      {"receive_time", Column::TYPE_TIME, kOfLaunch},
      {"temperature_celsius", Column::TYPE_REAL, kOfLaunch},
      {"cpu_hz", Column::TYPE_REAL, kOfLaunch}};
  labels.AddColumns(kOfLaunch, &columns);
  return columns;
}

}  // namespace

SampleTable::SampleTable(LabelColumns labels, BatchSink sink)
    : labels_(std::move(labels)),
      writer_(SampleColumns(labels_), std::move(sink)) {}

uint32_t SampleTable::Share(const CaseKey& key, const Launch& launch,
                            absl::string_view outcome, const Labels& labels) {
  const double traced = key.traced ? 1 : 0;
  std::vector<TableValue> values = {
      outcome,
      key.method,
      key.backend,
      key.signature,
      outcome == "failed" ? kNoValue : traced,
      launch.run_id,
      launch.receive_time
          ? static_cast<double>(absl::ToUnixMicros(*launch.receive_time))
          : kNoValue,
      launch.temperature_celsius.value_or(kNoValue),
      launch.cpu_hz.value_or(kNoValue)};
  labels_.AddValues(labels, &values);
  return writer_.Share(kOfLaunch, values);
}

absl::Status SampleTable::Add(const LaunchSet& launches,
                              const std::map<std::string, Labels>& labels) {
  for (const Case& one : launches.cases) {
    for (size_t i = 0; i < one.launches.size(); ++i) {
      const Launch& launch = *one.launches[i];
      const uint32_t shared =
          Share(one.key, launch, one.wrong[i] ? "wrong" : "ok",
                labels.at(launch.run_id));
      for (const auto& [metric, series] : one.metrics) {
        if (!series.has_values() || std::isnan(series.values[i])) continue;
        const MetricKind& kind = series.kind;
        const std::string unit = UnitName(kind.unit, kind.unit_name);
        writer_.AddRow({shared}, {metric, unit, series.values[i]});
      }
      if (writer_.full()) RETURN_IF_ERROR(writer_.Flush());
    }
    for (const auto& [metric, series] : one.metrics) {
      if (series.has_values()) continue;
      writer_.Warn("left out " + metric + " of " + NameOfCase(one.key) +
                   (series.mixed ? ": launches gave it in unlike units"
                                 : ": its clock never advanced"));
    }
  }
  for (const auto& [key, launch, wrong] : launches.failures) {
    writer_.AddRow({Share(key, *launch, wrong ? "wrong" : "failed",
                          labels.at(launch->run_id))},
                   {"", "", kNoValue});
    if (writer_.full()) RETURN_IF_ERROR(writer_.Flush());
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
