// Trends, devices and the overview, from made-up run summaries.
#include <atomic>
#include <cmath>
#include <random>

#include "absl/synchronization/notification.h"
#include "analysis/fleet/overview.h"
#include "analysis/history/steps.h"
#include "analysis/history/trend.h"
#include "proto/values.h"
#include "server/fleet/survey_cache.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Device = v1::DeviceStatus;

// Five devices that differ by 10% each, five launches each, 5% noise.
std::vector<size_t> StepsIn(const std::vector<double>& levels,
                            std::mt19937_64& random, double margin = 0.03) {
  std::normal_distribution<double> noise(0, 0.05);
  std::vector<StepPoint> points;
  for (const double level : levels) {
    points.push_back({std::vector<StepPoint::Device>(5), {.margin = margin}});
    for (uint32_t i = 0; i < 25; ++i) {
      StepPoint::Device& device = points.back().devices[i % 5];
      device.number = i % 5;
      device.logs.Add(std::log(level) + 0.1 * (i % 5) + noise(random));
    }
  }
  std::vector<size_t> steps;
  for (const auto& [at, change] : FindSteps(points, {})) steps.push_back(at);
  return steps;
}

TEST(StepsTest, FindsAStepAtItsBuildAndNoneInNoise) {
  std::mt19937_64 random(1);
  std::vector<double> stepped(30, 100);
  std::fill(stepped.begin() + 17, stepped.end(), 110);
  int false_steps = 0;
  int false_steps_without_margin = 0;
  int exact = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const std::vector<double> flat(30, 100);
    false_steps += StepsIn(flat, random).empty() ? 0 : 1;
    false_steps_without_margin += StepsIn(flat, random, 0).empty() ? 0 : 1;
    exact += StepsIn(stepped, random) == std::vector<size_t>{17} ? 1 : 0;
  }
  std::printf("of 200: %d false, %d false at no margin, %d exact\n",
              false_steps, false_steps_without_margin, exact);
  EXPECT_EQ(false_steps, 0);
  EXPECT_LE(false_steps_without_margin, 15);
  EXPECT_GE(exact, 190);
}

TEST(StepsTest, FindsBothEdgesOfOneBadBuildAndEachOfAStaircase) {
  std::mt19937_64 random(2);
  EXPECT_THAT(StepsIn({100, 100, 100, 130, 100, 100, 100}, random),
              ElementsAre(3, 4));
  EXPECT_THAT(StepsIn({100, 100, 125, 125, 160, 160, 200}, random),
              ElementsAre(2, 4, 6));
}

TEST(StepsTest, OneTickIsNoStep) {
  StepPoint one = {.devices = {{}}};
  StepPoint two = one;
  for (int i = 0; i < 5; ++i) {
    one.devices[0].logs.Add(std::log(1000));
    two.devices[0].logs.Add(std::log(2000));
  }
  EXPECT_THAT(FindSteps({one, two}, {.tick = 1000}), IsEmpty());
  EXPECT_EQ(FindSteps({one, two}, {.tick = 1}).size(), 1);
}

// One reading for each of the run's medians.
RunSamples SamplesLike(const v1::Run& run) {
  RunSamples samples;
  if (run.failure_count() > 0) samples.add_failures();
  for (const v1::Latency& latency : run.latencies()) {
    RunSamples::Group& group = *samples.add_groups();
    group.set_signature(latency.signature());
    group.set_trunk(StableHash(latency.signature()));
    group.set_clock_unit(latency.unit());
    RunSamples::Readings& readings = *group.add_readings();
    readings.set_quantity("latency");
    readings.set_unit(latency.unit());
    readings.set_tick(1);
    readings.add_values(latency.p50());
  }
  return samples;
}

