#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analysis/vela/model_explorer.h"
#include "schema/chrome/recording.h"
#include "schema/npu/sample.h"
#include "schema/vela/attribution.h"
#include "schema/vela/database.h"
#include "tests/schema/chrome/support.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A convolution in two stripes with an addition chained to the first, a copy
// from no source, and a pool.
constexpr char kRegor[] = R"(<debug source="m.tosa">
<table name="source"><![CDATA[
"id","operator","ext_key"
1,"Conv2D",4
2,"Add",5
3,"Pool",9
]]></table>
<table name="optimised"><![CDATA[
"id","source_id"
]]></table>
<table name="perf"><![CDATA[
"id","name","source_id"
11,"say "a","b"",1
12,"x,0",2
13,"",0
14,"y",3
]]></table>
<table name="group"><![CDATA[
"id","group_id"
11,11
12,11
]]></table>
<table name="queue"><![CDATA[
"offset","cmdstream_id","optimised_id","scheduled_id"
40,1,0,11
60,1,0,12
80,1,0,13
120,1,0,11
160,1,0,14
]]></table></debug>)";

// An FVP trace of {cycle, byte offset} pairs.
std::string Fvp(const std::vector<StreamPosition>& positions) {
  std::string text = R"({"traceEvents":[)";
  for (const StreamPosition& at : positions) {
    absl::StrAppend(&text, R"({"tid":"qread","ts":")", at.cycle,
                    R"(","args":{"qread":)", at.offset / 4, "}},\n");
  }
  return text + "{}]}";
}

std::string OneJob() {
  return Fvp(
      {{3, 40}, {51, 60}, {101, 80}, {121, 120}, {421, 160}, {471, 164}});
}

std::string InOverlayFolder(const std::string& name) {
  return Slurp(CorpusPath("ethos-u/overlay/" + name));
}

TEST(VelaCorpus, MeetsEveryTruthFile) {
  SKIP_WITHOUT_CORPUS();
  const auto files = CorpusFiles("ethos-u/overlay", ".truth.json");
  ASSERT_GE(files.size(), 8);
  for (const std::string& path : files) {
    SCOPED_TRACE(path);
    const auto truth = ReadJson(path);
    const std::string xml =
        InOverlayFolder(truth.at("database").string_value());
    const std::string text = InOverlayFolder(truth.at("trace").string_value());

    ASSERT_OK_AND_ASSIGN(const VelaDatabase database, ParseVelaDatabase(xml));
    ASSERT_OK_AND_ASSIGN(
        const chrome::Recording recording,
        chrome::ReadRecording(*OpenStream(Bytes(text), kMaxStreamedBytes), {}));
    if (truth.contains("complete_events")) {
      EXPECT_EQ(recording.events, truth.at("complete_events").number_value());
    }
    const CommandStream& stream = database.streams.at(0);
    const StreamTimes times = TimeGroups(stream, {recording.positions});
    const size_t unfinished = stream.size() - times.finished_groups;
    EXPECT_EQ(unfinished, truth.at("unfinished_groups").number_value());
    std::vector<uint64_t> groups(stream.size());
    for (const GroupTime& time : times.times) groups[time.group] = time.cycles;
    std::vector<uint64_t> true_groups;
    for (const auto& cycles : truth.at("group_cycles").list_value().values()) {
      true_groups.push_back(static_cast<uint64_t>(cycles.number_value()));
    }
    EXPECT_EQ(groups, true_groups);

    ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(text, {.database = xml}));
    ASSERT_EQ(run.trace.layout->blocks.size(), 1);
    EXPECT_EQ(run.trace.layout->blocks[0].failed, unfinished > 0);
    EXPECT_EQ(run.trace.warnings.empty(), unfinished == 0);
    const ShapeIndex& shape = run.index->shapes[0];
    uint64_t rest = run.trace.durations[shape.total_slot];
    EXPECT_EQ(rest, truth.at("total_cycles").number_value());
    const auto& operators = truth.at("operators").list_value().values();
    ASSERT_EQ(shape.occurrences.size(), operators.size());
    const absl::StatusOr<std::string> overlay = ModelExplorerOverlay(run);
    for (int i = 0; i < operators.size(); ++i) {
      const auto& wanted = operators[i].struct_value().fields();
      const Operator& op = run.index->operators[shape.occurrences[i].op];
      const uint64_t cycles = run.trace.durations[shape.occurrences[i].slot];
      EXPECT_EQ(database.operators[i].id,
                wanted.at("source_id").number_value());
      EXPECT_EQ(op.type, wanted.at("operator").string_value());
      EXPECT_EQ(cycles, wanted.at("cycles").number_value());
      rest -= cycles;
      if (wanted.at("ext_key").has_null_value()) {
        EXPECT_FAILS(overlay, kFailedPrecondition, "Vela 3.12 or later");
        continue;
      }
      EXPECT_EQ(op.instruction, wanted.at("ext_key").number_value());
      EXPECT_EQ(absl::StrContains(
                    overlay.value_or(""),
                    absl::StrCat("\"main/op", op.instruction,
                                 "\": {\n        \"value\": ", cycles, "\n")),
                op.instruction >= 0);
    }
    EXPECT_EQ(rest, truth.at("unattributed_cycles").number_value());
  }
}

