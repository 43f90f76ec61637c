#include "fleetprof/agent.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <new>
#include <thread>

#include "agent/device/device.h"
#include "agent/library/core.h"
#include "agent/spool/spool.h"
#include "base/file.h"
#include "fleetprof/v1/ingest.pb.h"
#include "google/protobuf/text_format.h"
#include "tests/support/support.h"

namespace fleetprof::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr auto kLong = std::chrono::seconds(60);
constexpr char kSample[] = "examples/samples/mlp_x10.etdp";

class AgentTest : public ::testing::Test {
 protected:
  // The spool's runs. Enclosed files follow the payload.
  std::vector<v1::PushRequest> Spooled() const {
    std::unique_ptr<spool::Spool> spool;
    std::vector<std::string> names;
    EXPECT_FALSE(spool::Spool::Open({.folder = options_.spool}, &spool));
    EXPECT_FALSE(spool->List("", 10'000, &names));
    std::vector<v1::PushRequest> runs;
    for (const std::string& name : names) {
      spool::RunFile file;
      v1::PushRequest& run = runs.emplace_back();
      EXPECT_FALSE(spool->Read(name, &file));
      EXPECT_TRUE(run.ParseFromString(file.description));
      EXPECT_FALSE(file.file->Read(file.payload.offset,
                                   file.payload.size + file.enclosed.size,
                                   run.mutable_payload()));
    }
    return runs;
  }

  // While it lives, the agent's thread cannot write, as on a disk that hangs.
  Descriptor StallDisk() const {
    Descriptor tally = OpenFile(options_.spool + "/tally", O_RDONLY).value();
    flock(tally.get(), LOCK_EX);
    return tally;
  }

  std::vector<std::string> warnings_;
  Options options_ = {
      .spool = testing::NewFolder() + "/spool",
      .exit_timeout = kLong,
      .sysfs = "",
      .warn = [this](const std::string& text) { warnings_.push_back(text); }};
  std::vector<uint8_t> memory_ = std::vector<uint8_t>(1 << 16);
  tracer::Tracer tracer_{memory_.data(), memory_.size(), &Nanoseconds};
};

void Infer(tracer::Tracer& tracer) {
  tracer.BeginBlock("Execute");
  const tracer::ScopedSpan span(tracer, "Method::execute");
}

TEST_F(AgentTest, ReportsMetricsAndItsProcessesPeakMemory) {
  {
    Agent agent(options_);
    EXPECT_TRUE(agent.ReportMetric({"latency", {30, 10}, "ms"}));
    EXPECT_TRUE(agent.Flush(kLong).done);
    const std::string touched(size_t{64} << 20, 'x');
    EXPECT_TRUE(agent.Submit(touched.data(), 1));
    EXPECT_TRUE(agent.ReportMetric({"latency", {11}, "ms"}));
    EXPECT_TRUE(agent.ReportMetric({"score", {0.5}, "", Better::kHigher, "f"}));
    EXPECT_FALSE(agent.ReportMetric({"score", {}}));
  }
  const std::vector<v1::PushRequest> runs = Spooled();
  ASSERT_EQ(runs.size(), 4);
  EXPECT_THAT(runs[0].context().metrics(0).values(), ElementsAre(30, 10));
  EXPECT_EQ(runs[2].context().first_inference_index(), 2);
  EXPECT_EQ(runs[3].context().metrics(0).ShortDebugString(),
            R"(name: "score" values: 0.5 better: "higher" method: "f")");
  const v1::MetricValues& peak = runs[3].context().metrics(1);
  EXPECT_EQ(peak.name(), "peak_memory");
  EXPECT_GT(peak.values(0), 64 << 20);
}

TEST_F(AgentTest, IsOffWithNoServerAndNoSpool) {
  Agent agent{Options()};
  Sampler sampler(agent, tracer_);
  EXPECT_FALSE(sampler.Begin().traced());
  Infer(tracer_);
  EXPECT_EQ(tracer_.block_count(), 0);
  EXPECT_FALSE(agent.enabled());
  EXPECT_FALSE(agent.Submit("dump", 4));
  EXPECT_TRUE(agent.Flush(kLong).done);
}

TEST_F(AgentTest, SpoolOnlyFormSaysThatItCannotUpload) {
  options_.spool = "";
  options_.server = "127.0.0.1:1";
  EXPECT_FALSE(Agent(options_).enabled());
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("FLEETPROF_SPOOL")));
}

