#include "server/tables/service.h"

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "analysis/export/event_table.h"
#include "analysis/measure/collector.h"
#include "analysis/tables/sample_table.h"
#include "base/status.h"
#include "base/text.h"
#include "server/tables/event_loader.h"
#include "storage/lookup.h"
#include "storage/samples.h"

// Rows are sent between reads: a slow client must not keep a snapshot of the
// database open.
namespace fleetprof {
namespace {

constexpr size_t kRunsBetweenChecks = 256;
constexpr size_t kMostRunWarnings = 20;

// What must be known of a selection before its first row.
struct Extent {
  LabelColumns labels;
  std::set<std::pair<std::string, std::string>> builds;  // With their branches.
  Sequence newest = 0;
};

absl::StatusOr<Extent> ExtentOf(RunStore& store, const RunFilter& filter,
                                Call& call) {
  Extent extent;
  extent.labels.IncludeUsual();
  absl::Status going;
  size_t count = 0;
  RETURN_IF_ERROR(store.List(
      filter, Order::kOldestFirst, [&](Sequence sequence, const v1::Run& run) {
        if (count++ % kRunsBetweenChecks == 0) going = call.Alive();
        extent.labels.Include(run.labels());
        extent.builds.emplace(Label(run.labels(), "build"),
                              Label(run.labels(), "branch"));
        extent.newest = sequence;
        return going.ok();
      }));
  RETURN_IF_ERROR(going);
  return extent;
}

BatchSink SinkOf(Call& call) {
  return [&call](const v1::TableBatch& batch) { return call.Write(batch); };
}

absl::Status StreamEventTable(Store& store, const RunFilter& selected,
                              Call& call) {
  RunFilter filter = selected;
  ASSIGN_OR_RETURN(Extent extent, ExtentOf(store, filter, call));
  EventTable table(
      {.labels = std::move(extent.labels), .selector = filter.selector},
      SinkOf(call));
  if (extent.newest == 0) table.writer().Warn(ExplainNoMatch(store, filter));
  filter.before = extent.newest + 1;
  EventLoader loader(store);
  std::set<std::string> said;  // Neighbours mostly share their warnings.
  RETURN_IF_ERROR(VisitBetweenReads(store, filter, [&](const v1::Run& run) {
    RETURN_IF_ERROR(call.Alive());
    const absl::StatusOr<LoadedRun> loaded = loader.Load(run.id());
    if (!loaded.ok() && store.Count({.id = run.id()}).value_or(1) == 0) {
      return absl::OkStatus();  // It was deleted meanwhile.
    }
    RETURN_IF_ERROR(loaded.status());
    std::vector<std::string> warnings;
    RETURN_IF_ERROR(table.Add(*loaded, &warnings));
    for (const std::string& warning : warnings) {
      if (said.size() == kMostRunWarnings) break;
      if (!said.insert(warning).second) continue;
      table.writer().Warn(ToValidUtf8(
          absl::StrCat("run ", run.id(), ", and maybe later ones: ", warning)));
    }
    return absl::OkStatus();
  }));
  return table.writer().Flush();
}

// One build is in memory at a time.
absl::Status StreamSampleTable(Store& store, const RunFilter& filter,
                               Call& call) {
  RunFilter wider = filter;
  wider.selector = WidenToLaunches(filter.selector);
  ASSIGN_OR_RETURN(Extent extent, ExtentOf(store, wider, call));
  SampleTable table(std::move(extent.labels), SinkOf(call));
  LaunchTally tally;
  for (const auto& [build, branch] : extent.builds) {
    RunFilter one = filter;
    one.selector =
        filter.selector.AndEquals("build", build).AndEquals("branch", branch);
    one.before = extent.newest + 1;
    LaunchCollector collector(filter.selector);
    std::map<std::string, Labels> labels;
    RETURN_IF_ERROR(ReadSamples(
        store, one, AliveOf(call),
        [&](Sequence, const v1::Run& run, const RunSamples& samples) {
          collector.Add(run, samples);
          labels[run.id()] = run.labels();
        }));
    const LaunchSet launches = std::move(collector).Finish();
    tally.Add(launches.tally);
    RETURN_IF_ERROR(table.Add(launches, labels));
  }
  if (tally.runs == 0) table.writer().Warn(ExplainNoMatch(store, filter));
  for (std::string& warning : DescribeTally(tally)) {
    table.writer().Warn(std::move(warning));
  }
  return table.writer().Flush();
}

}  // namespace

void AddTablesService(Services& services) {
  for (const auto& [name, stream] :
       {std::pair("Query/StreamEventTable", &StreamEventTable),
        std::pair("Query/StreamSampleTable", &StreamSampleTable)}) {
    services.router.AddStreaming<v1::StreamTableRequest>(
        name,
        [&store = services.store, stream = stream](
            const v1::StreamTableRequest& request, Call& call) -> absl::Status {
          ASSIGN_OR_RETURN(RunFilter filter,
                           FilterOf(store, request.selection()));
          return stream(store, filter, call);
        });
  }
}

}  // namespace fleetprof
