// Holds the kept summaries to a plain scan of the same store.
#include <future>
#include <random>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "analysis/fleet/overview.h"
#include "analysis/history/trend.h"
#include "analysis/load_run.h"
#include "analysis/ops/ops.h"
#include "bench/simulator/model.h"
#include "schema/artifacts/load.h"
#include "server/fleet/histories.h"
#include "server/fleet/operator_summaries.h"
#include "storage/encoded_run.h"
#include "storage/lookup.h"
#include "storage/samples.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using OpsRequest = v1::ListOperatorsRequest;

constexpr absl::Time kStart = absl::FromUnixSeconds(1'800'000'000);

// Shows only the text around the first difference.
::testing::AssertionResult Same(const google::protobuf::Message& kept,
                                const google::protobuf::Message& plain) {
  const std::string a = kept.DebugString();
  const std::string b = plain.DebugString();
  if (a == b) return ::testing::AssertionSuccess();
  const auto at =
      std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  const auto from = std::max<ptrdiff_t>(at - 200, 0);
  return ::testing::AssertionFailure()
         << a.substr(from, 400) << "\n--- but a scan gives ---\n"
         << b.substr(from, 400);
}

// What one server has.
struct Summaries {
  explicit Summaries(Store& store, DigestOptions options = {.least_runs = 0})
      : launches(store, /*least_stored_runs=*/1), operators(store, options) {}

  LaunchSummaries launches;
  OperatorSummaries operators;
};

class SummariesTest : public ::testing::TestWithParam<int> {
 protected:
  SummariesTest() {
    for (const char* name : {"convnet", "mlp"}) {
      models_.push_back(
          simulator::Model::FromFile(
              absl::StrCat("examples/samples/", name, "_x10.etdp"))
              .value());
    }
  }

  bool OneIn(uint64_t count) { return random_() % count == 0; }

  std::string Any(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  // Within three days, and now and then exactly on an hour.
  absl::Time AnyTime() {
    return kStart + absl::Hours(random_() % 72) +
           absl::Nanoseconds(OneIn(2) ? 0 : random_() % 3000);
  }

  EncodedRun AnyRun() {
    Submission submission;
    v1::PushRequest& run = submission.run;
    run.set_id(absl::StrCat("run-", ++made_));
    const size_t model = random_() % models_.size();
    Labels& labels = *run.mutable_labels();
    labels["model"] = model == 0 ? "convnet" : Any({"mlp", "mlp", ""});
    labels["build"] = Any(builds_);
    labels["device_type"] = Any({"a", "a", "b"});
    labels["device"] = labels["device_type"] + Any({"1", "2"});
    labels["branch"] = Any({"", "", "", "try"});
    labels["backend"] = Any({"", "cpu"});
    labels["method"] = Any({"", "forward"});
    v1::Context& context = *run.mutable_context();
    context.set_launch_id(Any({"", "x", "y"}));
    if (OneIn(20)) *context.mutable_build_time() = ToTimestamp(AnyTime());
    if (OneIn(6)) context.set_warmup_count(random_() % 12);
    if (OneIn(8)) context.mutable_clock()->set_hz(1e6);
    if (OneIn(12)) context.mutable_clock()->set_tick(v1::Clock::TICK_CYCLE);
    if (model == 0 && OneIn(2)) {
      context.set_program_sha256(files_[0].artifact.program_sha256());
    }
    if (OneIn(10)) {
      context.mutable_outcome()->set_result(v1::Outcome::RESULT_FAILED);
    } else if (OneIn(10)) {
      run.mutable_inference_times_ns()->Resize(3, 1000 + random_() % 100);
    } else {
      submission.payload =
          Bytes(models_[model].Payload(models_[model].Draw({}, {}, random_)));
    }
    LoadedRun loaded = LoadRun(std::move(submission)).value();
    *loaded.run.mutable_receive_time() = ToTimestamp(AnyTime());
    EncodedRun encoded = EncodeRun(loaded);
    // The others are as an earlier release left them.
    if (GetParam() == 0 || !OneIn(10)) SetSamples(Measure(loaded), &encoded);
    return encoded;
  }

  void Push(size_t count) {
    std::vector<std::future<absl::StatusOr<PutResult>>> stored;
    while (stored.size() < count) stored.push_back(store_->Put(AnyRun()));
    for (auto& result : stored) EXPECT_OK(result.get());
  }

  std::vector<std::pair<Sequence, v1::Run>> List(const RunFilter& filter) {
    std::vector<std::pair<Sequence, v1::Run>> runs;
    EXPECT_OK(store_->List(filter, Order::kOldestFirst,
                           [&runs](Sequence sequence, const v1::Run& run) {
                             runs.emplace_back(sequence, run);
                             return true;
                           }));
    return runs;
  }

  void Delete(const RunFilter& filter, uint64_t one_in) {
    std::vector<Sequence> doomed;
    for (const auto& [sequence, run] : List(filter)) {
      if (OneIn(one_in)) doomed.push_back(sequence);
    }
    EXPECT_OK(store_->Delete(doomed));
  }

  // To a few runs by their ids, or only to those that declare its program.
  void Attach() {
    const Attachment& file = files_[random_() % files_.size()];
    const auto writer = store_->NewArtifact().value();
    EXPECT_OK(writer->Append(file.content.view()));
    EXPECT_OK(writer->Commit(file.artifact.sha256()));
    std::vector<std::string> ids;
    const bool by_id = OneIn(2);
    for (const auto& [sequence, run] :
         List({.selector = Selector().AndEquals("model", "convnet")})) {
      if (by_id && OneIn(20)) ids.push_back(run.id());
    }
    EXPECT_OK(store_->Attach({file.artifact}, ids));
  }

  void Change() {
    switch (random_() % 8) {
      case 0:
        return Delete({}, 40);
      case 1:
        return Delete(
            {.until = std::min(AnyTime(), AnyTime()) - absl::Hours(12)}, 1);
      case 2:
        return Attach();
      case 3:
        if (OneIn(3)) {
          EXPECT_OK(store_->Recount());
        }
        return;
      default:
        return Push(random_() % 20);
    }
  }

  v1::RunSelection AnySelection() {
    v1::RunSelection selection;
    selection.set_selector(
        Any({"", "", "model=convnet,", "model=~\"m.*\",", "model=\"\","}) +
        Any({"", "", "", "build=2", "build!=1", "device_type=a", "branch=try",
             "method=forward", "backend=cpu", "device=a1", "build=9"}));
    if (OneIn(4)) *selection.mutable_since() = ToTimestamp(AnyTime());
    if (OneIn(4)) *selection.mutable_until() = ToTimestamp(AnyTime());
    return selection;
  }

  void CheckOperators(Summaries& summaries, const v1::RunSelection& selection) {
    OpsRequest request;
    *request.mutable_selection() = selection;
    request.set_per(static_cast<OpsRequest::Per>(random_() % 5));
    if (OneIn(2))
      request.add_split_by(Any({"build", "device_type", "method", "device"}));
    SCOPED_TRACE(request.ShortDebugString());
    const RunFilter filter = RunFilter::From(selection).value();
    const RunSource scan = [&](const RunVisitor& visit) {
      return store_->Scan(filter, visit);
    };
    EXPECT_TRUE(Same(
        RankOperators(
            summaries.operators.Pool(request, filter, absl::OkStatus).value()),
        ListOperators(request, scan, StoredArtifacts(*store_)).value()));
  }

  // From the original, whatever samples the store has.
  const RunSamples& Measured(const v1::Run& run) {
    std::string key = run.id();
    for (const v1::Artifact& file : run.artifacts()) key += file.sha256();
    const auto [entry, added] = measured_.try_emplace(key);
    if (added)
      entry->second = Measure(LoadStoredRun(*store_, run.id()).value());
    return entry->second;
  }

  void CheckHistory(Summaries& summaries, const v1::RunSelection& selection) {
    SCOPED_TRACE(selection.ShortDebugString());
    const RunFilter filter = RunFilter::From(selection).value();
    HistoryBuilder builder(filter.selector);
    RunFilter any_method = filter;
    any_method.selector = WidenToLaunches(filter.selector);
    for (const auto& [sequence, run] : List(any_method)) {
      if (SelectsLaunchOf(filter.selector, run))
        builder.Add(run, Measured(run));
    }
    const History plain =
        std::move(builder).Finish(BuildOrder(store_->Builds().value()));
    v1::GetTrendRequest request;
    request.set_limit(2);
    if (OneIn(3)) request.set_axis(v1::TREND_AXIS_TIME);
    const History kept =
        HistoryOfTrend(summaries.launches, request, filter, {}, absl::OkStatus)
            .value();
    EXPECT_TRUE(Same(Series(request, kept), Series(request, plain)));
    const auto devices = [](const DeviceHistory& history) {
      v1::ListDevicesResponse answer =
          MeasureDevices({}, history, absl::OkStatus).value();
      AddContacts({}, {}, {}, kStart, &answer);
      return answer;
    };
    const DeviceHistory all(plain);
    EXPECT_TRUE(Same(
        devices(HistoryOfDevices(summaries.launches, filter, absl::OkStatus)
                    .value()),
        devices(all)));
    const DeviceHistory latest =
        HistoryOfDevices(summaries.launches, filter, absl::OkStatus, 1).value();
    for (const auto& [device, count] : all.counts) {
      EXPECT_EQ(latest.counts.at(device).runs, count.runs);
      EXPECT_EQ(latest.counts.at(device).failed, count.failed);
    }
    const RunCount total = CountRuns(*store_, filter, absl::OkStatus).value();
    EXPECT_EQ(total.runs, plain.run_count);
    EXPECT_EQ(total.failed, plain.failed_run_count);
  }

  static v1::GetTrendResponse Series(const v1::GetTrendRequest& request,
                                     const History& history) {
    return GetTrend(request, history, {}, absl::OkStatus).value();
  }

  static absl::StatusOr<History> ReadAll(
      Summaries& summaries, const AliveCheck& alive = absl::OkStatus) {
    return HistoryOfTrend(summaries.launches, {}, {}, {}, alive);
  }

  // Returns once the summaries that were queued are stored.
  void AwaitWrites() { EXPECT_OK(store_->Reclaim(absl::InfinitePast())); }

  static AliveCheck GoneAfter(uint64_t checks) {
    return [left = std::make_shared<uint64_t>(checks)] {
      if (*left > 0) --*left;
      return *left == 0 ? absl::CancelledError("gone") : absl::OkStatus();
    };
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  std::unique_ptr<Store> store_ =
      OpenSqliteStore({.folder = testing::NewFolder()}).value();
  std::vector<simulator::Model> models_;
  const std::vector<Attachment> files_ =
      LoadAttachments(
          {"examples/samples/convnet.pte", "examples/samples/convnet.etrecord"})
          .value();
  std::map<std::string, RunSamples> measured_;
  std::vector<std::string> builds_ = {"1", "2", "3", ""};
  int made_ = 0;
};

// Two sets of summaries stand for two servers. Now and then one starts again,
// or there is too little memory.
TEST_P(SummariesTest, EqualAScanUnderLateArrivalDeletionRetentionAndAttaching) {
  const DigestOptions usual = {
      .window = 16, .least_runs = 0, .least_stored_runs = 1};
  auto restarting = std::make_unique<Summaries>(*store_, usual);
  Summaries cramped(*store_, {.max_open_bytes = 20 * kKiB,
                              .window = 50,
                              .least_runs = 0,
                              .least_stored_runs = 3});
  const absl::Cleanup restore = [] { SetCacheBudget(kDefaultCacheBytes); };
  Push(60);
  for (int step = 0; step < 40 && !HasFailure(); ++step) {
    Change();
    SetCacheBudget(OneIn(5) ? 200 * kKiB : kDefaultCacheBytes);
    if (OneIn(3)) restarting = std::make_unique<Summaries>(*store_, usual);
    Summaries& summaries = OneIn(3) ? cramped : *restarting;
    if (OneIn(4)) {
      const OpsRequest request;
      summaries.operators
          .Pool(request, {}, GoneAfter(random_() % (OneIn(2) ? 3 : 200)))
          .IgnoreError();
    }
    for (const v1::RunSelection& selection :
         {AnySelection(), v1::RunSelection()}) {
      CheckOperators(summaries, selection);
      CheckHistory(summaries, selection);
    }
  }
  EXPECT_THAT(store_->CheckIndex().value(), ::testing::IsEmpty());
}

TEST_P(SummariesTest, EqualAScanAfterQueriesThatRacedWithChanges) {
  Summaries summaries(*store_,
                      {.window = 8, .least_runs = 0, .least_stored_runs = 1});
  std::atomic<bool> done = false;
  const auto ask = [&] {
    const OpsRequest request;
    while (!done) {
      EXPECT_OK(summaries.operators.Pool(request, {}, absl::OkStatus));
      EXPECT_OK(ReadAll(summaries));
    }
  };
  std::thread first(ask);
  std::thread second(ask);
  for (int step = 0; step < 20; ++step) Change();
  done = true;
  first.join();
  second.join();
  CheckOperators(summaries, {});
  CheckHistory(summaries, {});
  Summaries restarted(*store_, {.least_runs = 0, .least_stored_runs = 1});
  CheckOperators(restarted, {});
  CheckHistory(restarted, {});
}

INSTANTIATE_TEST_SUITE_P(Seeds, SummariesTest, ::testing::Range(0, 3));

using SummaryUseTest = SummariesTest;

TEST_P(SummaryUseTest, WhatDidNotChangeIsNotReadAgain) {
  Summaries summaries(*store_);
  Push(100);
  const OpsRequest request;
  const auto places = [&] { return ReadAll(summaries).value().places; };
  const auto before = places();
  Push(1);
  size_t new_cohorts = 0;
  for (const auto& [key, place] : places()) {
    for (const DatedCohort& dated : place) {
      const bool kept =
          before.contains(key) &&
          std::any_of(before.at(key).begin(), before.at(key).end(),
                      [&](const DatedCohort& old) {
                        return old.cohort == dated.cohort;
                      });
      new_cohorts += kept ? 0 : 1;
    }
  }
  EXPECT_EQ(new_cohorts, 1);

  // One thread reads so few runs, and asks once for each.
  const auto checks = [&] {
    int count = 0;
    EXPECT_OK(summaries.operators.Pool(request, {}, [&count] {
      ++count;
      return absl::OkStatus();
    }));
    return count;
  };
  const int cold = checks();
  EXPECT_EQ(cold - checks(), 101);
}

TEST_P(SummaryUseTest, AServerThatStartsReadsSummariesAndNotRuns) {
  Push(100);
  const OpsRequest request;
  const auto checks = [&] {
    Summaries started(*store_, {.least_runs = 0, .least_stored_runs = 1});
    int count = 0;
    const AliveCheck counting = [&count] {
      ++count;
      return absl::OkStatus();
    };
    EXPECT_OK(started.operators.Pool(request, {}, counting));
    const int of_operators = count;
    EXPECT_OK(ReadAll(started, counting));
    AwaitWrites();
    return std::pair(of_operators, count - of_operators);
  };
  const auto cold = checks();
  const auto warm = checks();
  EXPECT_EQ(cold.first - warm.first, 100);
  EXPECT_EQ(cold.second - warm.second,
            std::ssize(builds_));  // A walk for each.
}

TEST_P(SummaryUseTest, ReadingEndsWithItsCaller) {
  Summaries summaries(*store_, {.window = 8, .least_runs = 0});
  Push(100);
  EXPECT_FAILS(ReadAll(summaries, GoneAfter(0)), kCancelled, "gone");
  OpsRequest request;
  EXPECT_FAILS(summaries.operators.Pool(request, {}, GoneAfter(60)), kCancelled,
               "gone");
  request.add_split_by("device");
  EXPECT_FAILS(summaries.operators.Pool(request, {}, GoneAfter(5)), kCancelled,
               "gone");
}

INSTANTIATE_TEST_SUITE_P(Seeds, SummaryUseTest, ::testing::Values(0));

}  // namespace
}  // namespace fleetprof