TEST(VelaCorpus, TheOverlayIsArmsByteForByteWhereThatIsRight) {
  SKIP_WITHOUT_CORPUS();
  for (const std::string name : {"regor-kws", "regor-chain", "vela312-vww"}) {
    ASSERT_OK_AND_ASSIGN(
        const LoadedRun run,
        Import(InOverlayFolder(name + ".trace.gz"),
               {.database = InOverlayFolder(name + "_debug.xml")}));
    const std::string no_such_node =
        "      \"main/op-1\": {\n        \"value\": 7954\n      },\n";
    EXPECT_EQ(ModelExplorerOverlay(run).value_or(""),
              absl::StrReplaceAll(InOverlayFolder(name + ".expected.json"),
                                  {{no_such_node, ""}}));
  }
}

TEST(VelaCorpus, EveryOtherModelsDatabaseIsNoticed) {
  SKIP_WITHOUT_CORPUS();
  const std::vector<std::string> models = {"regor-kws", "regor-chain",
                                           "regor-endchain", "vela312-vww"};
  for (const std::string& ran : models) {
    for (const std::string& other : models) {
      if (ran == other) continue;
      SCOPED_TRACE(absl::StrCat(ran, " with ", other));
      const auto run =
          Import(InOverlayFolder(ran + ".trace.gz"),
                 {.database = InOverlayFolder(other + "_debug.xml")});
      if (ran != "regor-endchain" || other != "regor-chain") {
        EXPECT_FAILS(run, kInvalidArgument, "database of another model");
        continue;
      }
      // This job could also be the start of the other model's.
      ASSERT_OK(run);
      EXPECT_EQ(run->run.failure_count(), 1);
      EXPECT_THAT(run->trace.warnings, Contains(HasSubstr("another model")));
    }
  }
}

TEST(Fvp, AddsUpStripesAndLeavesTheRestUnattributed) {
  ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                       Import(OneJob(), {.database = kRegor}));
  EXPECT_THAT(Outline(run.trace, 0), ElementsAre("NPU job 470", " Conv2D* 400",
                                                 " Add* 0", " Pool* 50"));
  EXPECT_THAT(run.trace.starts, ElementsAre(0, 0, 400, 420));
  EXPECT_EQ(run.run.latencies(0).unit(), v1::UNIT_CYCLES);
  EXPECT_THAT(run.trace.warnings, IsEmpty());
}

