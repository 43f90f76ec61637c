// How often the gate is wrong about 50 cases that have every metric.
#include <cmath>
#include <cstdio>
#include <random>

#include "analysis/judge/judge.h"
#include "tests/analysis/judge/made_launches.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

constexpr int kCases = 50;
constexpr int kTrials = 1000;

struct Farm {
  int launches = 10;
  double noise = 0.01;  // Between launches, drawn anew for each metric.
  double failing = 0;
  double first_case = 1;  // The head's factor on the first case's latency.
};

struct Rates {
  double alarms = 0;
  double passes = 0;
};

// The cases have their keys and metrics from the collector, and are then given
// new values for each trial.
class Simulation {
 public:
  explicit Simulation(const Farm& farm) : farm_(farm) {
    std::vector<MadeLaunch> launches;
    for (int i = 0; i < kCases * farm.launches; ++i) {
      launches.push_back({{{"latency", {1e7}},
                           {"first_inference", {3e7}},
                           {"load", {9e7}},
                           {"npu_cycles", {2e6}}},
                          {{"model", std::to_string(i % kCases)}}});
    }
    exact_ = Collect(launches);
  }

  Rates Run(int trials) {
    Rates rates;
    for (int trial = 0; trial < trials; ++trial) {
      const LaunchSet base = Draw(1);
      const LaunchSet head = Draw(farm_.first_case);
      const v1::Verdict verdict =
          Judge({.parts = {&base}}, {.parts = {&head}}, {}).verdict;
      if (IsWorse(verdict)) ++rates.alarms;
      if (Passes(verdict)) ++rates.passes;
    }
    rates = {rates.alarms / trials, rates.passes / trials};
    std::printf(
        "%d launches, noise %g, failing %g, factor %g: %g alarm, %g pass\n",
        farm_.launches, farm_.noise, farm_.failing, farm_.first_case,
        rates.alarms, rates.passes);
    return rates;
  }

 private:
  LaunchSet Draw(double first_case) {
    LaunchSet set = exact_;
    std::lognormal_distribution<double> noise(0, farm_.noise);
    std::bernoulli_distribution fails(farm_.failing);
    for (Case& one : set.cases) {
      EXPECT_EQ(one.metrics.size(), 6);
      for (int i = 0; i < farm_.launches; ++i) {
        if (!fails(random_)) continue;
        set.failures.push_back({one.key, one.launches.back()});
        one.launches.pop_back();
      }
      for (auto& [name, series] : one.metrics) {
        const bool slowed = &one == set.cases.data() && name == "latency";
        series.values.resize(one.launches.size());
        for (double& value : series.values) {
          value *= noise(random_) * (slowed ? first_case : 1);
        }
      }
    }
    return set;
  }

  const Farm farm_;
  LaunchSet exact_;
  std::mt19937_64 random_{7};
};

TEST(GateRatesTest, EqualBuildsPassAndRaiseNoAlarm) {
  const Rates rates = Simulation({}).Run(kTrials);
  EXPECT_LT(rates.alarms, 0.01);
  EXPECT_GE(rates.passes, 0.95);
}

TEST(GateRatesTest, NoiseAndFlakyLaunchesRaiseNoAlarm) {
  EXPECT_LT(Simulation({.failing = 0.03}).Run(kTrials).alarms, 0.01);
  EXPECT_LT(Simulation({.launches = 5, .noise = 0.05, .failing = 0.03})
                .Run(kTrials / 2)
                .alarms,
            0.01);
  EXPECT_LT(
      Simulation({.launches = 60, .failing = 0.03}).Run(kTrials / 4).alarms,
      0.01);
}

TEST(GateRatesTest, OneSlowerCaseStopsTheBuild) {
  EXPECT_GE(Simulation({.first_case = 1.1}).Run(kTrials).alarms, 0.99);
}

}  // namespace
}  // namespace fleetprof::testing
