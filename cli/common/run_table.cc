#include "cli/common/run_table.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/tables/label_columns.h"
#include "base/text.h"
#include "cli/common/cells.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// The median of the warmest phase, and of its most frequent method.
const v1::Latency* Headline(const v1::Run& run) {
  const v1::Latency* best = nullptr;
  for (const v1::Latency& latency : run.latencies()) {
    if (latency.phase() < v1::PHASE_FIRST) continue;
    if (best == nullptr || std::pair(latency.phase(), latency.count()) >
                               std::pair(best->phase(), best->count())) {
      best = &latency;
    }
  }
  return best;
}

// "decode_rate=24.1/s peak_memory=1.20 GiB".
std::string ReportedMetrics(const v1::Run& run, bool for_csv) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> parts;
  for (const v1::MetricSummary& metric : run.metrics()) {
    if (!metric.reported()) continue;
    if (!for_csv && parts.size() == kMostShown) {
      parts.emplace_back("…");
      break;
    }
    parts.push_back(absl::StrCat(
        metric.method(), metric.method().empty() ? "" : ":", metric.name(), "=",
        for_csv
            ? FormatExact(metric.p50())
            : FormatValue(metric.p50(), metric.unit(), metric.unit_name())));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

Table RunTable(const google::protobuf::RepeatedPtrField<v1::Run>& runs,
               bool for_csv) {
  std::vector<std::string> headings = {
      "id", "received", "inferences", "failed", "median", "of", "labels"};
  if (for_csv) headings.emplace_back("unit");
  const bool reports =
      for_csv || std::ranges::any_of(runs, [](const auto& run) {
        return !ReportedMetrics(run, false).empty();
      });
  if (reports) headings.emplace_back("metrics");
  LabelColumns labels;
  if (for_csv) {
    for (const v1::Run& run : runs) labels.Include(run.labels());
  }
  labels.AddHeadings(&headings);
  Table table(headings);
  for (const v1::Run& run : runs) {
    const v1::Latency* latency = Headline(run);
    const char* phase = "";
    if (latency != nullptr) {
      phase = latency->phase() == v1::PHASE_STEADY  ? "steady"
              : latency->phase() == v1::PHASE_FIRST ? "first"
                                                    : "warm-up";
    }
    std::vector<Cell> row = {for_csv ? run.id() : ShortId(run.id()),
                             TimeText(run.receive_time()),
                             Cell::Integer(run.inference_count()),
                             Cell::Integer(run.failure_count()),
                             latency == nullptr
                                 ? Cell()
                                 : ValueCell(latency->p50(), latency->unit()),
                             phase,
                             FormatLabels(run.labels())};
    if (for_csv)
      row.emplace_back(latency == nullptr ? "" : UnitName(latency->unit()));
    if (reports) row.emplace_back(ReportedMetrics(run, for_csv));
    labels.AddValues(run.labels(), &row);
    table.AddRow(row);
  }
  return table;
}

}  // namespace fleetprof