// The library writes the message by hand; protobuf must read every field back.
TEST_F(AgentTest, DescribesARunAsTheApiDoes) {
  options_.labels = {{"device", "d"}, {"device_type", "t"}, {"build", "1"}};
  options_.launch_id = "launch";
  EXPECT_TRUE(Agent(options_).Submit(
      "dump", 4,
      {.labels = {{"build", "2"}, {"model", "caf\xe9 \xc3\xa9"}},
       .time_unit = TimeUnit::kCycles,
       .clock_hz = 4e8,
       .counter_bits = 32,
       .tracing_level = TracingLevel::kOutputs,
       .program_sha256 = "ab",
       .build_time = std::chrono::system_clock::from_time_t(1000),
       .warmup_count = 0,
       .first_inference_index = 7,
       .test_case = -1,
       .outcome = Outcome{.check = Check::kPassed},
       .blocks = {{1, 9, Outcome{true, "why"}, 3, "encode"}},
       .files = {{FileKind::kBundle, "a.bpte", "+file", 5}}}));

  v1::PushRequest run = Spooled().at(0);
  EXPECT_EQ(run.id().size(), 32);
  EXPECT_GT(run.context().device_time().seconds(), 0);
  EXPECT_EQ(run.context().metrics().at(0).name(), "peak_memory");
  run.clear_id();
  run.mutable_context()->clear_device_time();
  run.mutable_context()->clear_metrics();
  v1::PushRequest expected;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(labels [{key: "build" value: "2"}, {key: "device" value: "d"},
                 {key: "device_type" value: "t"},
                 {key: "model" value: "caf\\xe9 é"}]
         context {
           launch_id: "launch" first_inference_index: 7 program_sha256: "ab"
           build_time {seconds: 1000} warmup_count: 0 test_case: -1
           clock {tick: TICK_CYCLE hz: 4e8 counter_bits: 32}
           tracing_level: TRACING_LEVEL_OUTPUTS
           outcome {result: RESULT_OK check: CHECK_PASSED}
           blocks {index: 1 method: "encode" test_case: 3 inference_index: 9
                   outcome {result: RESULT_FAILED reason: "why"}}
         }
         artifacts {kind: ARTIFACT_KIND_BUNDLE name: "a.bpte" size_bytes: 5}
         payload: "dump+file")",
      &expected));
  EXPECT_EQ(run.DebugString(), expected.DebugString());
}

// ETDumpGen's interface. A wrong free aborts; a missing one shows under ASan.
struct Generator {
  struct Result {
    void* buf;
    size_t size;
  };
  Result get_etdump_data() {
    return {in_place ? dump.data() : strdup(dump.c_str()), dump.size()};
  }
  bool is_static_etdump() const { return in_place; }

  std::string dump;
  bool in_place;
};

TEST_F(AgentTest, TakesAGeneratorsDumpInHeapAndStaticMode) {
  Agent agent(options_);
  Generator heap = {"on the heap", false};
  Generator fixed = {"in place", true};
  EXPECT_TRUE(agent.Submit(heap));
  EXPECT_TRUE(agent.Submit(fixed));
  fixed.dump.assign(fixed.dump.size(), 'x');
  EXPECT_EQ(agent.Flush(kLong).spooled, 2);
  EXPECT_EQ(Spooled().at(0).payload(), "on the heap");
  EXPECT_EQ(Spooled().at(1).payload(), "in place");
}

TEST_F(AgentTest, NumbersInferencesOverALaunch) {
  const std::string dump = testing::Slurp(kSample);
  Agent agent(options_);
  for (const char* model : {"a", "a", "b", "a"}) {
    agent.Submit(dump.data(), dump.size(), {{{"model", model}}});
  }
  agent.Flush(kLong);
  std::vector<uint64_t> firsts;
  for (const v1::PushRequest& run : Spooled()) {
    firsts.push_back(run.context().first_inference_index());
  }
  EXPECT_THAT(firsts, ElementsAre(0, 10, 0, 20));
}

TEST_F(AgentTest, SamplerTracesOneInNAndTimesTheRest) {
  options_.trace_every = 4;
  Agent agent(options_);
  {
    Sampler sampler(agent, tracer_);
    for (int i = 0; i < 10; ++i) {
      const auto inference = sampler.Begin();
      EXPECT_EQ(inference.traced(), i % 4 == 0);
      Infer(tracer_);
      if (i == 9) inference.Fail("no memory");
    }
  }
  agent.Flush(kLong);
  const std::vector<v1::PushRequest> runs = Spooled();
  ASSERT_EQ(runs.size(), 2);
  const auto numbers = [](const v1::PushRequest& run) {
    std::map<uint32_t, uint64_t> by_block;
    for (const v1::BlockContext& block : run.context().blocks()) {
      by_block[block.index()] = block.inference_index();
    }
    return by_block;
  };
  using Numbers = std::map<uint32_t, uint64_t>;
  EXPECT_EQ(numbers(runs[0]), (Numbers{{0, 0}, {1, 4}, {2, 8}}));
  EXPECT_EQ(runs[0].context().clock().tick(), v1::Clock::TICK_NANOSECOND);
  EXPECT_EQ(numbers(runs[1]), (Numbers{{0, 1}, {3, 5}, {6, 9}}));
  EXPECT_EQ(runs[1].inference_times_ns_size(), 7);
  EXPECT_EQ(runs[1].context().tracing_level(), v1::TRACING_LEVEL_NONE);
  EXPECT_EQ(runs[1].context().blocks(2).outcome().reason(), "no memory");
  EXPECT_EQ(runs[0].context().launch_id(), runs[1].context().launch_id());
}

