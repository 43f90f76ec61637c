#include "analysis/judge/judge.h"

#include <cmath>

#include "tests/analysis/judge/made_launches.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using ::testing::HasSubstr;
using Launches = std::vector<MadeLaunch>;

constexpr double kMs = 1e6;

// Launches that lie evenly within `spread` of `value`.
Launches Some(const std::string& quantity, double value, int count = 6,
              double spread = 0.002) {
  Launches launches;
  for (int i = 0; i < count; ++i) {
    const double offset = count == 1 ? 0 : 2.0 * i / (count - 1) - 1;
    launches.push_back({{{quantity, {value * std::exp(spread * offset)}}}});
  }
  return launches;
}

Launches Timed(double milliseconds, int count = 6, double spread = 0.002) {
  return Some("latency", milliseconds * kMs, count, spread);
}

Launches Crashed(int count) { return Launches(count); }

Launches operator+(Launches first, const Launches& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Launches With(Launches launches, const std::string& label,
              const std::string& value) {
  for (MadeLaunch& launch : launches) launch.labels[label] = value;
  return launches;
}

// Gives each launch the readings of its like in `more`.
Launches And(Launches launches, Launches more) {
  for (size_t i = 0; i < launches.size(); ++i) {
    launches[i].readings.merge(more[i].readings);
  }
  return launches;
}

Launches From(int64_t minute, int64_t step, Launches launches) {
  for (MadeLaunch& launch : launches) {
    launch.minute = std::exchange(minute, minute + step);
  }
  return launches;
}

struct Outcome {
  v1::Verdict verdict;
  std::vector<v1::CellComparison> cells;
};

Outcome Judged(const Launches& base, const Launches& head,
               const std::string& policy = "", const std::string& in_base = "",
               const std::string& in_head = "") {
  const LaunchSet before = Collect(base);
  const LaunchSet after = Collect(head);
  const Judgement judgement =
      Judge({"41", "main", Selector::Parse(in_base).value(), {&before}},
            {"42", "main", Selector::Parse(in_head).value(), {&after}},
            PolicyOf(policy).value());
  Outcome outcome = {judgement.verdict};
  for (const Ruling& ruling : judgement.rulings) {
    outcome.cells.push_back(ruling.cell);
  }
  return outcome;
}

#define EXPECT_VERDICT(expected, ...)                      \
  EXPECT_EQ(v1::Verdict_Name(Judged(__VA_ARGS__).verdict), \
            "VERDICT"                                      \
            "_" #expected)

TEST(JudgeTest, OnlyTheBadEndMustBeInsideTheMargin) {
  const Outcome outcome = Judged(Timed(10, 6, 0.036), Timed(9.75, 6, 0.036));
  EXPECT_EQ(outcome.verdict, v1::VERDICT_NO_WORSE);
  EXPECT_NEAR(outcome.cells[0].latency().low(), -0.06, 0.005);
  EXPECT_NEAR(outcome.cells[0].latency().high(), 0.01, 0.005);
  EXPECT_VERDICT(INCONCLUSIVE, Timed(10, 6, 0.036), Timed(10.25, 6, 0.036));
}

TEST(JudgeTest, AGuardBlocksOnlyWhileItsEstimateIsPastItsMargin) {
  const auto loading = [](double milliseconds, double spread) {
    return And(Timed(10), Some("load", milliseconds * kMs, 6, spread));
  };
  EXPECT_VERDICT(UNCHANGED, loading(100, 0.8), loading(120, 0.8));
  EXPECT_VERDICT(INCONCLUSIVE, loading(100, 0.8), loading(130, 0.8));
  EXPECT_VERDICT(REGRESSED, loading(100, 0.01), loading(130, 0.01));
  EXPECT_VERDICT(UNCHANGED, loading(0.04, 0.01), loading(0.9, 0.01));
  EXPECT_VERDICT(REGRESSED, loading(0.04, 0.01), loading(1.6, 0.01));
  EXPECT_VERDICT(UNCHANGED, loading(100, 0.01), Timed(10));
  EXPECT_VERDICT(NO_DATA, Some("load", kMs), Some("load", kMs));
}

TEST(JudgeTest, AFirstInferenceAloneIsPromoted) {
  EXPECT_VERDICT(REGRESSED, Some("first_inference", 1000),
                 Some("first_inference", 1050));
  EXPECT_VERDICT(UNCHANGED, Some("first_inference", 1000),
                 Some("first_inference", 1050),
                 "metrics.latency.margin = '10%'");
}

TEST(JudgeTest, ARateIsBetterWhenItIsHigher) {
  const Outcome lower =
      Judged(Some("decode_rate", 25), Some("decode_rate", 22.5));
  EXPECT_EQ(lower.verdict, v1::VERDICT_REGRESSED);
  EXPECT_THAT(lower.cells[0].finding(),
              HasSubstr("is 10.0% lower in decode_rate"));
  EXPECT_VERDICT(IMPROVED, Some("decode_rate", 25), Some("decode_rate", 27.5));
  EXPECT_VERDICT(NO_WORSE, Some("decode_rate", 25, 6, 0.036),
                 Some("decode_rate", 25.6, 6, 0.036));
  const std::string floor = "metrics.decode_rate.budget = '24 tokens/s'";
  EXPECT_VERDICT(UNCHANGED, Some("decode_rate", 25), Some("decode_rate", 25),
                 floor);
  EXPECT_VERDICT(REGRESSED, Some("decode_rate", 23), Some("decode_rate", 23),
                 floor);
}

TEST(JudgeTest, OwnMetricsAreGuardsUnlessThereIsNothingElse) {
  EXPECT_VERDICT(REGRESSED, Some("error", 100), Some("error", 105));
  EXPECT_VERDICT(UNCHANGED, And(Timed(10), Some("error", 100)),
                 And(Timed(10), Some("error", 105)));
  EXPECT_VERDICT(IMPROVED, Some("error", 100), Some("error", 105),
                 "metrics.error.better = 'higher'");
}

TEST(JudgeTest, ZeroAndNegativeValuesAreJudgedToo) {
  EXPECT_VERDICT(UNCHANGED, Some("stalls", 0), Some("stalls", 0));
  EXPECT_VERDICT(REGRESSED, Some("stalls", 0), Some("stalls", 4));
  EXPECT_VERDICT(IMPROVED, Some("stalls", 4), Some("stalls", 0));
  EXPECT_VERDICT(REGRESSED, Some("slack", -10), Some("slack", -9));
  EXPECT_VERDICT(UNCHANGED, Some("slack", -10), Some("slack", -10.1));
  EXPECT_VERDICT(REGRESSED, Some("decode_rate", 25), Some("decode_rate", 0));
  EXPECT_VERDICT(REGRESSED, Some("stalls", 2), Some("stalls", 2),
                 "metrics.stalls.budget = 0");
}

TEST(JudgeTest, FailuresBreakOrBlock) {
  EXPECT_VERDICT(BROKEN, Timed(10, 12), Timed(10, 6) + Crashed(6));
  EXPECT_VERDICT(INCONCLUSIVE, Timed(10, 12), Timed(10, 9) + Crashed(3));
  EXPECT_VERDICT(UNCHANGED, Timed(10, 10), Timed(10, 9) + Crashed(1));
  EXPECT_VERDICT(UNCHANGED, Timed(10) + Crashed(6), Timed(10) + Crashed(6));
  EXPECT_VERDICT(BROKEN, Timed(10, 1), Crashed(3));
  EXPECT_VERDICT(INCONCLUSIVE, Timed(10), Crashed(2));
  EXPECT_VERDICT(BROKEN, Timed(10, 1), Crashed(1),
                 "[[case]]\nwhere = ''\ndeterministic = true");
  EXPECT_VERDICT(NO_DATA, Crashed(3), Crashed(3));
  EXPECT_VERDICT(INCONCLUSIVE, Timed(10),
                 Timed(10) + With(Crashed(3), "model", "new"));
  EXPECT_VERDICT(UNCHANGED, Timed(10) + With(Crashed(3), "model", "mended"),
                 Timed(10) + With(Timed(5), "model", "mended"));
}

TEST(JudgeTest, ACrashThatNamesNoBackendCountsForThoseThatItCutShort) {
  const Launches cpu = With(Timed(10), "backend", "cpu");
  const Outcome outcome = Judged(cpu + With(Timed(1), "backend", "npu"),
                                 cpu + With(Crashed(6), "backend", "npu"));
  EXPECT_EQ(outcome.cells[0].verdict(), v1::VERDICT_BROKEN);
  EXPECT_EQ(outcome.cells[0].finding(),
            "failed in 6 of 6 launches, against 0 of 6");
  EXPECT_EQ(outcome.cells[1].verdict(), v1::VERDICT_UNCHANGED);
  EXPECT_VERDICT(BROKEN, cpu, Crashed(3));
}

TEST(JudgeTest, WrongOutputsBreakAtOnceUnlessTheBaseHasThem) {
  Launches once_wrong = Timed(10, 20);
  once_wrong[3].wrong = true;
  EXPECT_VERDICT(BROKEN, Timed(10, 20), once_wrong);
  EXPECT_VERDICT(UNCHANGED, once_wrong, once_wrong);
}

TEST(JudgeTest, AMissingCaseBlocksAndANewOneDoesNot) {
  const Launches both = Timed(10) + With(Timed(10), "device_type", "b");
  const Outcome outcome = Judged(both, Timed(10));
  EXPECT_EQ(outcome.verdict, v1::VERDICT_NO_DATA);
  EXPECT_EQ(outcome.cells[0].device_type(), "b");
  EXPECT_VERDICT(UNCHANGED, Timed(10), both);
  EXPECT_TRUE(Judged(Timed(10), both).cells[1].new_case());
  EXPECT_VERDICT(UNCHANGED, both, Timed(10),
                 "[[case]]\nwhere = 'device_type=b'\nrequired = false");
  EXPECT_VERDICT(NO_DATA, {}, both);
}

TEST(JudgeTest, ALabelThatTheSelectorsSetDifferentlyIsNoPartOfTheCase) {
  const Launches cpu = With(Timed(10), "backend", "cpu");
  const Launches npu = With(Timed(2), "backend", "npu");
  EXPECT_VERDICT(NO_DATA, cpu, npu);
  EXPECT_VERDICT(IMPROVED, cpu, npu, "", "backend=cpu", "backend=npu");
  EXPECT_VERDICT(REGRESSED, With(Timed(10), "device", "a"),
                 With(Timed(12), "device", "b"), "", "device=a", "device=b");
}

TEST(JudgeTest, AClockThatReadsZeroIsNoData) {
  EXPECT_VERDICT(NO_DATA, Timed(0), Timed(0));
  const Outcome outcome = Judged(And(Timed(0), Some("npu_cycles", 1e5)),
                                 And(Timed(0), Some("npu_cycles", 1e5)));
  EXPECT_EQ(outcome.verdict, v1::VERDICT_UNCHANGED);
  EXPECT_EQ(outcome.cells[0].metrics(0).name(), "latency");
  EXPECT_EQ(outcome.cells[0].metrics(0).verdict(), v1::VERDICT_NO_DATA);
}

TEST(JudgeTest, OlderLaunchesDoNotOutvoteTheSameSitting) {
  // A day earlier, just before the sitting, and before it and its own base.
  for (const int64_t old : {0, 1380}) {
    const Launches base = From(old, 1, Timed(11, 60, 0.02));
    EXPECT_VERDICT(REGRESSED, base + From(1440, 2, Timed(10, 5, 0.02)),
                   From(1441, 2, Timed(11, 5, 0.02)));
    EXPECT_VERDICT(REGRESSED, base + From(1440, 1, Timed(10, 5, 0.02)),
                   From(1445, 1, Timed(11, 5, 0.02)));
  }
  // Too few in the sitting, and older ones that agree, leave all in.
  for (const Launches& base :
       {From(0, 1, Timed(10, 20)) + From(1440, 1, Timed(10, 2)),
        From(1420, 1,
             Timed(10, 3) + Timed(10, 3) + Timed(10, 3) + Timed(10, 3))}) {
    const Outcome outcome = Judged(base, From(1445, 1, Timed(10, 3)));
    EXPECT_EQ(outcome.cells[0].base().set_aside_count(), 0);
  }
}

TEST(JudgeTest, WhatIsSetAsideNeverHidesAWorseHead) {
  // It degrades after launches that were as good as the base's.
  const Launches base = From(0, 1, Timed(10, 5));
  EXPECT_VERDICT(REGRESSED, base, From(5, 1, Timed(10, 5) + Timed(20, 15)));
  EXPECT_VERDICT(REGRESSED, base, From(1440, 1, Timed(10, 5) + Timed(20, 15)));
  // Only the base's older launches measured memory.
  EXPECT_VERDICT(REGRESSED,
                 From(0, 1, And(Timed(10), Some("peak_memory", 1e8))) +
                     From(1440, 2, Timed(10)),
                 From(1441, 2, And(Timed(10), Some("peak_memory", 3e8))));
}

TEST(JudgeTest, WrongOutputsInTheBaseExcuseNoCrash) {
  Launches wrong = Timed(10, 12);
  for (MadeLaunch& launch : wrong) launch.wrong = true;
  const Outcome outcome =
      Judged(wrong, Launches(wrong.begin(), wrong.begin() + 3) + Crashed(9));
  EXPECT_EQ(outcome.verdict, v1::VERDICT_BROKEN);
  EXPECT_EQ(outcome.cells[0].finding(),
            "crashed in 9 of 12 launches, against 0 of 12");
}

TEST(JudgeTest, WhatOnlyFailedInTheBaseIsNotMissed) {
  const Launches pixel = With(Timed(10), "device_type", "pixel");
  EXPECT_VERDICT(UNCHANGED, pixel + Crashed(1), pixel);
}

TEST(JudgeTest, ThePolicysTermsAreNeverPassedOver) {
  const Launches heavy = And(Timed(10), Some("peak_memory", 1e8));
  EXPECT_VERDICT(UNCHANGED, heavy, Timed(10));
  EXPECT_VERDICT(NO_DATA, heavy, Timed(10),
                 "metrics.peak_memory.budget = '150MB'");
  const Launches planned = And(Timed(10), Some("planned_memory", 1e8));
  EXPECT_VERDICT(REGRESSED, planned, planned,
                 "metrics.planned_memory.budget = '2MB'");
  const auto once = [](double milliseconds) {
    return And(Some("first_inference", milliseconds * kMs), Some("score", 1));
  };
  EXPECT_VERDICT(REGRESSED, once(10), once(12), "metrics.score.primary = true");
}

TEST(JudgeTest, GuardsAloneNeedAnIntervalToPass) {
  EXPECT_VERDICT(INCONCLUSIVE, Some("peak_memory", 1e8, 1),
                 Some("peak_memory", 1e8, 1));
  EXPECT_VERDICT(NO_WORSE, Some("peak_memory", 1e8), Some("peak_memory", 1e8));
}

TEST(JudgeTest, AChangeFromZeroHasNoPercentage) {
  const Outcome outcome = Judged(Some("misses", 0), Some("misses", 5));
  EXPECT_EQ(outcome.verdict, v1::VERDICT_REGRESSED);
  EXPECT_FALSE(outcome.cells[0].metrics(0).has_change());
  EXPECT_THAT(outcome.cells[0].finding(), HasSubstr("went from 0 to 5"));
}

TEST(JudgeTest, AlarmsAreCorrectedForTheNumberOfCasesAndPassesAreNot) {
  const Launches base = Timed(10, 6, 0.03);
  const Launches head = Timed(10.75, 6, 0.03);
  EXPECT_VERDICT(REGRESSED, base, head);
  Launches others;
  for (int i = 0; i < 50; ++i) {
    others = others + With(Timed(10, 6, 0.025), "model", std::to_string(i));
  }
  EXPECT_VERDICT(INCONCLUSIVE, base + others, head + others);
  EXPECT_VERDICT(UNCHANGED, others, others);
}

TEST(JudgeTest, ThePolicySetsMarginsAndLaterEntriesWin) {
  const std::string policy = R"(
    metrics.latency.margin = "20%"
    [[case]]
    where = 'model=~"s.*"'
    metrics.latency.margin = "1%"
    [[case]]
    where = "model=spared"
    metrics.latency.ignore = true)";
  const auto slower = [&](const std::string& model, double milliseconds) {
    return Judged(With(Timed(10), "model", model),
                  With(Timed(milliseconds), "model", model), policy)
        .verdict;
  };
  // The mean and the tail may move as far as the median may.
  EXPECT_EQ(slower("loose", 11.5), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(slower("strict", 10.2), v1::VERDICT_REGRESSED);
  EXPECT_EQ(slower("spared", 10.5), v1::VERDICT_NO_WORSE);
}

TEST(JudgeTest, ABudgetHoldsWhateverTheBaseDid) {
  const std::string policy = "metrics.latency.budget = '12 ms'";
  EXPECT_VERDICT(UNCHANGED, Timed(11), Timed(11), policy);
  EXPECT_VERDICT(INCONCLUSIVE, Timed(12), Timed(12), policy);
  EXPECT_VERDICT(REGRESSED, {}, Timed(13), policy);
  const Outcome outcome = Judged(Timed(20), Timed(13), policy);
  EXPECT_EQ(outcome.verdict, v1::VERDICT_REGRESSED);
  EXPECT_EQ(outcome.cells[0].finding(),
            "measures 13.0 ms in latency, past its budget of 12.0 ms");
  const Outcome misfit =
      Judged(Timed(1), Timed(1), "\nmetrics.latency.budget = '9 cycles'");
  EXPECT_EQ(misfit.verdict, v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(misfit.cells[0].finding(), HasSubstr("p.toml: line 2"));
}

TEST(JudgeTest, AnAcceptedChangePassesInItsBuildUpToItsSize) {
  const auto accept = [](const std::string& build) {
    return "[[accept]]\nmetric = 'latency'\nup_to = '18%'\nreason = 'Larger'\n"
           "where = 'build=" +
           build + "'";
  };
  EXPECT_VERDICT(NO_WORSE, Timed(10), Timed(11.5), accept("42"));
  EXPECT_VERDICT(REGRESSED, Timed(10), Timed(12), accept("42"));
  EXPECT_VERDICT(REGRESSED, Timed(10), Timed(11.5), accept("41"));
  EXPECT_VERDICT(IMPROVED, Timed(10), Timed(9), accept("42"));
}

TEST(JudgeTest, ARequirementThatMatchesNothingIsAMissingCase) {
  const std::string policy = "[[case]]\nwhere = 'model=llama'\nrequired = true";
  const Launches small = With(Timed(10), "model", "mv2");
  const Outcome outcome = Judged(small, small, policy);
  EXPECT_EQ(outcome.verdict, v1::VERDICT_NO_DATA);
  EXPECT_EQ(outcome.cells[0].model(), "llama");
  EXPECT_VERDICT(UNCHANGED, small, small + With(Timed(9), "model", "llama"),
                 policy);
  EXPECT_VERDICT(UNCHANGED, small, small, policy, "model=mv2", "model=mv2");
}

}  // namespace
}  // namespace fleetprof::testing
