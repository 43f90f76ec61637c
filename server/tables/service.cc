#include "server/tables/service.h"

#include <deque>
#include <future>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "analysis/export/event_table.h"
#include "analysis/measure/collector.h"
#include "analysis/tables/sample_table.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/lookup.h"
#include "storage/samples.h"

// Rows are sent between reads: a slow client must not keep a snapshot of the
// database open.
namespace fleetprof {
namespace {

constexpr size_t kRunsInAPage = 256;
// Decoding takes longer than writing rows, so runs are decoded ahead. A large
// one is in memory alone.
constexpr size_t kRunsAhead = 2;
constexpr size_t kSmallRunEvents = 250'000;
constexpr size_t kSmallRunBytes = 16 * kMiB;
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
        if (count++ % kRunsInAPage == 0) going = call.Alive();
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

struct ListedRun {
  std::string id;
  bool small = false;
};

// The next runs. `filter` is moved on past them.
absl::StatusOr<std::vector<ListedRun>> NextPage(RunStore& store,
                                                RunFilter* filter) {
  std::vector<ListedRun> runs;
  const RunFilter from = *filter;
  RETURN_IF_ERROR(store.List(
      from, Order::kOldestFirst, [&](Sequence sequence, const v1::Run& run) {
        runs.push_back({run.id(), run.event_count() <= kSmallRunEvents &&
                                      run.payload_bytes() <= kSmallRunBytes});
        filter->after = sequence;
        return runs.size() < kRunsInAPage;
      }));
  return runs;
}

// Adds stored runs to a table. Neighbours mostly share their artifacts and
// their warnings, so those are read and said once.
class EventFeeder {
 public:
  EventFeeder(Store& store, EventTable& table) : store_(store), table_(table) {}

  absl::Status Add(const ListedRun& run) {
    if (!run.small) RETURN_IF_ERROR(WriteUntil(0));
    pending_.emplace_back(
        run.id,
        std::async(std::launch::async | std::launch::deferred,
                   [&store = store_, id = run.id, at_hand = attachments_] {
                     return LoadStoredRun(store, id, at_hand);
                   }));
    return WriteUntil(run.small ? kRunsAhead : 0);
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(WriteUntil(0));
    return table_.writer().Flush();
  }

 private:
  absl::Status WriteUntil(size_t left) {
    for (; pending_.size() > left; pending_.pop_front()) {
      RETURN_IF_ERROR(
          Write(pending_.front().first, pending_.front().second.get()));
    }
    return absl::OkStatus();
  }

  absl::Status Write(const std::string& id, absl::StatusOr<LoadedRun> loaded) {
    if (!loaded.ok() && absl::IsNotFound(store_.Find(id).status())) {
      return absl::OkStatus();  // It was deleted meanwhile.
    }
    RETURN_IF_ERROR(loaded.status());
    std::vector<std::string> warnings;
    RETURN_IF_ERROR(table_.Add(*loaded, &warnings));
    attachments_ = std::move(loaded->attachments);
    for (const std::string& warning : warnings) {
      if (said_.size() == kMostRunWarnings) break;
      if (!said_.insert(warning).second) continue;
      table_.writer().Warn(ToValidUtf8(
          absl::StrCat("run ", id, ", and maybe later ones: ", warning)));
    }
    return absl::OkStatus();
  }

  Store& store_;
  EventTable& table_;
  std::vector<Attachment> attachments_;
  std::set<std::string> said_;
  std::deque<std::pair<std::string, std::future<absl::StatusOr<LoadedRun>>>>
      pending_;
};

absl::Status StreamEventTable(Store& store, const RunFilter& selected,
                              Call& call) {
  RunFilter filter = selected;
  ASSIGN_OR_RETURN(Extent extent, ExtentOf(store, filter, call));
  EventTable table(
      {.labels = std::move(extent.labels), .selector = filter.selector},
      SinkOf(call));
  if (extent.newest == 0) table.writer().Warn(ExplainNoMatch(store, filter));
  filter.before = extent.newest + 1;
  EventFeeder feeder(store, table);
  while (true) {
    ASSIGN_OR_RETURN(const auto runs, NextPage(store, &filter));
    if (runs.empty()) return feeder.Finish();
    for (const ListedRun& run : runs) {
      RETURN_IF_ERROR(call.Alive());
      RETURN_IF_ERROR(feeder.Add(run));
    }
  }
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