TEST_F(AgentTest, ThreadsWithTracersOfTheirOwnShareAnAgent) {
  Agent agent(options_);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&agent] {
      std::vector<uint8_t> memory(4096);
      tracer::Tracer tracer(memory.data(), memory.size(), &Nanoseconds);
      for (int i = 0; i < 10; ++i) {
        Infer(tracer);
        EXPECT_TRUE(agent.Submit(tracer));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(agent.Flush(kLong).spooled, 40);
  std::set<uint64_t> numbers;
  for (const v1::PushRequest& run : Spooled()) {
    numbers.insert(run.context().first_inference_index());
  }
  EXPECT_EQ(numbers.size(), 40);
}

TEST_F(AgentTest, StalledDiskBlocksNothingAndDropsAreCounted) {
  options_.max_queue_bytes = 35'000;
  Agent agent(options_);
  ASSERT_TRUE(agent.Flush(kLong).done);
  {
    const Descriptor stall = StallDisk();
    const std::string dump(10'000, 'd');
    for (int i = 0; i < 5; ++i) {
      EXPECT_EQ(agent.Submit(dump.data(), dump.size()), i < 3);
    }
    const FlushResult stalled = agent.Flush(std::chrono::milliseconds(10));
    EXPECT_FALSE(stalled.done);
    EXPECT_EQ(stalled.queued, 3);
  }
  const FlushResult flushed = agent.Flush(kLong);
  EXPECT_TRUE(flushed.done);
  EXPECT_EQ(flushed.spooled, 3);
  EXPECT_EQ(flushed.dropped, 2);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("no room for them in memory")));
}

TEST_F(AgentTest, HoldKeepsRunsOffTheDiskUntilAFlush) {
  Agent agent(options_);
  const Agent::Hold hold = agent.HoldUploads();
  EXPECT_TRUE(agent.ReportFailure("no delegate"));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_THAT(Spooled(), IsEmpty());
  EXPECT_TRUE(agent.Flush(kLong).done);
  EXPECT_EQ(Spooled().at(0).context().outcome().reason(), "no delegate");
}

TEST_F(AgentTest, TheLongestExitTimeoutWaits) {
  options_.exit_timeout = std::chrono::milliseconds::max();
  EXPECT_TRUE(Agent(options_).Submit("dump", 4));
  EXPECT_THAT(warnings_, IsEmpty());
  EXPECT_EQ(Spooled().size(), 1);
}

TEST_F(AgentTest, ThreadThatOutlivesTheAgentLeavesTheAppAlone) {
  options_.exit_timeout = {};
  options_.max_spool_bytes = 1;
  auto core = internal::Core::Start(options_, nullptr);
  core->Flush(internal::Core::After(kLong), /*persistent=*/true);
  {
    const Descriptor stall = StallDisk();
    core->Enqueue("dump", {}, 0, [](internal::QueuedRun&) {});
    core->Stop();
  }
  EXPECT_EQ(core->Flush(internal::Core::After(kLong), true).dropped, 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("not yet spooled at exit")));
}

TEST_F(AgentTest, UploadsThatCannotStartAreNotCalledDone) {
  options_.server = "127.0.0.1:1";
  auto core = internal::Core::Start(
      options_,
      [](const Options&, spool::Spool*) -> std::unique_ptr<internal::Courier> {
        throw std::bad_alloc();
      });
  core->Enqueue("dump", {}, 0, [](internal::QueuedRun&) {});
  const FlushResult flushed = core->Flush(internal::Core::After(kLong), true);
  core->Stop();
  EXPECT_FALSE(flushed.done);
  EXPECT_EQ(flushed.spooled, 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("uploads cannot start")));
}