TEST(Fvp, WithoutADatabaseGivesTheTotalAndBusyTimes) {
  const std::string busy = R"({"name":"axi_enabled_cycles","ph":"X","pid":"DMA",
      "tid":"axi_enabled_cycles","ts":"10","dur":"14"}])";
  ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                       Import(absl::StrReplaceAll(OneJob(), {{"{}]", busy}})));
  EXPECT_THAT(Outline(run.trace, 0),
              ElementsAre("NPU job 470", " axi_enabled_cycles 14"));
  EXPECT_THAT(run.trace.warnings, ElementsAre(HasSubstr("attach Vela's")));
  EXPECT_FAILS(ModelExplorerOverlay(run), kFailedPrecondition,
               "--enable-debug-db");
}

TEST(Fvp, ACutJobIsNeverTakenForAFastOne) {
  const std::string cut = OneJob().substr(0, OneJob().find("\"421\""));
  for (const char* database : {"", kRegor}) {
    ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                         Import(cut, {.database = database}));
    EXPECT_EQ(run.run.failure_count(), 1);
    EXPECT_EQ(run.run.latencies_size(), 0);
  }
}

TEST(Fvp, SplitsJobsAndLeavesOutTheTimeBetween) {
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(Fvp({{101, 80},
                                                        {121, 120},
                                                        {421, 160},
                                                        {471, 164},
                                                        {480, 0},
                                                        {9001, 4},
                                                        {9200, 80},
                                                        {9220, 120},
                                                        {9521, 160},
                                                        {9591, 164},
                                                        {1, 4},
                                                        {50, 4000}}),
                                                   {.database = kRegor}));
  EXPECT_THAT(Outline(run.trace, 1), ElementsAre("NPU job 590", " Conv2D* 500",
                                                 " Add* 0", " Pool* 70"));
  EXPECT_THAT(Outline(run.trace, 2), ElementsAre("NPU job 49"));
  EXPECT_THAT(run.trace.warnings,
              ElementsAre(HasSubstr("1 NPU job ran another model")));
  EXPECT_THAT(ModelExplorerOverlay(run).value_or(""),
              HasSubstr("op4\": {\n        \"value\": 450\n"));
}

TEST(Fvp, EachCommandStreamIsAMethod) {
  const std::string xml =
      absl::StrReplaceAll(kRegor, {{"160,1,0,14", "16,2,0,14"}});
  ASSERT_OK_AND_ASSIGN(
      const LoadedRun run,
      Import(Fvp({{101, 80}, {121, 120}, {421, 124}, {1001, 16}, {1051, 20}}),
             {.database = xml}));
  EXPECT_EQ(run.trace.layout->blocks.at(1).method, "stream 2");
  EXPECT_THAT(Outline(run.trace, 0),
              ElementsAre("NPU job 420", " Conv2D* 400", " Add* 0"));
  EXPECT_THAT(Outline(run.trace, 1), ElementsAre("NPU job 50", " Pool* 50"));
}

TEST(VelaDatabase, SaysWhatIsWrong) {
  const auto changed = [](const char* from, const char* to) {
    return Import(OneJob(),
                  {.database = absl::StrReplaceAll(kRegor, {{from, to}})});
  };
  EXPECT_FAILS(changed("</debug>", ""), kInvalidArgument,
               "m_debug.xml: its XML is cut short or damaged");
  EXPECT_FAILS(changed("\"queue\"", "\"q\""), kInvalidArgument,
               "no table \"queue\"");
  EXPECT_FAILS(changed("\"offset\"", "\"o\""), kInvalidArgument,
               "no column \"offset\"");
  EXPECT_FAILS(changed("80,1,0", "8o,1,0"), kInvalidArgument,
               "row 3 of the table \"queue\" has \"8o\" for offset");
  EXPECT_FAILS(changed("80,1,0", "20,1,0"), kInvalidArgument,
               "not past the one before");
  EXPECT_FAILS(changed("80,1,0", "80,1"), kInvalidArgument, "has 3 fields");
  EXPECT_FAILS(changed("3,\"Pool\"", "2,\"Pool\""), kInvalidArgument,
               "repeats the id 2");
}

