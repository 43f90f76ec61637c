// How often an experiment is wrong and how long it takes, when it looks after
// every pair and the noise has heavy tails and drifts.
#include <array>
#include <cmath>
#include <cstdio>
#include <random>

#include "analysis/compare/stopping.h"
#include "analysis/judge/judge.h"
#include "analysis/quantile.h"
#include "schema/pairs.h"
#include "tests/analysis/judge/made_launches.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

struct Truth {
  double factor = 1;    // 0 for a head that crashes.
  double noise = 0.02;  // In a pair.
  uint32_t most_pairs = 200;
};

struct Rates {
  double regressed = 0;
  double broken = 0;
  double passed = 0;
  double median_pairs = 0;
};

// The verdict and the number of pairs.
std::pair<v1::Verdict, uint32_t> RunOne(const Truth& truth,
                                        std::mt19937_64& random) {
  // Student's t with 4 degrees of freedom has a variance of 2.
  std::student_t_distribution<double> tails(4);
  std::normal_distribution<double> step(0.001, 0.002);
  double drift = 0;
  std::array<LaunchCollector, 2> sides;
  for (uint32_t pairs = 1;; ++pairs) {
    for (const uint32_t side : {pairs % 2, 1 - (pairs % 2)}) {
      drift += step(random);
      AddPairedLaunch(sides[side], pairs,
                      1e7 * (side == 1 ? truth.factor : 1) *
                          std::exp(drift + (tails(random) * truth.noise / 2)));
    }
    const LaunchSet base = sides[0].SoFar();
    const LaunchSet head = sides[1].SoFar();
    const Judgement judged = Judge({.parts = {&base}}, {.parts = {&head}}, {});
    v1::CompareResponse answer;
    *answer.add_cells() = judged.rulings[0].cell;
    if (pairs == truth.most_pairs ||
        WhatIsWanted(answer, 0, pairs) == Want::kNothing) {
      return {judged.verdict, pairs};
    }
  }
}

Rates Simulate(const Truth& truth, int trials) {
  std::mt19937_64 random(17);
  Rates rates;
  std::vector<double> pairs;
  for (int i = 0; i < trials; ++i) {
    const auto [verdict, count] = RunOne(truth, random);
    if (verdict == v1::VERDICT_REGRESSED) ++rates.regressed;
    if (verdict == v1::VERDICT_BROKEN) ++rates.broken;
    if (Passes(verdict)) ++rates.passed;
    pairs.push_back(count);
  }
  rates = {rates.regressed / trials, rates.broken / trials,
           rates.passed / trials, Median(pairs)};
  std::printf("factor %g: %g regressed, %g passed, median of %g pairs\n",
              truth.factor, rates.regressed, rates.passed, rates.median_pairs);
  return rates;
}

TEST(ExperimentRatesTest, EqualBuildsPassSoon) {
  const Rates rates = Simulate({}, 2000);
  EXPECT_LT(rates.regressed, 0.005);
  EXPECT_GT(rates.passed, 0.99);
  EXPECT_LE(rates.median_pairs, 10);
}

TEST(ExperimentRatesTest, AChangeOfExactlyTheMarginRarelyGetsAVerdict) {
  const Rates rates = Simulate({.factor = 1.03}, 300);
  EXPECT_LT(rates.regressed, 0.05);
  EXPECT_LT(rates.passed, 0.05);
}

TEST(ExperimentRatesTest, TenPercentIsFoundSoon) {
  const Rates rates = Simulate({.factor = 1.1, .noise = 0.03}, 2000);
  EXPECT_GE(rates.regressed, 0.99);
  EXPECT_LE(rates.median_pairs, 8);
}

TEST(ExperimentRatesTest, AHeadThatAlwaysCrashesIsBrokenWithinFourPairs) {
  EXPECT_EQ(Simulate({.factor = 0, .most_pairs = 4}, 10).broken, 1);
}

TEST(SequentialIntervalTest, ItsEndsAreWhereThePValueIsItsLevel) {
  Moments differences;
  for (const double one : {0.01, -0.02, 0.03, 0.0, 0.015, 0.02, -0.01, 0.04}) {
    differences.Add(one);
  }
  Difference pairs = EstimatePairs(differences, differences);
  pairs.sequential = true;
  // Here v = 3.527e-4 and r = (0.05^2 / 9)^(1/8) = 0.3593.
  EXPECT_NEAR(pairs.HalfWidth(0.05), 0.03018, 1e-5);
  EXPECT_NEAR(2 * pairs.PValueAbove(pairs.estimate() - pairs.HalfWidth(0.05)),
              0.05, 1e-9);
}

// The device is twice as slow in about half of the turns, so the launches'
// medians fall on either side of that.
TEST(TurnsTest, PairsDifferByTheirMedianTurn) {
  std::array<std::vector<MadeLaunch>, 2> sides;
  for (int pair = 0; pair < 6; ++pair) {
    for (int side = 0; side < 2; ++side) {
      std::vector<double> times = {9e9, 9e9};  // The warm-up.
      for (int turn = 0; turn < 9; ++turn) {
        const bool busy = turn < (side == pair % 2 ? 5 : 4);
        const double time = (busy ? 2e7 : 1e7) * (side == 1 ? 1.1 : 1);
        times.insert(times.end(), {5e8, time, time});
      }
      sides[side].push_back({{{"latency", times}},
                             {{kPairLabel, std::to_string(pair)},
                              {kExperimentLabel, "trial"},
                              {kTurnsLabel, "9x3"}}});
    }
  }
  const LaunchSet base = Collect(sides[0]);
  const LaunchSet head = Collect(sides[1]);
  const v1::CellComparison cell =
      Judge({.parts = {&base}}, {.parts = {&head}}, {}).rulings[0].cell;
  EXPECT_EQ(cell.verdict(), v1::VERDICT_REGRESSED);
  EXPECT_NEAR(cell.latency().change(), 0.1, 1e-9);
  EXPECT_NEAR(cell.p90().base(), 2e7, 1);
}

}  // namespace
}  // namespace fleetprof::testing