std::vector<std::string> InOrder(std::vector<Build> builds) {
  for (size_t i = 0; i < builds.size(); ++i) {
    builds[i].first_receipt =
        absl::FromUnixSeconds(1000 + static_cast<int64_t>(i));
  }
  const BuildOrder order(std::move(builds));
  std::vector<std::string> names;
  for (const BuildOrder::Place* place : order.LatestFirst()) {
    names.insert(names.begin(), place->build.name);
  }
  return names;
}

// Each list is in the order of receipt.
TEST(BuildOrderTest, GoesByBuildTimeThenNumberThenReceipt) {
  const auto at = absl::FromUnixSeconds;
  EXPECT_THAT(InOrder({{"", "b"}, {"", "a"}}), ElementsAre("b", "a"));
  EXPECT_THAT(InOrder({{"", "10"}, {"", "9"}, {"", "011"}}),
              ElementsAre("9", "10", "011"));
  EXPECT_THAT(InOrder({{"", "1", at(20)}, {"", "2", at(10)}}),
              ElementsAre("2", "1"));
  EXPECT_THAT(InOrder({{"", "50", at(10)}, {"", "49"}, {"", "48"}}),
              ElementsAre("48", "49", "50"));
  EXPECT_THAT(InOrder({{"", "9876543"}, {"", "ab12cd3"}, {"", "1234567"}}),
              ElementsAre("9876543", "ab12cd3", "1234567"));
}

class HistoryTest : public ::testing::Test {
 protected:
  // A launch with 1% noise, a minute after the last. A latency of 0 is a crash.
  v1::Run& Add(const std::string& build, const std::string& device,
               double latency) {
    v1::Run& run = runs_.emplace_back();
    run.set_id(std::to_string(runs_.size()));
    const std::map<std::string, std::string> labels = {{"model", "m"},
                                                       {"device_type", "t"},
                                                       {"build", build},
                                                       {"device", device}};
    run.mutable_labels()->insert(labels.begin(), labels.end());
    *run.mutable_receive_time() =
        ToTimestamp(absl::UnixEpoch() + absl::Minutes(runs_.size()));
    run.set_traced(true);
    run.set_failure_count(latency == 0 ? 1 : 0);
    if (latency == 0) return run;
    v1::Latency& summary = *run.add_latencies();
    summary.set_signature("first");
    summary.set_phase(v1::PHASE_STEADY);
    summary.set_unit(v1::UNIT_NANOSECONDS);
    summary.set_count(9);
    summary.set_p50(latency *
                    std::lognormal_distribution<double>(0, 0.01)(random_));
    summary.set_p90(summary.p50());
    return run;
  }

  void AddFive(
      const std::string& build, const std::string& device, double latency,
      const std::function<void(v1::Run&)>& change = [](v1::Run&) {}) {
    for (int i = 0; i < 5; ++i) change(Add(build, device, latency));
  }

  static std::function<void(v1::Run&)> At(double celsius, double hz) {
    return [celsius, hz](v1::Run& run) {
      v1::Conditions& after =
          *run.mutable_context()->mutable_conditions_after();
      after.set_temperature_celsius(celsius);
      after.add_cpu_hz(hz);
    };
  }

  History Read() const {
    HistoryBuilder builder({});
    std::vector<Build> builds;
    for (const v1::Run& run : runs_) {
      builder.Add(run, SamplesLike(run));
      Build build = {Label(run.labels(), "branch"),
                     Label(run.labels(), "build"), std::nullopt,
                     FromTimestamp(run.receive_time())};
      if (run.context().has_build_time()) {
        build.build_time = FromTimestamp(run.context().build_time());
      }
      if (!build.name.empty()) builds.push_back(build);
    }
    return std::move(builder).Finish(BuildOrder(builds));
  }

  v1::GetTrendResponse Trends(const v1::GetTrendRequest& request = {}) const {
    return GetTrend(request, Read(), {}, absl::OkStatus).value();
  }

