// Answers from the latest builds of a long history are those from all of it.
#include <future>
#include <random>

#include "analysis/fleet/overview.h"
#include "analysis/history/trend.h"
#include "analysis/load_run.h"
#include "proto/values.h"
#include "server/fleet/checkpoints.h"
#include "server/fleet/histories.h"
#include "storage/encoded_run.h"
#include "storage/samples.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using Records = std::vector<v1::Regression>;
using ::testing::ElementsAre;

std::string Described(const Records& records) {
  std::string text;
  for (const v1::Regression& record : records)
    text += record.DebugString() + "\n";
  return text;
}

class LongHistoryTest : public ::testing::TestWithParam<int> {
 protected:
  struct Launches {
    std::string model = "m";
    std::string branch = "main";
    std::string backend = "cpu";
    std::string method = "forward";
    double level = 1;  // 0 crashes.
    int days_ago = 0;
  };

  void Push(int build, const Launches& what) {
    for (int device = 0; device < 4; ++device) {
      Submission submission;
      v1::PushRequest& run = submission.run;
      run.set_id(absl::StrCat(++made_));
      run.mutable_labels()->insert({{"model", what.model},
                                    {"branch", what.branch},
                                    {"backend", what.backend},
                                    {"method", what.method},
                                    {"build", absl::StrCat(build)},
                                    {"device", absl::StrCat(device)},
                                    {"device_type", "t"}});
      if (what.level == 0) {
        run.mutable_context()->mutable_outcome()->set_result(
            v1::Outcome::RESULT_FAILED);
      } else {
        run.mutable_inference_times_ns()->Resize(
            3, static_cast<uint64_t>(1e7 * what.level * noise_(random_)));
      }
      LoadedRun loaded = LoadRun(std::move(submission)).value();
      *loaded.run.mutable_receive_time() =
          ToTimestamp(now_ - absl::Hours(24 * what.days_ago));
      EncodedRun encoded = EncodeRun(loaded);
      SetSamples(Measure(loaded), &encoded);
      last_ = store_->Put(std::move(encoded));
    }
  }

  void Await() { ASSERT_OK(last_.get()); }

  History Whole() { return summaries_.Scan({}, absl::OkStatus).value(); }