// Sampling moves each boundary by less than one period, and loses no cycles.
TEST(Attribution, SamplesAreRightToTheirResolution) {
  constexpr uint64_t kPeriod = 50;
  ASSERT_OK_AND_ASSIGN(const VelaDatabase database, ParseVelaDatabase(kRegor));
  const CommandStream& stream = database.streams[0];
  for (int seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint64_t> ends;
    for (size_t i = 0; i < stream.size(); ++i) {
      ends.push_back((i == 0 ? 0 : ends.back()) + kPeriod + random() % 1000);
    }
    std::vector<StreamPosition> samples;
    for (uint64_t cycle = kPeriod; cycle <= ends.back(); cycle += kPeriod) {
      const auto done =
          std::lower_bound(ends.begin(), ends.end(), cycle) - ends.begin();
      samples.push_back({cycle, done == 0 ? 8 : stream[done - 1].boundary});
    }
    samples.push_back({ends.back() + 1, stream.back().boundary + 8});

    TraceBuilder builder("test", RawUnit::kCycles);
    OperatorAttribution attribution(database, kPeriod, &builder);
    const JobResult result =
        attribution.AddJob({.positions = samples, .ended = true});
    EXPECT_EQ(result.cycles, ends.back());
    EXPECT_NEAR(builder.trace().durations.at(0), ends[0] + ends[2] - ends[1],
                2 * kPeriod);
    EXPECT_NEAR(builder.trace().durations.at(2), ends[3] - ends[2], kPeriod);
    EXPECT_OK(attribution.Finish());
    EXPECT_THAT(builder.trace().warnings,
                Contains(HasSubstr("50 cycles apart")));
  }
}

TEST(Attribution, AJobThatEndedEarlyRanAnotherModel) {
  ASSERT_OK_AND_ASSIGN(const VelaDatabase database, ParseVelaDatabase(kRegor));
  TraceBuilder builder("test", RawUnit::kCycles);
  OperatorAttribution attribution(database, /*sample_cycles=*/10, &builder);
  const std::vector<StreamPosition> samples = {{10, 100}};
  EXPECT_FALSE(attribution.AddJob({.positions = samples, .ended = true}).fits);
  EXPECT_FAILS(attribution.Finish(), kInvalidArgument,
               "read 100 bytes of commands, but the database describes 164");
}

// The monitor's lines for one job of {cycle, byte offset} samples.
std::string Sampled(const std::vector<StreamPosition>& samples) {
  std::string text;
  for (const StreamPosition& at : samples) {
    npu::AppendJsonLine({.cycles = at.cycle,
                         .qread = at.offset,
                         .status = &at == &samples.back() ? 0x20U : 1U,
                         .readings = {{}, {}, {}, {}}},
                        &text);
  }
  return text;
}

TEST(MonitorSamples, GetOperatorsUnlessTheirStartIsLost) {
  const std::string whole = Sampled(
      {{51, 40}, {101, 80}, {151, 120}, {401, 160}, {451, 162}, {470, 172}});
  const std::string late = Sampled({{401, 160}, {451, 162}, {470, 172}});
  ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                       Import(late + whole + Sampled({{470, 172}}) + whole,
                              {.database = kRegor}));
  EXPECT_THAT(Outline(run.trace, 0), ElementsAre("NPU job 470"));
  EXPECT_THAT(Outline(run.trace, 2), ElementsAre("NPU job 470"));
  for (const size_t block : {1, 3}) {
    EXPECT_THAT(
        Outline(run.trace, block),
        ElementsAre("NPU job 470", " Conv2D* 350", " Add* 0", " Pool* 69"));
  }
  EXPECT_THAT(run.trace.warnings,
              ElementsAre(HasSubstr("2 NPU jobs got no operators"),
                          HasSubstr("about 50 cycles apart")));
  EXPECT_THAT(ModelExplorerOverlay(run).value_or(""),
              HasSubstr("op4\": {\n        \"value\": 350\n"));
  EXPECT_FAILS(Import(Sampled({{51, 40}, {70, 4000}}), {.database = kRegor}),
               kInvalidArgument, "database of another model");
}

}  // namespace
}  // namespace fleetprof::testing