  std::map<std::string, Device> Devices(
      const std::vector<v1::DeviceContact>& contacts = {}) const {
    v1::ListDevicesResponse answer =
        MeasureDevices({}, DeviceHistory(Read()), absl::OkStatus).value();
    AddContacts({}, {}, {contacts}, absl::UnixEpoch() + absl::Hours(3),
                &answer);
    std::map<std::string, Device> devices;
    for (const Device& device : answer.devices())
      devices[device.device()] = device;
    return devices;
  }

  std::vector<v1::Run> runs_;
  std::mt19937_64 random_{3};
};

TEST_F(HistoryTest, AnotherMixOfDevicesIsNoStep) {
  AddFive("1", "fast", 1e6);
  AddFive("1", "fast", 1e6);
  AddFive("1", "slow", 2e6);
  AddFive("2", "fast", 1e6);
  AddFive("2", "slow", 2e6);
  AddFive("2", "slow", 2e6);
  const v1::TrendSeries series = Trends().series(0);
  EXPECT_GT(series.points(1).latency(), 1.9 * series.points(0).latency());
  EXPECT_FALSE(series.points(1).has_step());
}

TEST_F(HistoryTest, BuildTimeOrdersBuildsAndAChangedProgramContinuesTheSeries) {
  AddFive("new", "a", 2e6, [](v1::Run& run) {
    run.mutable_context()->mutable_build_time()->set_seconds(20);
    run.mutable_latencies(0)->set_signature("second");
  });
  AddFive("old", "a", 1e6, [](v1::Run& run) {
    run.mutable_context()->mutable_build_time()->set_seconds(10);
  });
  const auto answer = Trends();
  ASSERT_EQ(answer.series_size(), 1);
  const v1::TrendPoint& last = answer.series(0).points(1);
  EXPECT_EQ(last.build(), "new");
  EXPECT_EQ(last.step().verdict(), v1::VERDICT_REGRESSED);
  EXPECT_NEAR(last.step().change(), 1, 0.05);
}

TEST_F(HistoryTest, BranchesBackendsAndProgramsOfOneBuildAreNeverPooled) {
  Add("1", "a", 1e6);
  Add("1", "a", 1e6).mutable_latencies(0)->set_signature("second");
  (*Add("1", "a", 1e6).mutable_labels())["branch"] = "other";
  Add("1", "a", 1e6).set_traced(false);
  (*Add("1", "a", 1e6).mutable_labels())["backend"] = "npu";
  EXPECT_EQ(Trends().series_size(), 5);
}

TEST_F(HistoryTest, RunsWithNoBuildGoByTime) {
  for (int i = 0; i < 4; ++i) AddFive("", "a", i < 2 ? 1e6 : 5e5);
  v1::GetTrendRequest request;
  request.set_interval_seconds(660);
  const v1::TrendSeries series = Trends(request).series(0);
  EXPECT_EQ(series.axis(), v1::TREND_AXIS_TIME);
  ASSERT_EQ(series.points_size(), 2);
  EXPECT_EQ(series.points(1).time().seconds(), 660);
  EXPECT_EQ(series.points(1).step().verdict(), v1::VERDICT_IMPROVED);
}

TEST_F(HistoryTest, ABuildThatOnlyFailedHasNoLatencyAndIsBroken) {
  AddFive("1", "a", 1e6);
  AddFive("2", "a", 1.2e6);
  v1::OverviewCell cell =
      SurveyFleet(Read(), {}, absl::OkStatus)->overview.cells(0);
  EXPECT_EQ(cell.verdict(), v1::VERDICT_REGRESSED);
  EXPECT_NEAR(cell.change().change(), 0.2, 0.02);

  AddFive("3", "a", 0);
  (*Add("3", "b", 0).mutable_labels())["device_type"] = "u";
  const auto overview = SurveyFleet(Read(), {}, absl::OkStatus)->overview;
  ASSERT_EQ(overview.cells_size(), 2);
  cell = overview.cells(0);
  EXPECT_EQ(cell.build(), "3");
  EXPECT_EQ(cell.previous_build(), "2");
  EXPECT_EQ(cell.verdict(), v1::VERDICT_BROKEN);
  EXPECT_FALSE(cell.trend().points(2).has_latency());
  EXPECT_EQ(cell.trend().points(2).failed_run_count(), 5);
  EXPECT_EQ(overview.cells(1).trend().points(0).failed_run_count(), 1);
}

