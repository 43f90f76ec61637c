// How often the verdict is wrong, on real launches and on a simulated fleet.
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "analysis/compare/compare.h"
#include "analysis/load_run.h"
#include "analysis/measure/collector.h"
#include "bench/simulator/trials.h"
#include "tests/analysis/compare/made_runs.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using simulator::TrialRates;
using simulator::Truth;

std::vector<LoadedRun> RealLaunches(const std::vector<std::string>& sides) {
  std::vector<LoadedRun> runs;
  SubmissionReader reader({});
  for (const std::string& path : CorpusFiles("etdump/regression", ".etdp")) {
    for (const std::string& side : sides) {
      if (!absl::StrContains(path, "regression/" + side + "_")) continue;
      runs.push_back(LoadRun(reader.Read(path).value()).value());
    }
  }
  return runs;
}

v1::CompareResponse AgainstBase(const std::string& head) {
  const auto launches = [](const std::string& side) {
    LaunchCollector collector;
    for (const LoadedRun& run : RealLaunches({side})) {
      collector.Add(run.run, Measure(run));
      collector.AddOperators(run.view());
    }
    return std::move(collector).Finish();
  };
  return CompareSets(launches("base"), launches(head));
}

TEST(RealLaunchesTest, ASlowerConvolutionIsBlamedAlone) {
  SKIP_WITHOUT_CORPUS();
  for (const auto& [side, change] :
       {std::pair("mild", 0.110), {"slow", 0.206}}) {
    const v1::CompareResponse answer = AgainstBase(side);
    EXPECT_EQ(answer.verdict(), v1::VERDICT_REGRESSED);
    EXPECT_NEAR(answer.cells(0).latency().change(), change, 0.001);
    ASSERT_EQ(answer.operators_size(), 1);
    EXPECT_EQ(answer.operators(0).instruction_id(), 5);
    EXPECT_EQ(answer.operators(0).verdict(), v1::VERDICT_REGRESSED);
  }
}

TEST(RealLaunchesTest, AnUnchangedBuildRaisesNoAlarm) {
  SKIP_WITHOUT_CORPUS();
  const v1::CompareResponse answer = AgainstBase("base2");
  EXPECT_EQ(answer.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_NEAR(answer.cells(0).latency().change(), 0.002, 0.001);
  EXPECT_EQ(answer.operators_size(), 0);
}

TEST(RealLaunchesTest, RandomHalvesDifferOnlyWhereTheyWereSlowed) {
  SKIP_WITHOUT_CORPUS();
  const std::vector<LoadedRun> runs = RealLaunches({"base", "base2"});
  ASSERT_EQ(runs.size(), 20);
  ASSERT_OK_AND_ASSIGN(const TrialRates same,
                       simulator::CompareRandomHalves(runs, 300));
  EXPECT_LE(same.any_finding, 0.01);
  EXPECT_LE(same.any_operator, 0.01);
  ASSERT_OK_AND_ASSIGN(const TrialRates slowed,
                       simulator::CompareRandomHalves(runs, 300, 5, 1.15));
  EXPECT_EQ(slowed.named_first, 1);
}

// Five devices, five launches a side, 300 operators, 10% noise in a launch and
// 3% in each operator.
TrialRates Simulated(const simulator::TrialSpec& spec) {
  const simulator::Model model =
      simulator::Model::FromFile("examples/samples/mobilenet_v2_x10.etdp")
          ->Resized(300, 6)
          .value();
  const TrialRates rates = simulator::RunTrials(model, spec).value();
  ::testing::Test::RecordProperty("named_first",
                                  std::to_string(rates.named_first));
  return rates;
}

TEST(SimulatedFleetTest, IdenticalBuildsRarelyRaiseAnAlarm) {
  const TrialRates rates =
      Simulated({.truth = Truth::kIdentical, .trials = 1000});
  EXPECT_LE(rates.any_finding, 0.02);
  EXPECT_NEAR(rates.covered, 0.95, 0.025);
}

TEST(SimulatedFleetTest, ASlowedOperatorIsNamedFirst) {
  EXPECT_GE(Simulated({.truth = Truth::kOneSlower, .trials = 1000}).named_first,
            0.95);
}

TEST(SimulatedFleetTest, SixtyPairsNameAnOperatorWithNoiseOfItsOwn) {
  EXPECT_GE(Simulated({.truth = Truth::kOneSlower,
                       .trials = 200,
                       .devices = 1,
                       .launches = 60,
                       .paired = true,
                       .noise = {.operator_own = 0.05}})
                .named_first,
            0.9);
}

TEST(SimulatedFleetTest, HeatBlamesNoOperator) {
  EXPECT_EQ(Simulated({.truth = Truth::kHotDevice, .trials = 50}).any_operator,
            0);
  EXPECT_EQ(Simulated({.truth = Truth::kAllHot, .trials = 50}).any_operator, 0);
}

TEST(SimulatedFleetTest, OperatorsThatStoodStillAreNotBlamedForOthersSpeed) {
  EXPECT_EQ(Simulated({.truth = Truth::kMostFaster, .trials = 100})
                .operator_regressed,
            0);
  // So small a gain is within what the launches share by chance.
  EXPECT_LE(
      Simulated({.truth = Truth::kMostFaster, .trials = 300, .faster_by = 0.05})
          .operator_regressed,
      0.02);
}

}  // namespace
}  // namespace fleetprof::testing
