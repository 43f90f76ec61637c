#include "analysis/compare/compare.h"

#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/blame/align.h"
#include "analysis/compare/noise.h"
#include "tests/analysis/compare/made_runs.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

MadeRun Net(double factor = 1) {
  MadeRun run = {{{"conv", 4e6},
                  {"relu", 1e5},
                  {"conv", 2e6},
                  {"relu", 5e4},
                  {"conv", 1e6},
                  {"linear", 5e5}}};
  for (MadeOperator& op : run.operators) op.nanoseconds *= factor;
  return run;
}

MadeRun With(MadeRun run, const std::string& label, const std::string& value) {
  run.labels.emplace_back(label, value);
  return run;
}

v1::CompareResponse Compared(const std::vector<MadeRun>& base,
                             const std::vector<MadeRun>& head,
                             const Policy& policy = {}) {
  return CompareSets(Launched(base), Launched(head), policy);
}

std::string WarningsOf(const v1::CompareResponse& answer) {
  return absl::StrJoin(answer.warnings(), "\n");
}

std::vector<std::string> ChangesOf(const v1::CompareResponse& answer) {
  std::vector<std::string> changes;
  for (const v1::ProgramChange& change : answer.program_changes()) {
    changes.push_back(absl::StrCat(v1::ProgramChange::Kind_Name(change.kind()),
                                   " ", change.name(), " ",
                                   change.instruction_id()));
  }
  return changes;
}

TEST(CollectorTest, RunsOfOneLaunchAreOneSampleWithoutItsWarmUp) {
  MadeRun run = {.operators = {{"conv", 100}}, .inferences = {9, 8, 1, 2}};
  run.context.set_launch_id("a");
  run.context.set_warmup_count(2);
  LaunchCollector collector;
  AddMadeRun(run, &collector);
  run.inferences = {3, 4, 5, 70};
  run.context.set_first_inference_index(4);
  v1::BlockContext& last = *run.context.add_blocks();
  last.set_index(3);
  last.mutable_outcome()->set_result(v1::Outcome::RESULT_FAILED);
  AddMadeRun(run, &collector);
  const LaunchSet set = std::move(collector).Finish();

  ASSERT_EQ(set.cases.size(), 1);
  const Case& one = set.cases[0];
  EXPECT_THAT(one.Find("first_inference")->values, ElementsAre(900));
  EXPECT_THAT(one.Find("latency")->values, ElementsAre(300));
  EXPECT_THAT(one.Find("latency_mean")->values, ElementsAre(300));
  EXPECT_DOUBLE_EQ(one.Find("latency_p90")->values.at(0), 460);
  ASSERT_EQ(set.failures.size(), 1);
  EXPECT_EQ(set.failures[0].launch, one.launches.at(0));
}

TEST(CollectorTest, BranchesOfOneLaunchShareAListOfOperators) {
  MadeRun run =
      With({.operators = {{"JF_CALL", 10}, {"a", 20}}}, "method", "f");
  run.context.set_launch_id("a");
  run.context.set_warmup_count(0);
  LaunchCollector collector;
  AddMadeRun(run, &collector);
  run.operators[1] = {.type = "b", .nanoseconds = 30, .skipped = 1};
  AddMadeRun(run, &collector);
  const LaunchSet set = std::move(collector).Finish();
  EXPECT_THAT(set.cases.at(0).operators.at(v1::PHASE_STEADY).at(0).medians,
              ElementsAre(10, 20, 30));
}