TEST_F(HistoryTest, TellsHeatAndClockFromASlowDevice) {
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
    AddFive("1", name, 1e6, At(40, 2e9));
  }
  AddFive("1", "warm", 1e6, At(70, 2e9));
  AddFive("1", "slow", 1.3e6, At(41, 2e9));
  AddFive("1", "hot", 1.3e6, At(70, 1.5e9));
  AddFive("1", "clocked", 1.3e6, At(40, 1.5e9));
  AddFive("1", "mute", 1.3e6);
  AddFive("1", "both", 1.3e6, At(40, 2e9));
  AddFive("1", "both", 1.6e6, At(70, 2e9));
  AddFive("1", "at times", 1e6, At(40, 2e9));
  AddFive("1", "at times", 1.3e6, At(70, 2e9));
  AddFive("2", "alone", 9e6);
  std::vector<v1::DeviceContact> contacts;
  for (const v1::Run& run : runs_)
    contacts.emplace_back().set_device(run.labels().at("device"));
  const auto devices = Devices(contacts);
  for (const auto& [name, speed] : std::map<std::string, Device::Speed>{
           {"a", Device::SPEED_NORMAL},
           {"warm", Device::SPEED_NORMAL},
           {"slow", Device::SPEED_SLOW},
           {"hot", Device::SPEED_RAN_HOT},
           {"clocked", Device::SPEED_LOW_CLOCK},
           {"mute", Device::SPEED_SLOW_CONDITIONS_UNKNOWN},
           {"both", Device::SPEED_SLOW},
           {"at times", Device::SPEED_RAN_HOT},
           {"alone", Device::SPEED_UNSPECIFIED}}) {
    EXPECT_EQ(devices.at(name).speed(), speed) << name;
  }
  EXPECT_NEAR(devices.at("slow").slowdown(), 0.3, 0.03);
  EXPECT_NEAR(devices.at("a").noise(), 0.01, 0.008);
  EXPECT_EQ(devices.at("hot").peer_temperature_celsius(), 40);
  EXPECT_FALSE(devices.at("alone").has_slowdown());
}

TEST_F(HistoryTest, ADeviceIsJudgedAsItIsNow) {
  for (int build = 1; build <= 20; ++build) {
    const std::string name = std::to_string(build);
    const bool last = build == 20;
    for (const char* peer : {"a", "b", "c", "d"}) AddFive(name, peer, 1e6);
    AddFive(name, "slowed", last ? 1.3e6 : 1e6);
    AddFive(name, "mended", last ? 1e6 : 1.3e6);
    AddFive(name, "crashed", last ? 0 : 1e6);
    AddFive(name, "rebooted", last ? 1e6 : 0);
  }
  for (const char* name : {"a", "b"}) AddFive("21", name, 0);
  const auto devices = Devices();
  EXPECT_EQ(devices.at("slowed").speed(),
            Device::SPEED_SLOW_CONDITIONS_UNKNOWN);
  EXPECT_NEAR(devices.at("slowed").slowdown(), 0.3, 0.03);
  EXPECT_THAT(devices.at("crashed").problems(),
              ElementsAre("5 of its last 50 runs failed"));
  for (const char* name : {"mended", "rebooted", "a"}) {
    EXPECT_THAT(devices.at(name).problems(), IsEmpty()) << name;
  }
}

