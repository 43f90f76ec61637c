// Histories of 5 launches on each of 5 devices, with 2% noise.
#include "analysis/regressions/update.h"

#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "analysis/commits/graph.h"
#include "tests/analysis/judge/made_launches.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;

class Branch {
 public:
  explicit Branch(uint64_t seed = 1) : random_(seed) {}

  // Builds `first` to `last`, with that factor on latency; 0 crashes.
  void Launch(int first, int last, double factor) {
    for (int build = first; build <= last; ++build) {
      v1::Run run;
      (*run.mutable_labels())["build"] = std::to_string(build);
      CohortBuilder cohort(CohortKey::Of(run), {});
      for (int i = 0; i < launches; ++i) {
        (*run.mutable_labels())["device"] =
            device.empty() ? std::to_string(i % 5) : device;
        if (rented) {
          (*run.mutable_labels())["device"] = absl::StrCat(build, "-", i);
        }
        RunSamples samples =
            SamplesOfLatency(1e7 * factor * (i == 0 ? stall : 1) *
                             (device.empty() ? 1 + (i % 5 * 0.05) : 1) *
                             std::exp(noise * normal_(random_)));
        if (!other_metric.empty()) {
          RunSamples::Group& group = *samples.mutable_groups(0);
          *group.add_readings() = group.readings(0);
          group.mutable_readings(1)->set_quantity(other_metric);
          run.mutable_receive_time()->set_seconds((build * launches) + i);
        }
        cohort.Add(run, samples);
      }
      cohorts_[build] = std::move(cohort).Finish();
      builds_.push_back({.name = std::to_string(build)});
    }
  }

  void DeleteUpTo(int build) {
    cohorts_.erase(cohorts_.begin(), cohorts_.upper_bound(build));
  }

  void Delete(int build) { cohorts_.erase(build); }

  // Puts a checkpoint in the place of the builds so far.
  void Checkpoint() {
    const BuildOrder order(builds_);
    stored::Checkpoint next =
        Settle(records, {Read(order), order, policy, retired, checkpoints_},
               *order.LatestFirst().front(), absl::OkStatus)
            .value();
    checkpoints_[""] = std::move(next);
    cohorts_.clear();
  }

  // "OPEN latency 5 after 4" for each record.
  std::vector<std::string> Update() {
    const BuildOrder order(builds_);
    records = UpdateRegressions(
                  records, {Read(order), order, policy, retired, checkpoints_},
                  absl::OkStatus)
                  .value();
    std::vector<std::string> lines;
    lines.reserve(records.size());
    for (const v1::Regression& one : records) {
      lines.push_back(absl::StrCat(
          v1::Regression::State_Name(one.state()).substr(6), " ", one.metric(),
          " ", one.build(), " after ", one.last_good_build()));
    }
    return lines;
  }

  std::vector<v1::Regression> records;
  int launches = 25;
  double noise = 0.02;
  double stall = 1;          // On the first launch of each build.
  std::string device;        // In place of the five.
  bool rented = false;       // Each launch has a device of its own.
  std::string other_metric;  // With it, launches also come a second apart.
  Policy policy;
  std::set<std::string> retired;

 private:
  History Read(const BuildOrder& order) const {
    std::vector<std::shared_ptr<const Cohort>> cohorts;
    cohorts.reserve(cohorts_.size());
    for (const auto& [build, cohort] : cohorts_) cohorts.push_back(cohort);
    return {cohorts, order};
  }

  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::map<int, std::shared_ptr<const Cohort>> cohorts_;
  std::vector<Build> builds_;
  Checkpoints checkpoints_;
};

// Its device has no other launch in that build to show how wild it is.
TEST(RegressionsTest, OneStalledLaunchOpensNoRecord) {
  Branch branch;
  branch.launches = 5;
  branch.Launch(1, 6, 1);
  branch.stall = 4;
  branch.Launch(7, 7, 1);
  EXPECT_THAT(branch.Update(), ElementsAre());
  branch.stall = 1;
  branch.Launch(8, 8, 1.2);
  EXPECT_THAT(branch.Update(), ::testing::SizeIs(1));
}

TEST(RegressionsTest, FlatHistoriesOpenNoRecord) {
  int with_a_record = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Branch branch(seed);
    branch.Launch(1, 100, 1);
    with_a_record += branch.Update().empty() ? 0 : 1;
  }
  std::printf("%d of 200 flat histories have a record\n", with_a_record);
  EXPECT_LE(with_a_record, 2);
}

// Each build was a new chance of a false alarm, which no later one could close.
TEST(RegressionsTest, NoiseWiderThanTheMarginSeldomOpensOne) {
  int with_a_record = 0;
  int found = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Branch branch(seed);
    branch.launches = 5;
    branch.noise = 0.1;
    branch.Launch(1, 100, 1);
    with_a_record += branch.Update().empty() ? 0 : 1;
    branch.Launch(101, 110, 1.2);
    const std::vector<std::string> records = branch.Update();
    found += !records.empty() && records.back().starts_with("OPEN") ? 1 : 0;
  }
  std::printf("%d of 100 noisy histories have a record; %d steps are found\n",
              with_a_record, found);
  EXPECT_LE(with_a_record, 15);
  EXPECT_GE(found, 95);
}