TEST_F(AgentTest, UploadsAreTriedAgainThoughTheSpoolIsFull) {
  static std::atomic<int> tries;
  tries = 0;
  options_.server = "127.0.0.1:1";
  options_.max_spool_bytes = 1;
  auto core = internal::Core::Start(
      options_,
      [](const Options&, spool::Spool*) -> std::unique_ptr<internal::Courier> {
        ++tries;
        throw std::bad_alloc();
      });
  core->Enqueue("dump", {}, 0, [](internal::QueuedRun&) {});
  EXPECT_EQ(core->Flush(internal::Core::After(kLong), true).dropped, 1);
  core->Stop();
  EXPECT_EQ(tries, 2);
}

TEST_F(AgentTest, FullSpoolIsCountedAndSaidOnce) {
  options_.max_spool_bytes = 8192;
  Agent agent(options_);
  for (int i = 0; i < 5; ++i) agent.Submit("dump", 4);
  EXPECT_EQ(agent.Flush(kLong).dropped, 3);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("the spool is full")));
}

TEST_F(AgentTest, SpoolThatCannotBeMadeDoesNotHarmTheApp) {
  options_.spool = std::string(kSample) + "/spool";
  Agent agent(options_);
  agent.Submit("dump", 4);
  const FlushResult flushed = agent.Flush(kLong);
  EXPECT_EQ(flushed.dropped, 1);
  EXPECT_THAT(flushed.problem, HasSubstr("Not a directory"));
}

TEST_F(AgentTest, SpoolThatWasDeletedIsMadeAgain) {
  Agent agent(options_);
  agent.Flush(kLong);
  std::filesystem::remove_all(options_.spool);
  agent.Submit("dump", 4);
  EXPECT_EQ(agent.Flush(kLong).spooled, 1);
}

TEST_F(AgentTest, IsOffInTheChildOfAFork) {
  auto agent = std::make_unique<Agent>(options_);
  agent->Flush(kLong);
  const pid_t child = fork();
  if (child == 0) {
    const bool queued = agent->Submit("dump", 4);
    agent.reset();
    _exit(queued ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(agent->Submit("dump", 4));
}

TEST(OptionsTest, ComeFromTheEnvironment) {
  const std::map<std::string, std::string> variables = {
      {"FLEETPROF_LABELS", " model = a\\,b,build=4=1,\r\n"},
      {"FLEETPROF_MAX_SPOOL", "1.5 MiB"},
      {"FLEETPROF_TRACE_EVERY", "often"},
      {"FLEETPROF_TOKEN", "secret\n"}};
  for (const auto& [name, value] : variables) {
    setenv(name.c_str(), value.c_str(), 1);
  }
  const Options options = Options::FromEnvironment();
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
  EXPECT_EQ(options.labels, (Labels{{"model", "a,b"}, {"build", "4=1"}}));
  EXPECT_EQ(options.max_spool_bytes, 1536 * 1024);
  EXPECT_EQ(options.trace_every, Options().trace_every);
  EXPECT_EQ(options.token, "secret");
}

TEST(DeviceTest, ReadsAPhonesConditions) {
  const std::string zone = "class/thermal/thermal_zone";
  const std::string policy = "devices/system/cpu/cpufreq/policy";
  const std::string supply = "class/power_supply/";
  const device::Conditions conditions = device::ToConditions({
      {zone + "0/type", "cpu-1-0"},
      {zone + "0/temp", "41500"},
      {zone + "1/type", "modem"},
      {zone + "1/temp", "60000"},
      {zone + "2/type", "soc"},
      {zone + "2/temp", "97"},
      {policy + "10/scaling_cur_freq", "3000000"},
      {policy + "10/scaling_governor", "performance"},
      {policy + "2/scaling_cur_freq", "1800000"},
      {policy + "2/scaling_governor", "schedutil"},
      {supply + "a-mouse/type", "Battery"},
      {supply + "a-mouse/scope", "Device"},
      {supply + "a-mouse/capacity", "5"},
      {supply + "battery/type", "Battery"},
      {supply + "battery/capacity", "97"},
      {supply + "battery/status", "Discharging"},
  });
  EXPECT_EQ(conditions.temperature_celsius, 41.5);
  EXPECT_THAT(conditions.cpu_hz, ElementsAre(1.8e9, 3e9));
  EXPECT_EQ(conditions.governor, "schedutil,performance");
  EXPECT_EQ(conditions.battery_percent, 97);
  EXPECT_EQ(conditions.charging, false);
}

TEST(DeviceTest, UnknownStaysUnknown) {
  const device::Conditions conditions =
      device::ToConditions({{"class/thermal/thermal_zone0/temp", "-273000"},
                            {"class/thermal/thermal_zone1/temp", "n/a"}});
  EXPECT_EQ(conditions.temperature_celsius, std::nullopt);
  EXPECT_EQ(conditions.battery_percent, std::nullopt);
}

}  // namespace
}  // namespace fleetprof::agent
