#include "schema/formats/decode.h"

#include <string>

#include "schema/metrics/reported.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::StatusOr<Trace> Decode(const std::string& text, bool stored = false) {
  return DecodePayload(Bytes(text), {.stored = stored});
}

TEST(LogTest, ALoggersPrefixIsNoPartOfLiteRtsTimings) {
  ASSERT_OK_AND_ASSIGN(
      const Trace trace,
      Decode("[jetson-nano] Inference timings in us: Init: 12, First "
             "inference: 9, Warmup (avg): 8, Inference (avg): 7\n"));
  const ReportedMetric& latency = trace.reports.at(0).metrics.at(0);
  EXPECT_EQ(latency.name, "latency");
  EXPECT_THAT(latency.values, ElementsAre(7000));
}

TEST(LogTest, AStoredMeanThatIsCutIsNotZero) {
  EXPECT_FAILS(Decode("Total inference requests: 10\n"
                      "Average inference time cost: 5\n",
                      /*stored=*/true),
               kInvalidArgument, "lacks its unit");
}

TEST(LogTest, SaysThatWarningsWereLeftOut) {
  std::string log = "FLEETPROF_METRIC {\"name\": \"score\", \"value\": 1}\n";
  for (int i = 0; i < 100; ++i) log += "see FLEETPROF_METRIC\n";
  ASSERT_OK_AND_ASSIGN(const Trace trace, Decode(log));
  ASSERT_EQ(trace.warnings.size(), 21);
  EXPECT_THAT(trace.warnings.front(), HasSubstr("line 2:"));
  EXPECT_EQ(trace.warnings.back(), "more warnings were left out");
}

TEST(ReportsTest, TheContextOverrulesThePayloadInAnyLetterCase) {
  ASSERT_OK_AND_ASSIGN(
      Trace trace,
      Decode(R"(FLEETPROF_METRIC {"name": "load", "value": 1, "unit": "ns"})"));
  v1::Context context;
  v1::MetricValues& given = *context.add_metrics();
  given.set_name("Load");
  given.set_unit("ns");
  given.add_values(2);
  ASSERT_OK(CompleteReports(context, &trace));
  ASSERT_EQ(trace.reports.size(), 2);
  EXPECT_TRUE(trace.reports[0].metrics.empty());
  EXPECT_THAT(trace.reports[1].metrics.at(0).values, ElementsAre(2));
}

TEST(MistakesTest, WhatIsToBeAttachedIsNamed) {
  const std::string root(4, '\0');
  EXPECT_FAILS(Decode(root + "ET12"), kInvalidArgument,
               "(.pte), not a profile");
  EXPECT_FAILS(Decode(root + "BP08"), kInvalidArgument,
               "(.bpte), not a profile");
  EXPECT_FAILS(Decode("PK\x03\x04"), kInvalidArgument, "a zip archive");
  EXPECT_FAILS(Decode("<?xml version='1.0'?>\n<debug><table/></debug>"),
               kInvalidArgument, "Vela's debug database");
  EXPECT_FAILS(Decode("version https://git-lfs.github.com/spec/v1\n"),
               kInvalidArgument, "Git LFS");
}

TEST(MistakesTest, TextIsNeverTakenForAProgram) {
  EXPECT_OK(Decode(R"(RESNET12 FLEETPROF_METRIC {"name": "a", "value": 1})"));
  EXPECT_OK(Decode(std::string("RESNET50 boot") + '\0' + "\n" +
                   R"(FLEETPROF_METRIC {"name": "a", "value": 1})"));
}

}  // namespace
}  // namespace fleetprof