  // `read` is set to the number of checks, which come with each build judged.
  Records FromCheckpoints(const Records& records, int* read = nullptr) {
    int checks = 0;
    const AliveCheck counting = [&checks] {
      ++checks;
      return absl::OkStatus();
    };
    BranchState state =
        CatchUp(summaries_, store_->Strands({"main"}, {}).value(),
                {records, policy_, "", /*step=*/2}, counting)
            .value();
    const History rest =
        summaries_.Read(state.cohorts, {}, absl::OkStatus).value();
    if (read != nullptr) *read = checks;
    EXPECT_OK(store_->Reclaim(absl::InfinitePast()));  // Waits for the writes.
    return UpdateRegressions(records,
                             {rest,
                              *store_->OrderOfBuilds().value(),
                              policy_,
                              {},
                              {{"main", state.checkpoint}}},
                             absl::OkStatus)
        .value();
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  std::normal_distribution<double> noise_{1, 0.01};
  const absl::Time now_ = absl::Now();
  const Policy policy_;
  std::unique_ptr<Store> store_ =
      OpenSqliteStore({.folder = testing::NewFolder()}).value();
  LaunchSummaries summaries_{*store_};
  std::future<absl::StatusOr<PutResult>> last_;
  int made_ = 0;
};

TEST_P(LongHistoryTest, RecordsFromCheckpointsAreThoseFromEveryBuild) {
  std::vector<Launches> cases = {
      {}, {.backend = "npu"}, {.method = "decode"}, {.model = "n"}};
  std::vector<int> pauses(cases.size());
  Records records;
  for (int build = 1; build <= 50; ++build) {
    for (size_t i = 0; i < cases.size(); ++i) {
      constexpr std::array kSteps = {1.2, 1 / 1.2, 1.02, 1.02};
      if (const uint64_t dice = random_() % 30; dice < kSteps.size())
        cases[i].level *= kSteps[dice];
      if (i > 0 && random_() % 20 == 0) pauses[i] = 7;
      if (pauses[i]-- > 0) continue;
      Launches now = cases[i];
      if (random_() % 15 == 0) now.level = 0;
      Push(build, now);
    }
    if (random_() % 8 == 0)
      Push(1 + static_cast<int>(random_() % build), {.level = 1.5});
    Await();
    if (random_() % 3 == 0) continue;
    const History whole = Whole();
    const Records expected =
        UpdateRegressions(records,
                          {whole, *store_->OrderOfBuilds().value(), policy_},
                          absl::OkStatus)
            .value();
    records = FromCheckpoints(records);
    ASSERT_EQ(Described(records), Described(expected)) << "at build " << build;
    for (v1::Regression& record : records) {
      if (record.state() == v1::Regression::STATE_OPEN &&
          record.latest_build() == absl::StrCat(build) && random_() % 6 == 0) {
        record.set_state(v1::Regression::STATE_ACCEPTED);
      }
    }
  }
  EXPECT_GT(records.size(), 3);
}

INSTANTIATE_TEST_SUITE_P(Seeds, LongHistoryTest, ::testing::Range(0, 6));

using WindowTest = LongHistoryTest;

TEST_P(WindowTest, ALateRunCostsAboutAsManyBuildsAsItIsOld) {
  for (int build = 1; build <= 127; ++build) Push(build, {});
  Await();
  int at_first = 0;
  int unchanged = 0;
  int after_late_run = 0;
  FromCheckpoints({}, &at_first);
  FromCheckpoints({}, &unchanged);
  Push(115, {});
  Await();
  FromCheckpoints({}, &after_late_run);
  EXPECT_GT(at_first, 120);
  EXPECT_EQ(unchanged, 0);
  EXPECT_THAT(after_late_run,
              ::testing::AllOf(::testing::Gt(10), ::testing::Lt(30)));
}

TEST_P(WindowTest, ATrendOfTheLatestBuildsIsThatOfAll) {
  for (int build = 1; build <= 120; ++build) {
    Push(build, {.level = build < 117 ? 1 : 1.2, .days_ago = 120 - build});
    if (build % 3 == 0 && build < 90)
      Push(build, {.backend = "npu", .days_ago = 120 - build});
  }
  Await();
  for (const char* text : {"", "backend=npu", "build!=119", "build=7"}) {
    for (const absl::Time since :
         {absl::InfinitePast(), now_ - absl::Hours(24 * 70)}) {
      const RunFilter filter = {.selector = Selector::Parse(text).value(),
                                .since = since};
      v1::GetTrendRequest request;
      request.set_limit(5);
      request.set_skip(random_() % 3);
      const auto series = [&](const History& history) {
        v1::GetTrendResponse answer =
            GetTrend(request, history, policy_, absl::OkStatus).value();
        answer.clear_warnings();
        // With builds that the selector refuses, it is only a bound.
        for (auto& one : *answer.mutable_series()) {
          if (!filter.selector.Allows("build", "119"))
            one.clear_earlier_point_count();
        }
        return answer.DebugString();
      };
      const History latest =
          HistoryOfTrend(summaries_, request, filter, policy_, absl::OkStatus)
              .value();
      EXPECT_LT(latest.run_count, 4 * 70);
      EXPECT_EQ(series(latest),
                series(summaries_.Scan(filter, absl::OkStatus).value()))
          << text;
    }
  }
}

TEST_P(WindowTest,
       TheOverviewHasWatchedCasesThatStillRunAndTimeChangesNoVerdict) {
  Push(1, {.days_ago = 5});
  Push(2, {.level = 1.2});
  Push(1, {.model = "dropped", .days_ago = 20});
  for (int i = 0; i < 12; ++i)
    Push(10 + i, {.branch = absl::StrCat("change-", i)});
  Await();
  const auto cells = [&](const RunFilter& filter) {
    const History history =
        HistoryOfOverview(summaries_, filter, policy_, absl::OkStatus).value();
    const Survey survey = SurveyFleet(history, policy_, absl::OkStatus).value();
    std::vector<std::string> found;
    for (const v1::OverviewCell& cell : survey.overview.cells()) {
      found.push_back(
          absl::StrCat(cell.trend().model(), " ", cell.build(),
                       cell.verdict() == v1::VERDICT_REGRESSED ? "!" : ""));
    }
    return found;
  };
  EXPECT_THAT(cells({}), ElementsAre("m 2!"));
  EXPECT_THAT(cells({.since = now_ - absl::Hours(1)}), ElementsAre("m 2!"));
  EXPECT_THAT(cells({.until = now_ - absl::Hours(1)}),
              ElementsAre("dropped 1", "m 2!"));
  EXPECT_THAT(cells({.selector = Selector().AndEquals("branch", "change-0")}),
              ElementsAre("m 10"));

  const History trend =
      HistoryOfTrend(summaries_, {}, {}, policy_, absl::OkStatus).value();
  EXPECT_EQ(trend.places.size(), 2 + kUnwatchedBranchesInATrend);
  EXPECT_FALSE(trend.places.contains({"m", "t", "change-1"}));
  EXPECT_THAT(trend.warnings,
              ::testing::Contains(::testing::HasSubstr("2 older branches")));
}

INSTANTIATE_TEST_SUITE_P(Seeds, WindowTest, ::testing::Values(0));

}  // namespace
}  // namespace fleetprof
