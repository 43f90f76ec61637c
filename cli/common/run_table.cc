#include "cli/common/run_table.h"

#include <string>
#include <vector>

#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// A prefix serves as an id. Only hashes are cut: other ids may differ late.
std::string ShortId(const std::string& id) {
  constexpr size_t kShown = 12;
  const bool is_hash =
      id.size() >= 32 && id.find_first_not_of("0123456789abcdef") == id.npos;
  return is_hash ? id.substr(0, kShown) : id;
}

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

}  // namespace

Table RunTable(const google::protobuf::RepeatedPtrField<v1::Run>& runs,
               bool for_csv) {
  std::vector<std::string> headings = {
      "id", "received", "inferences", "failed", "median", "of", "labels"};
  if (for_csv) headings.emplace_back("unit");
  Table table(headings);
  for (const v1::Run& run : runs) {
    const v1::Latency* latency = Headline(run);
    const char* phase = "";
    if (latency != nullptr) {
      phase = latency->phase() == v1::PHASE_STEADY  ? "steady"
              : latency->phase() == v1::PHASE_FIRST ? "first"
                                                    : "warm-up";
    }
    std::vector<Cell> row = {
        for_csv ? run.id() : ShortId(run.id()),
        fleetprof::FormatTime(FromTimestamp(run.receive_time())),
        Cell::Integer(run.inference_count()),
        Cell::Integer(run.failure_count()),
        latency == nullptr ? Cell()
                           : ValueCell(latency->p50(), latency->unit()),
        phase,
        FormatLabels(run.labels())};
    if (for_csv)
      row.emplace_back(latency == nullptr ? "" : UnitName(latency->unit()));
    table.AddRow(row);
  }
  return table;
}

}  // namespace fleetprof