TEST(RegressionsTest, ThreeLaunchesShowAStepAtOnce) {
  for (int seed = 0; seed < 100; ++seed) {
    Branch branch(seed);
    branch.launches = 3;
    branch.device = "only";
    branch.Launch(1, 5, 1);
    branch.Launch(6, 6, 1.2);
    ASSERT_THAT(branch.Update(), ElementsAre(::testing::StartsWith("OPEN")));
  }
}

// There may be no next build to confirm it.
TEST(RegressionsTest, OneVeryBadAndErraticBuildNeedsNoSecond) {
  for (int seed = 0; seed < 100; ++seed) {
    Branch branch(seed);
    branch.launches = 3;
    branch.device = "only";
    branch.rented = seed % 2 == 1;
    branch.noise = 0.05;
    branch.Launch(1, 5, 1);
    branch.stall = 2;
    branch.Launch(6, 6, 10);
    ASSERT_THAT(branch.Update(), ElementsAre(::testing::StartsWith("OPEN")));
  }
}

// An improvement that no one build made sure of was lost without a record.
TEST(RegressionsTest, ARowOfFastBuildsIsHeldOnTo) {
  int found = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Branch branch(seed);
    branch.launches = 5;
    branch.noise = 0.1;
    branch.Launch(1, 10, 1);
    branch.Launch(11, 20, 0.85);
    branch.Launch(21, 35, 1);
    found += branch.Update().empty() ? 0 : 1;
  }
  std::printf("%d of 100 lost improvements have a record\n", found);
  EXPECT_GE(found, 95);
}

// Metrics that shared their launches had each their own after a checkpoint, and
// the Judge then chose others as the nearest in time.
TEST(RegressionsTest, ACheckpointChangesNoRecord) {
  for (int seed = 0; seed < 20; ++seed) {
    Branch whole(seed);
    Branch resumed(seed);
    for (Branch* branch : {&whole, &resumed}) {
      branch->other_metric = "other";
      branch->launches = seed % 2 == 0 ? 25 : 5;
      branch->noise = seed % 2 == 0 ? 0.005 : 0.05;
    }
    for (int build = 1; build <= 12; ++build) {
      for (Branch* branch : {&whole, &resumed}) {
        branch->Launch(build, build, std::pow(1.012, build));
        branch->Update();
      }
      ASSERT_EQ(resumed.records.size(), whole.records.size()) << seed;
      for (size_t i = 0; i < whole.records.size(); ++i) {
        ASSERT_EQ(resumed.records[i].DebugString(),
                  whole.records[i].DebugString());
      }
      resumed.Checkpoint();
    }
  }
}

TEST(RegressionsTest, AStepOpensOneThatLastsUntilItIsFixed) {
  for (int seed = 0; seed < 20; ++seed) {
    Branch branch(seed);
    branch.Launch(1, 9, 1);
    for (int build = 10; build <= 30; ++build) {
      branch.Launch(build, build, 1.1);
      ASSERT_THAT(branch.Update(), ElementsAre("OPEN latency 10 after 9"));
    }
    EXPECT_NEAR(branch.records[0].size().change(), 0.1, 0.025);
    branch.Launch(31, 31, 1);
    ASSERT_THAT(branch.Update(), ElementsAre("FIXED latency 10 after 9"));
    EXPECT_EQ(branch.records[0].fixed_build(), "31");
  }
}

TEST(RegressionsTest, ACreepOpensOneByItsSixthBuild) {
  for (int seed = 0; seed < 100; ++seed) {
    Branch branch(seed);
    const int flat = seed % 2 * 10;
    branch.Launch(1, flat, 1);
    for (int i = 1; i <= 6; ++i) {
      branch.Launch(flat + i, flat + i, std::pow(1.015, i));
    }
    ASSERT_EQ(branch.Update().size(), 1) << seed;
    EXPECT_EQ(branch.records[0].state(), v1::Regression::STATE_OPEN);
  }
}

TEST(RegressionsTest, LateAndDeletedRunsNeitherDoubleNorLoseARecord) {
  Branch branch;
  branch.Launch(1, 4, 1);
  branch.Launch(7, 8, 1.3);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN latency 7 after 4"));
  branch.Launch(5, 5, 1);
  branch.Launch(6, 6, 1.3);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN latency 6 after 5"));
  for (const int build : {2, 6, 8}) {
    branch.DeleteUpTo(build);
    EXPECT_THAT(branch.Update(), ElementsAre("OPEN latency 6 after 5"));
  }
  branch.Launch(9, 14, 1.3);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN latency 6 after 5"));
  branch.Launch(15, 15, 1);
  for (int twice = 0; twice < 2; ++twice) {
    EXPECT_THAT(branch.Update(), ElementsAre("FIXED latency 6 after 5"));
  }
}