TEST(CompareTest, TheVerdictIsAgainstTheMargin) {
  EXPECT_EQ(Compared({Net()}, {Net(1.02)}).verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(Compared({Net()}, {Net(1.05)}).verdict(), v1::VERDICT_REGRESSED);
  EXPECT_EQ(Compared({Net()}, {Net(0.95)}).verdict(), v1::VERDICT_IMPROVED);
  EXPECT_EQ(Compared({Net()}, {Net(1.03)}).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(Compared({Net()}, {Net(1.05)}, {.margin = 0.1}).verdict(),
            v1::VERDICT_UNCHANGED);
  EXPECT_EQ(Compared({Net()}, {}).verdict(), v1::VERDICT_NO_DATA);
  EXPECT_FAILS(ValidateMargin(NAN), kInvalidArgument, "margin");
}

TEST(CompareTest, FewerThanThreeLaunchesAreInconclusive) {
  const auto answer = CompareSets(Launched({Net()}), Launched({Net(3)}, 2));
  EXPECT_EQ(answer.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(answer.cells(0).launches_needed(), 1);
  EXPECT_THAT(answer.operators(), IsEmpty());
}

TEST(CompareTest, TheLaunchesAskedForGiveAVerdict) {
  const auto compare = [](int rounds) {
    const LaunchSet noisy = Launched(std::vector(rounds, Net()), 4, 0.05);
    return CompareSets(noisy, noisy);
  };
  const auto first = compare(1);
  ASSERT_EQ(first.verdict(), v1::VERDICT_INCONCLUSIVE);
  const int rounds = 1 + static_cast<int>(first.cells(0).launches_needed()) / 4;
  EXPECT_EQ(compare(rounds).verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(compare(rounds / 2).verdict(), v1::VERDICT_INCONCLUSIVE);
}

TEST(CompareTest, ADeterministicRunIsEnough) {
  MadeRun head = Net();
  head.operators[2].nanoseconds = 3e6;
  const Policy exact = {.margin = 0, .deterministic = true};
  const auto answer =
      CompareSets(Launched({Net()}, 1), Launched({head}, 1), exact);
  EXPECT_EQ(answer.verdict(), v1::VERDICT_REGRESSED);
  ASSERT_EQ(answer.operators_size(), 1);
  EXPECT_NEAR(answer.operators(0).time_added(), 1e6, 1e-3);
  EXPECT_EQ(
      CompareSets(Launched({Net()}, 1), Launched({Net()}, 1), exact).verdict(),
      v1::VERDICT_UNCHANGED);
  EXPECT_THAT(WarningsOf(Compared({Net()}, {Net()}, exact)),
              HasSubstr("not deterministic"));
}

TEST(CompareTest, TheSharedShiftIsReportedAndNotBlamed) {
  MadeRun head = Net(1.3);
  head.operators[4].nanoseconds *= 1.5;
  head.operators[1].nanoseconds *= 2;
  const auto answer = Compared({Net()}, {head});
  EXPECT_NEAR(answer.cells(0).shared_shift(), 0.3, 1e-3);
  ASSERT_EQ(answer.operators_size(), 2);
  EXPECT_EQ(answer.operators(0).instruction_id(), 4);
  EXPECT_NEAR(answer.operators(0).change(), 0.5, 1e-3);
  EXPECT_EQ(answer.operators(1).instruction_id(), 1);
}

TEST(CompareTest, RoundingToTicksIsNoChange) {
  const auto with_ticks = [](double few, double some, double sudden) {
    MadeRun run = Net();
    for (const double ticks : {few, some, sudden}) {
      run.operators.push_back(
          {"tick", ticks * 1000, Role::kDelegateOperator, 1000});
    }
    return Launched({run}, 5, 0);
  };
  const auto answer = CompareSets(with_ticks(0, 7, 0), with_ticks(2, 8, 400));
  EXPECT_EQ(answer.cells(0).operators_below_resolution(), 1);
  ASSERT_EQ(answer.operators_size(), 1);
  EXPECT_EQ(answer.operators(0).instruction_id(), 8);
}

TEST(CompareTest, AnInsertedLayerMovesIdsAndBlamesNoOther) {
  MadeRun head = Net();
  head.operators.insert(head.operators.begin() + 2,
                        {{"conv", 8e6}, {"relu", 3e5}});
  head.operators.back().nanoseconds *= 2;
  const auto answer = Compared({Net()}, {head});
  EXPECT_EQ(answer.verdict(), v1::VERDICT_REGRESSED);
  EXPECT_THAT(ChangesOf(answer),
              ElementsAre("KIND_ADDED conv 2", "KIND_ADDED relu 3"));
  ASSERT_EQ(answer.operators_size(), 1);
  EXPECT_EQ(answer.operators(0).instruction_id(), 7);
  EXPECT_EQ(answer.operators(0).base_instruction_id(), 5);
  EXPECT_THAT(answer.summary(), HasSubstr("The new conv at instruction 2"));
  EXPECT_THAT(ChangesOf(Compared({head}, {Net()})),
              ElementsAre("KIND_REMOVED relu 3", "KIND_REMOVED conv 2"));
}

TEST(CompareTest, FindsWhatFellOutOfADelegate) {
  const MadeRun whole = {{{"DELEGATE_CALL", 9e6, Role::kDelegateCall}}};
  const MadeRun cut = {{{"DELEGATE_CALL", 8e6, Role::kDelegateCall},
                        {"softmax", 5e6},
                        {"DELEGATE_CALL", 1e6, Role::kDelegateCall}}};
  EXPECT_THAT(ChangesOf(Compared({whole}, {cut})),
              ElementsAre("KIND_LEFT_DELEGATE softmax 1",
                          "KIND_ADDED DELEGATE_CALL 2"));
  EXPECT_EQ(ChangesOf(Compared({cut}, {whole})).back(),
            "KIND_ENTERED_DELEGATE softmax 1");
  MadeRun appended = whole;
  appended.operators.push_back({"softmax", 5e6});
  EXPECT_THAT(ChangesOf(Compared({whole}, {appended})),
              ElementsAre("KIND_ADDED softmax 1"));
}

TEST(AlignTest, FindsEveryOperatorThatAnEditKept) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): meant to repeat.
  // The longest is searched only near the diagonal.
  for (const int size : {0, 1, 2, 7, 40, 300, 7000}) {
    OperatorList all;
    OperatorList kept;
    std::vector<double> all_times;
    std::vector<double> kept_times;
    std::vector<int32_t> expected;
    for (int i = 0; i < size; ++i) {
      const std::string type = absl::StrCat(random() % 4);
      all.push_back({.name = type, .type = type, .instruction = i});
      all_times.push_back(1000.0 + static_cast<double>(random() % 1'000'000));
      if (random() % 5 == 0) continue;
      kept.push_back(all.back());
      kept_times.push_back(all_times.back());
      expected.push_back(i);
    }
    EXPECT_EQ(AlignOperators({kept, kept_times}, {all, all_times}), expected);
  }
}

TEST(AlignTest, NumbersInNamesCountOnlyIfNoNodeCameOrWent) {
  const auto convolutions = [](const std::vector<int>& numbers) {
    OperatorList list;
    for (const int number : numbers) {
      list.push_back({.name = absl::StrCat("Conv_", number), .type = "Conv"});
    }
    return list;
  };
  const OperatorList before = convolutions({0, 1, 2});
  const std::vector<double> times = {100, 130, 160};
  EXPECT_EQ(AlignOperators({before, times},
                           {convolutions({0, 1, 2, 3}), {900, 100, 130, 160}}),
            (std::vector{1, 2, 3}));
  EXPECT_EQ(AlignOperators({before, times}, {convolutions({2, 0, 1}), times}),
            (std::vector{1, 2, 0}));
}

TEST(CompareTest, UnlikeRunsAreNeverPooled) {
  MadeRun untraced = Net(2);
  untraced.traced = false;
  MadeRun cycles = Net(2);
  cycles.context.mutable_clock()->set_tick(v1::Clock::TICK_CYCLE);
  for (const MadeRun& head :
       {untraced, cycles, With(Net(2), "device_type", "other")}) {
    const auto answer = Compared({Net()}, {Net(), head});
    EXPECT_EQ(answer.verdict(), v1::VERDICT_UNCHANGED);
    EXPECT_EQ(answer.cells_size(), 2);
    EXPECT_THAT(WarningsOf(answer), HasSubstr("only the head has"));
  }
  EXPECT_EQ(Compared({With(Net(), "method", "a")}, {With(Net(), "method", "b")})
                .verdict(),
            v1::VERDICT_NO_DATA);
}

TEST(CompareTest, NamelessGroupsAreMatchedByTheirOperators) {
  const MadeRun other = {{{"gather", 1e5}, {"matmul", 1e6}}};
  MadeRun longer_net = Net();
  longer_net.operators.push_back({"softmax", 100});
  MadeRun longer_other = other;
  longer_other.operators.push_back({"softmax", 100});
  const auto answer = Compared({Net(), other}, {longer_other, longer_net});
  EXPECT_EQ(answer.verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(answer.cells_size(), 2);
}

TEST(CompareTest, ColdIsComparedOnlyWithCold) {
  MadeRun once = Net();
  once.inferences = {2};
  const auto answer = Compared({once}, {Net()});
  EXPECT_EQ(answer.verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(answer.cells(0).phase(), v1::PHASE_FIRST);
  EXPECT_THAT(WarningsOf(answer), HasSubstr("first inferences are compared"));

  const auto lacking = Compared({Net()}, {once});
  EXPECT_EQ(lacking.verdict(), v1::VERDICT_NO_DATA);
  EXPECT_THAT(lacking.summary(), HasSubstr("has no latency in the head"));
  once.inferences = {2.2};
  EXPECT_EQ(Compared({Net()}, {once}).verdict(), v1::VERDICT_REGRESSED);
}

TEST(CompareTest, ASlowFirstInferenceRegressesTheCase) {
  MadeRun head = Net();
  head.inferences = {4, 1, 1};
  const auto answer = Compared({Net()}, {head});
  EXPECT_EQ(answer.verdict(), v1::VERDICT_REGRESSED);
  EXPECT_EQ(answer.cells(0).deciding_metric(), "first_inference");
  EXPECT_EQ(answer.cells(0).latency().verdict(), v1::VERDICT_UNCHANGED);
  head.inferences = {2.4, 1, 1};
  EXPECT_EQ(Compared({Net()}, {head}).verdict(), v1::VERDICT_UNCHANGED);
}

TEST(CompareTest, TheWorstCaseDecidesAndComesFirst) {
  const auto answer = Compared(
      {Net(), With(Net(), "model", "b"), With(Net(), "model", "c")},
      {Net(), With(Net(1.5), "model", "b"), With(Net(2), "model", "c")});
  EXPECT_EQ(answer.verdict(), v1::VERDICT_REGRESSED);
  EXPECT_EQ(answer.cells(0).model(), "c");
  EXPECT_EQ(answer.cells(1).model(), "b");
  EXPECT_THAT(answer.summary(),
              HasSubstr("Regressed in 2 of 3 cases: in the head against the "
                        "base, c is 100.0% slower in latency"));
}

TEST(CompareTest, ProgramsOfOneLaunchAndMethodAreCasesOfTheirOwn) {
  const auto launched = [](double small) {
    LaunchCollector collector;
    for (int i = 0; i < 5; ++i) {
      for (MadeRun run :
           {Net(1 + i * 0.001), MadeRun{{{"gather", small + i}}}}) {
        run.context.set_launch_id(absl::StrCat(i));
        AddMadeRun(With(run, "method", "forward"), &collector);
      }
    }
    return std::move(collector).Finish();
  };
  const auto answer = CompareSets(launched(1e4), launched(2e4));
  ASSERT_EQ(answer.cells_size(), 2);
  EXPECT_NEAR(answer.cells(0).latency().change(), 1, 0.01);
  EXPECT_EQ(answer.cells(1).verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_NE(answer.cells(0).signature(), answer.cells(1).signature());
}

TEST(CompareTest, NoOperatorLeadsThatAccountsForLittleOfTheChange) {
  // The whole is 80 us slower, and only the smallest operator stands out.
  const auto made = [](double factor, double smallest) {
    MadeRun run = Net(0.1 * factor);
    run.operators.push_back({"tiny", smallest});
    return run;
  };
  const auto answer = Compared({made(1, 100)}, {made(1.105, 183.5)});
  ASSERT_EQ(answer.verdict(), v1::VERDICT_REGRESSED);
  ASSERT_EQ(answer.operators_size(), 1);
  EXPECT_NEAR(answer.operators(0).time_added(), 66, 8);
  EXPECT_THAT(answer.summary(), Not(HasSubstr("tiny")));
}

TEST(CompareTest, ADeviceOnOneSideIsLeftOut) {
  const auto answer =
      Compared({With(Net(), "device", "a")},
               {With(Net(), "device", "a"), With(Net(3), "device", "slow")});
  EXPECT_EQ(answer.verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_THAT(answer.cells(0).head().unshared_devices(), ElementsAre("slow"));
}

TEST(CompareTest, WarnsOfWhatDiffersBesidesTheBuild) {
  const auto run = [](int second, double celsius, double hz,
                      v1::TracingLevel level) {
    MadeRun made = Net();
    made.context.mutable_device_time()->set_seconds(second);
    made.context.mutable_conditions_after()->set_temperature_celsius(celsius);
    made.context.mutable_conditions_after()->add_cpu_hz(hz);
    made.context.set_tracing_level(level);
    return made;
  };
  const MadeRun cool = run(1, 40, 2e9, v1::TRACING_LEVEL_OPERATORS);
  const std::string warnings = WarningsOf(
      Compared({cool}, {run(2, 70, 1e9, v1::TRACING_LEVEL_OUTPUTS)}));
  const std::string calm = WarningsOf(Compared({cool}, {cool}));
  for (const char* text : {"not interleaved", "from 40 to 70 °C",
                           "from 2000 to 1000 MHz", "outputs in the head"}) {
    EXPECT_THAT(warnings, HasSubstr(text));
  }
  EXPECT_THAT(calm, Not(HasSubstr("differs")));
  EXPECT_THAT(calm, Not(HasSubstr("interleaved")));
}

TEST(CompareTest, StopsWhenItsCallerIsGone) {
  const CompareOptions options = {
      .alive = [] { return absl::CancelledError("gone"); }};
  const LaunchSet launches = Launched({Net()});
  EXPECT_FAILS(
      Compare({.parts = {&launches}}, {.parts = {&launches}}, {}, options),
      kCancelled, "gone");
  EXPECT_FAILS(MeasureNoise({{"", launches}}, 0.03, options.alive), kCancelled,
               "gone");
}

TEST(NoiseTest, ANoisierDeviceTypeNeedsAWiderMargin) {
  const auto noise = [](int launches, double step) {
    return MeasureNoise({{"", Launched({Net()}, launches, step)}}, 0.03)
        .value()
        .cells(0);
  };
  const v1::CellNoise calm = noise(12, 0.001);
  const v1::CellNoise rough = noise(12, 0.03);
  EXPECT_LT(calm.supported_margin(), 0.03);
  EXPECT_EQ(calm.launches_for_margin(), 3);
  // The standard deviation of 0 to 11 is the root of 13.
  EXPECT_NEAR(rough.launch_noise(), std::pow(1.03, std::sqrt(13)) - 1, 1e-5);
  EXPECT_GT(rough.supported_margin(), 0.15);
  EXPECT_GT(rough.launches_for_margin(), 100);
  EXPECT_FALSE(noise(5, 0.001).has_supported_margin());
}

}  // namespace
}  // namespace fleetprof::testing
