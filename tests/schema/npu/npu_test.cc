#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "analysis/npu/summary.h"
#include "schema/npu/capture.h"
#include "schema/npu/counters.h"
#include "schema/npu/jobs.h"
#include "schema/npu/reader.h"
#include "tests/schema/npu/truth.h"

namespace fleetprof::npu {
namespace {

using event_recorder::AppendRecords;
using event_recorder::Event;
using testing::Decoded;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::RecorderFile;

constexpr uint32_t kRunning = 1;
constexpr uint32_t kBusFault = 4;
constexpr uint32_t kEnded = 0x20;
constexpr uint32_t kU55NpuActive = 5;
constexpr uint32_t kU55MacActive = 6;

Replay Decode(const std::string& file, Decoded* decoded) {
  return ReplayCapture(
      *OpenStream(Bytes(file), file.size()),
      {.on_event = [decoded](const Event& event) { decoded->Add(event); }});
}

Sample At(uint64_t cycles, uint32_t status, uint32_t event = kU55NpuActive) {
  return {.cycles = cycles,
          .qread = 64,
          .status = status,
          .readings = {{event, static_cast<uint32_t>(cycles / 2)}}};
}

// The cycles of each job's samples.
std::vector<std::vector<uint64_t>> Split(const std::vector<Sample>& samples) {
  std::vector<std::vector<uint64_t>> jobs;
  JobSplitter splitter([&jobs](const Job& job) {
    jobs.emplace_back();
    for (const Sample& one : job.samples) jobs.back().push_back(one.cycles);
  });
  for (const Sample& sample : samples) splitter.Add(sample);
  splitter.Cut();
  return jobs;
}

absl::StatusOr<Trace> ReadAsU55(const std::vector<Sample>& samples) {
  std::string file;
  std::string storage;
  for (const Sample& one : samples)
    AppendRecords(ToEvent(one, &storage), &file);
  v1::Context context;
  context.set_npu("u55");
  return kNpuSamplesFormat.read_stream(*OpenStream(Bytes(file), file.size()),
                                       {context});
}

TEST(CaptureTest, BinaryCapturesMeetTheirTruth) {
  SKIP_WITHOUT_CORPUS();
  for (const std::string name : {"basic", "interleaved", "locked", "overflow",
                                 "reinit", "torn", "u85-mixed"}) {
    SCOPED_TRACE(name);
    const auto truth = testing::Json(RecorderFile(name + ".truth.json"));
    Decoded decoded;
    const Replay replay = Decode(RecorderFile(name + ".bin"), &decoded);
    EXPECT_OK(replay.fault);
    decoded.ExpectToMeet(truth);
    EXPECT_EQ(replay.counts.records, truth["records"].GetUint());
    EXPECT_EQ(replay.counts.rejected, truth["records_rejected"].GetUint());
    EXPECT_EQ(replay.counts.orphaned, truth["records_orphaned"].GetUint());
    EXPECT_EQ(replay.trailing_bytes, truth.HasMember("trailing_bytes")
                                         ? truth["trailing_bytes"].GetUint()
                                         : 0);
  }
}

TEST(CaptureTest, SemihostingLogMeetsItsTruth) {
  SKIP_WITHOUT_CORPUS();
  Decoded decoded;
  EXPECT_OK(
      Decode(RecorderFile("u85-mixed.EventRecorder.log"), &decoded).fault);
  decoded.ExpectToMeet(
      testing::Json(RecorderFile("u85-mixed.EventRecorder.truth.json")));
}

// Events of every length, with up to seven of them open at once, in a file
// that takes several reads.
TEST(CaptureTest, NestedEventsOfAnyLengthComeBack) {
  std::minstd_rand random;  // NOLINT(cert-msc*): the same events every time.
  std::string file;
  std::vector<std::string> expected;
  std::vector<std::pair<std::string, std::string>> open;  // Records; the event.
  for (uint32_t time = 0x7FFF'FF00; expected.size() < 2500;) {
    if (open.empty() || (open.size() < 7 && random() % 24 == 0)) {
      std::string data(random() % (event_recorder::kMaxEventBytes + 1), '\0');
      for (char& byte : data) byte = static_cast<char>(random());
      const Event event = {.timestamp = time++,
                           .id = static_cast<uint16_t>(random() % 0xFF00),
                           .from_interrupt = !open.empty(),
                           .data = data};
      open.emplace_back("", testing::Describe(event));
      AppendRecords(event, &open.back().first);
    }
    auto& [records, description] = open.back();
    file += records.substr(0, sizeof(event_recorder::Record));
    if (records.erase(0, sizeof(event_recorder::Record)).empty()) {
      expected.push_back(description);
      open.pop_back();
    }
  }
  Decoded decoded;
  const Replay replay = Decode(file, &decoded);
  EXPECT_OK(replay.fault);
  EXPECT_EQ(decoded.events, expected);
  EXPECT_EQ(replay.counts.orphaned, 0);
}

TEST(CaptureTest, LosingAnyRecordLosesOnlyItsSample) {
  std::string file;
  std::string storage;
  for (uint64_t i = 0; i < 3; ++i) {  // The clock stands still.
    AppendRecords(ToEvent(At(100 * i, kRunning), &storage), &file);
  }
  Decoded whole;
  ASSERT_OK(Decode(file, &whole).fault);
  ASSERT_EQ(whole.samples.size(), 3);
  for (size_t at = 0; at < file.size(); at += sizeof(event_recorder::Record)) {
    Decoded decoded;
    Decode(std::string(file).erase(at, sizeof(event_recorder::Record)),
           &decoded);
    std::vector<std::string> expected = whole.samples;
    expected.erase(expected.begin() +
                   static_cast<ptrdiff_t>(3 * at / file.size()));
    EXPECT_EQ(decoded.samples, expected) << at;
  }
}

TEST(CountersTest, NamesAreTheDrivers) {
  SKIP_WITHOUT_CORPUS();
  int rows = 0;
  const std::string table =
      testing::Slurp(testing::CorpusPath("ethos-u/pmu-events.csv"));
  for (const absl::string_view line :
       absl::StrSplit(table, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    const std::vector<std::string> cells = absl::StrSplit(line, ',');
    uint32_t event = 0;
    if (!absl::SimpleAtoi(cells[1], &event)) continue;
    EXPECT_EQ(PmuEventName(cells[0], event), "ETHOSU_PMU_" + cells[3]);
    ++rows;
  }
  EXPECT_EQ(rows, 74 + 74 + 171);
}

TEST(CountersTest, UnknownEventsKeepTheirNumbers) {
  EXPECT_EQ(PmuEventName("", 5), "ETHOSU_PMU_EVENT_5");
  EXPECT_EQ(PmuEventName("u55", 74), "ETHOSU_PMU_EVENT_74");
}

TEST(JobsTest, AJobEndsWithItsStreamOrWhenCyclesFall) {
  EXPECT_THAT(Split({At(10, kRunning), At(20, kEnded), At(30, kRunning),
                     At(31, kRunning), At(32, kRunning), At(8, kRunning),
                     At(40, kEnded)}),
              ElementsAre(ElementsAre(10, 20), ElementsAre(30, 31, 32),
                          ElementsAre(8, 40)));
}

TEST(JobsTest, AClearedInterruptIsNoNewJob) {
  EXPECT_THAT(Split({At(10, kRunning), At(20, kEnded | 2), At(20, kEnded)}),
              ElementsAre(ElementsAre(10, 20)));
}

TEST(JobsTest, AnOvertakenSampleStaysInItsJob) {
  Sample overtaker = At(30, kRunning);
  overtaker.from_interrupt = true;
  EXPECT_THAT(
      Split({At(10, kRunning), overtaker, At(20, kRunning), At(40, kEnded)}),
      ElementsAre(ElementsAre(10, 20, 30, 40)));
}

TEST(SummaryTest, ACounterThatWrapsIsCountedInFull) {
  constexpr uint64_t kStep = 4'000'000'000;
  ASSERT_OK_AND_ASSIGN(const Trace trace,
                       ReadAsU55({At(kStep, kRunning), At(2 * kStep, kRunning),
                                  At(3 * kStep, kEnded)}));
  EXPECT_THAT(trace.durations, ElementsAre(3 * kStep));
  const auto summary = SummarizeNpu(trace, "u55").value_or(v1::NpuSummary());
  EXPECT_EQ(summary.utilization(), 0.5);
  EXPECT_FALSE(summary.has_mac_activity());
  EXPECT_FALSE(summary.has_bytes_moved());
}

TEST(SummaryTest, AnEventIsAShareOfTheJobsThatCountedIt) {
  ASSERT_OK_AND_ASSIGN(
      const Trace trace,
      ReadAsU55({At(100, kEnded), At(900, kEnded, kU55MacActive)}));
  const auto summary = SummarizeNpu(trace, "u55").value_or(v1::NpuSummary());
  EXPECT_EQ(summary.cycles(), 1000);
  EXPECT_EQ(summary.utilization(), 0.5);
  EXPECT_EQ(summary.mac_activity(), 0.5);
}

TEST(SummaryTest, AFaultFailsAJobAndALostEndGivesNoDuration) {
  ASSERT_OK_AND_ASSIGN(const Trace trace,
                       ReadAsU55({At(50, kBusFault), At(20, kRunning)}));
  ASSERT_EQ(trace.layout->blocks.size(), 2);
  EXPECT_TRUE(trace.layout->blocks[0].failed);
  EXPECT_EQ(trace.layout->blocks[1].kind, BlockKind::kOther);
  EXPECT_THAT(trace.durations, ElementsAre(50));
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("no last sample")));
}

}  // namespace
}  // namespace fleetprof::npu