TEST(RegressionsTest, AnAcceptedLevelIsTheReference) {
  Branch branch;
  branch.Launch(1, 3, 1);
  branch.Launch(4, 5, 1.3);
  branch.Update();
  branch.records.at(0).set_state(v1::Regression::STATE_ACCEPTED);
  branch.Launch(6, 9, 1.3);
  EXPECT_THAT(branch.Update(), ElementsAre("ACCEPTED latency 4 after 3"));
  branch.Launch(10, 10, 1.45);
  EXPECT_THAT(branch.Update(), ElementsAre("ACCEPTED latency 4 after 3",
                                           "OPEN latency 10 after 9"));
}

TEST(RegressionsTest, AnAcceptedLevelOutlastsItsRuns) {
  Branch branch;
  branch.Launch(1, 1, 1);
  branch.Launch(2, 3, 1.2);
  branch.Update();
  branch.records.at(0).set_state(v1::Regression::STATE_ACCEPTED);
  branch.Delete(3);
  branch.Launch(4, 4, 1.2);
  EXPECT_THAT(branch.Update(), ElementsAre("ACCEPTED latency 2 after 1"));
  branch.Launch(4, 5, 2);
  EXPECT_THAT(branch.Update(), ElementsAre("ACCEPTED latency 2 after 1",
                                           "OPEN latency 4 after 3"));
}

TEST(RegressionsTest, AReferenceFollowsTheFarmToNewDevices) {
  Branch branch;
  branch.device = "old";
  branch.Launch(1, 1, 1);
  branch.Launch(2, 2, 1.2);
  branch.device = "new";
  branch.Launch(3, 4, 1);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN latency 2 after 1"));
  branch.Launch(5, 8, 1);
  branch.device = "newer";
  for (int i = 9; i < 17; ++i) branch.Launch(i, i, std::pow(1.02, i));
  EXPECT_THAT(branch.Update(),
              ElementsAre("RETIRED latency 2 after 1",
                          ::testing::StartsWith("OPEN latency")));
}

TEST(RegressionsTest, FailuresAddUpOverBuildsOfOneLaunch) {
  Branch branch;
  branch.launches = 1;
  branch.Launch(1, 3, 1);
  branch.Launch(4, 5, 0);
  EXPECT_THAT(branch.Update(), ElementsAre());
  branch.Launch(6, 7, 0);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN failures 4 after 3"));
}

TEST(RegressionsTest, AnImprovementIsHeldOnTo) {
  Branch branch;
  branch.Launch(1, 3, 1);
  branch.Launch(4, 5, 0.8);
  branch.Launch(6, 7, 0.9);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN latency 6 after 5"));
}

TEST(RegressionsTest, ABrokenBuildOpensOneAndRetiringEndsIt) {
  Branch branch;
  branch.Launch(1, 2, 1);
  branch.Launch(3, 8, 0);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN failures 3 after 2"));
  branch.DeleteUpTo(4);
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN failures 3 after 2"));
  branch.retired = {"0", "1", "2", "3", "4"};
  EXPECT_THAT(branch.Update(), ElementsAre("RETIRED failures 3 after 2"));
  branch.retired.clear();
  EXPECT_THAT(branch.Update(), ElementsAre("OPEN failures 3 after 2"));
  branch.Launch(9, 9, 1);
  EXPECT_THAT(branch.Update(), ElementsAre("FIXED failures 3 after 2"));
}

TEST(CommitGraphTest, AncestryOutranksClocksAndACircleEnds) {
  const auto commit = [](char name, const std::string& parents, int64_t time) {
    v1::Commit made;
    made.set_hash(std::string(40, name));
    for (const char one : parents) made.add_parents(std::string(40, one));
    made.mutable_time()->set_seconds(time);
    return made;
  };
  const CommitGraph graph({commit('a', "0", 50), commit('b', "a", 10),
                           commit('c', "a", 60), commit('d', "bc", 20),
                           commit('e', "f", 1), commit('f', "e", 1)});
  const auto node = [&](char name) { return graph.Find(std::string(7, name)); };
  EXPECT_LT(node('a')->order, node('b')->order);
  EXPECT_LT(node('c')->order, node('d')->order);
  const auto nearest = graph.Nearest(
      *node('d'), [&](const auto& one) { return &one == node('a'); });
  EXPECT_EQ(nearest.value_or(CommitGraph::Ancestor()).distance, 2);
  EXPECT_THAT(graph.Missing(*node('d'), 9), ElementsAre(std::string(40, '0')));
  EXPECT_THAT(graph.Missing(*node('e'), 9), ElementsAre());
}

}  // namespace
}  // namespace fleetprof::testing