TEST_F(HistoryTest, EveryPointIsReachedInPagesWithTheSameSteps) {
  for (int build = 1; build <= 25; ++build) {
    AddFive(std::to_string(build), "a",
            build == 3   ? 0
            : build < 16 ? 1e6
                         : 2e6);
  }
  v1::GetTrendRequest request;
  request.set_limit(10);
  std::vector<std::string> marks;
  for (const uint32_t skip : {20, 10, 0}) {
    request.set_skip(skip);
    const v1::TrendSeries series = Trends(request).series(0);
    EXPECT_EQ(series.earlier_point_count(), marks.size());
    for (const v1::TrendPoint& point : series.points()) {
      marks.push_back(point.build() + (point.has_step() ? " step" : "") +
                      (point.failed_launch_count() == 5 ? " failed" : ""));
    }
  }
  ASSERT_EQ(marks.size(), 25);
  std::erase_if(marks, [](const std::string& mark) { return mark.size() < 3; });
  EXPECT_THAT(marks, ElementsAre("3 failed", "16 step"));
}

TEST_F(HistoryTest, NeverRunFailedAndZeroDiffer) {
  AddFive("1", "sound", 1e6);
  AddFive("1", "broken", 0);
  std::vector<v1::DeviceContact> contacts(3);
  contacts[0].set_device("sound");
  contacts[0].mutable_last_seen()->set_seconds(3 * 3600 - 5);
  contacts[1].set_device("broken");
  contacts[2].set_device("idle");
  contacts[2].mutable_heartbeat()->set_spool_runs(150);
  const auto devices = Devices(contacts);
  EXPECT_TRUE(devices.at("sound").has_failure_rate());
  EXPECT_FALSE(devices.at("sound").has_spool_runs());
  EXPECT_THAT(devices.at("sound").problems(), IsEmpty());
  EXPECT_EQ(devices.at("broken").failure_rate(), 1);
  EXPECT_FALSE(devices.at("broken").has_noise());
  EXPECT_FALSE(devices.at("idle").has_failure_rate());
  EXPECT_THAT(devices.at("idle").problems(),
              ElementsAre("silent for 3 hours", "150 runs waiting"));
}

TEST_F(HistoryTest, WorkEndsWithItsCaller) {
  AddFive("1", "a", 1e6);
  const AliveCheck gone = [] { return absl::CancelledError("gone"); };
  EXPECT_FAILS(GetTrend({}, Read(), {}, gone), kCancelled, "gone");
  EXPECT_FAILS(MeasureDevices({}, DeviceHistory(Read()), gone), kCancelled,
               "gone");
  EXPECT_FAILS(SurveyFleet(Read(), {}, gone), kCancelled, "gone");
}

TEST(SurveyCacheTest, SurveysOnceForARevisionAndAgainAfterAFailure) {
  std::atomic<int> surveys = 0;
  SurveyCache cache([] { return 7; },
                    [&](const AliveCheck&) -> absl::StatusOr<Survey> {
                      if (++surveys == 1) return absl::DataLossError("damaged");
                      return Survey();
                    });
  EXPECT_FAILS(cache.Get(absl::OkStatus), kDataLoss, "damaged");
  EXPECT_OK(cache.Get(absl::OkStatus));
  EXPECT_OK(cache.Get(absl::OkStatus));
  EXPECT_EQ(surveys, 2);
}

TEST(SurveyCacheTest, ACallerCanLeaveAndStoppingEndsTheSurvey) {
  absl::Notification began;
  SurveyCache cache([] { return 1; },
                    [&](const AliveCheck& alive) -> absl::StatusOr<Survey> {
                      began.Notify();
                      while (alive().ok())
                        absl::SleepFor(absl::Milliseconds(1));
                      return alive();
                    });
  EXPECT_FAILS(cache.Get([&began] {
    return began.HasBeenNotified() ? absl::DeadlineExceededError("late")
                                   : absl::OkStatus();
  }),
               kDeadlineExceeded, "late");
  EXPECT_EQ(cache.Last(), nullptr);
}

}  // namespace
}  // namespace fleetprof
