#include "analysis/vela/model_explorer.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "schema/vela/attribution.h"
#include "schema/vela/database.h"

namespace fleetprof {
namespace {

// Only numbers are filled in, so nothing needs escaping. The spacing is that of
// Model Explorer's own serialiser.
constexpr char kOverlay[] = R"({
  "main": {
    "results": {
%s
    },
    "thresholds": [],
    "gradient": [
%s
    ],
    "hideInAggregatedStatsTable": false,
    "hideInChildrenStatsTable": false,
    "showExpandedSummaryOnGroupNode": false,
    "showLabelCountColumnsInChildrenStatsTable": false
  }
})";
constexpr char kNode[] = R"(      "main/op%d": {
        "value": %.0f
      })";
constexpr char kStop[] = R"(      {
        "stop": %.1f,
        "bgColor": "%s"
      })";

std::string Gradient() {
  return absl::StrJoin({absl::StrFormat(kStop, 0.0, "#ffffff"),
                        absl::StrFormat(kStop, 0.1, "#33FF00"),
                        absl::StrFormat(kStop, 0.2, "#66FF00"),
                        absl::StrFormat(kStop, 0.5, "#FFFF00"),
                        absl::StrFormat(kStop, 0.7, "#FF6600"),
                        absl::StrFormat(kStop, 1.0, "#FF0000")},
                       ",\n");
}

using CyclesByNode = std::map<int32_t, double>;

// The jobs that ran one command stream.
struct JobTotals {
  CyclesByNode cycles;
  size_t jobs = 0;
};

CyclesByNode MeanCycles(const Trace& trace) {
  struct Stream {
    JobTotals finished;
    JobTotals stopped;
  };
  const Layout& layout = *trace.layout;
  std::map<std::string, Stream> streams;
  for (const Block& block : layout.blocks) {
    Stream& stream = streams[block.method];
    JobTotals& totals = block.failed ? stream.stopped : stream.finished;
    const Shape& shape = layout.shapes[block.shape];
    bool attributed = false;
    for (size_t i = 0; i < shape.size(); ++i) {
      const EventKey& key = layout.keys[shape[i].key];
      if (key.role != Role::kOperator || key.backend != kEthosBackend ||
          key.chain < 0) {
        continue;
      }
      attributed = true;
      totals.cycles[key.instruction] +=
          static_cast<double>(trace.durations[block.first_span + i]);
    }
    if (attributed) ++totals.jobs;
  }
  CyclesByNode means;
  for (const auto& [method, stream] : streams) {
    const JobTotals& totals =
        stream.finished.jobs > 0 ? stream.finished : stream.stopped;
    for (const auto& [node, cycles] : totals.cycles) {
      means[node] += cycles / static_cast<double>(totals.jobs);
    }
  }
  return means;
}

}  // namespace

absl::StatusOr<std::string> ModelExplorerOverlay(const LoadedRun& run) {
  ASSIGN_OR_RETURN(const std::optional<VelaDatabase> database,
                   FindVelaDatabase(run.attachments));
  if (!database.has_value()) {
    return absl::FailedPreconditionError(
        "a Model Explorer overlay needs an Ethos-U run and Vela's debug "
        "database; compile with --enable-debug-db and attach MODEL_debug.xml");
  }
  if (!database->has_ext_keys) {
    return absl::FailedPreconditionError(absl::StrCat(
        database->file_name,
        " has no ext_key column, so its operators cannot be matched to the "
        "model's nodes; compile with Vela 3.12 or later"));
  }
  CyclesByNode cycles = MeanCycles(run.trace);
  if (cycles.empty()) {
    return absl::FailedPreconditionError(
        "the run has no cycles for any node of the model; an overlay needs an "
        "FVP PMU trace or the samples of an Ethos-U monitor");
  }
  std::vector<std::string> nodes;
  std::map<int32_t, bool> written;
  for (const SourceOperator& op : database->operators) {
    if (op.ext_key < 0 || std::exchange(written[op.ext_key], true)) continue;
    nodes.push_back(absl::StrFormat(kNode, op.ext_key, cycles[op.ext_key]));
  }
  return absl::StrFormat(kOverlay, absl::StrJoin(nodes, ",\n"), Gradient());
}

}  // namespace fleetprof
