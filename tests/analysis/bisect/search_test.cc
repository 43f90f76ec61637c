// Searches of 64 commits, by simulated experiments with 2% noise in a pair.
#include "analysis/bisect/search.h"

#include <cmath>
#include <cstdio>
#include <map>
#include <random>
#include <set>

#include "analysis/bisect/aim.h"
#include "analysis/quantile.h"
#include "tests/analysis/judge/made_launches.h"
#include "tests/support/support.h"

namespace fleetprof::bisect {
namespace {

using ::testing::ElementsAre;

constexpr size_t kLast = 63;
constexpr uint32_t kMostPairs = 200;

class SimulatedLab : public Lab {
 public:
  // `steps` has the factor that each of some commits brings.
  SimulatedLab(std::map<size_t, double> steps, uint64_t seed)
      : steps_(std::move(steps)), random_(seed) {}

  absl::StatusOr<bool> Prepare(size_t commit) override {
    return !unbuildable.contains(commit);
  }

  absl::StatusOr<Finding> Ask(Question question, size_t base, size_t head,
                              double threshold) override {
    Policy policy;
    aim_.Adjust(question, threshold, &policy);
    LaunchCollector before;
    LaunchCollector after;
    for (uint32_t pairs = 1;; ++pairs) {
      testing::AddPairedLaunch(before, pairs, Launch(base));
      testing::AddPairedLaunch(after, pairs, Launch(head));
      const LaunchSet good = before.SoFar();
      const LaunchSet bad = after.SoFar();
      const Judgement judged =
          Judge({.parts = {&good}}, {.parts = {&bad}}, policy);
      v1::CompareResponse answer;
      answer.set_verdict(judged.verdict);
      *answer.add_cells() = judged.rulings[0].cell;
      if (pairs == kMostPairs ||
          aim_.WantOf(question, answer, 0, pairs) == Want::kNothing) {
        return aim_.Read(answer);
      }
    }
  }

  // The good and the bad commit of each.
  std::vector<std::pair<size_t, size_t>> Steps() {
    std::vector<std::pair<size_t, size_t>> found;
    const Outcome outcome = Search(*this, kLast).value();
    found.reserve(outcome.steps.size());
    for (const Outcome::Step& step : outcome.steps) {
      found.emplace_back(step.good, step.bad);
    }
    return found;
  }

  std::set<size_t> unbuildable;
  int launches = 0;

 private:
  double Launch(size_t commit) {
    ++launches;
    double latency = 1e7 * std::exp(noise_(random_));
    for (const auto& [at, factor] : steps_)
      latency *= at <= commit ? factor : 1;
    return latency;
  }

  const std::map<size_t, double> steps_;
  std::mt19937_64 random_;
  std::normal_distribution<double> noise_{0, 0.02 / std::sqrt(2)};
  Aim aim_;
};

TEST(BisectTest, OneStepIsNamedInFewLaunches) {
  constexpr int kTrials = 500;
  int right = 0;
  int wrong = 0;
  std::vector<double> launches;
  for (int trial = 0; trial < kTrials; ++trial) {
    const size_t culprit = 1 + (trial % kLast);
    SimulatedLab lab({{culprit, 1.08}}, trial);
    for (const auto& [good, bad] : lab.Steps())
      ++(bad == culprit ? right : wrong);
    launches.push_back(lab.launches);
  }
  std::printf("%d right and %d wrong of %d, in a median of %g launches\n",
              right, wrong, kTrials, Median(launches));
  EXPECT_GE(right, 0.95 * kTrials);
  EXPECT_LE(wrong, 0.01 * kTrials);
  EXPECT_LE(Median(launches), 150);
}

TEST(BisectTest, NoStepNamesNone) {
  for (int trial = 0; trial < 500; ++trial) {
    EXPECT_THAT(SimulatedLab({}, trial).Steps(), ElementsAre());
  }
}

TEST(BisectTest, TwoStepsAreBothReported) {
  for (int trial = 0; trial < 20; ++trial) {
    EXPECT_THAT(SimulatedLab({{10, 1.08}, {50, 1.08}}, trial).Steps(),
                ElementsAre(std::pair(9, 10), std::pair(49, 50)));
  }
}

TEST(BisectTest, AStepThatWasUndoneIsNotTheCulprit) {
  EXPECT_THAT(SimulatedLab({{30, 1.5}, {33, 1 / 1.5}, {50, 1.1}}, 1).Steps(),
              ElementsAre(std::pair(49, 50)));
}

TEST(BisectTest, CommitsThatDoNotPrepareLeaveARange) {
  SimulatedLab lab({{20, 1.08}}, 1);
  lab.unbuildable = {19, 20, 31};
  EXPECT_THAT(lab.Steps(), ElementsAre(std::pair(18, 21)));
}

TEST(BisectTest, TheCommitThatCrashesIsFound) {
  EXPECT_THAT(SimulatedLab({{40, 0}}, 1).Steps(),
              ElementsAre(std::pair(39, 40)));
}

}  // namespace
}  // namespace fleetprof::bisect
