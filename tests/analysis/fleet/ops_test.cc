#include "analysis/ops/ops.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "analysis/history/operator_history.h"
#include "analysis/history/trend.h"
#include "analysis/ops/log_histogram.h"
#include "analysis/quantile.h"
#include "schema/trace_builder.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using OpsRequest = v1::ListOperatorsRequest;

struct Span {
  EventKey key;
  uint64_t duration = 0;
  int32_t parent = 0;  // The inference is span 0.
};

EventKey Kernel(const std::string& name, int32_t instruction) {
  return {.name = name,
          .chain = 0,
          .instruction = instruction,
          .role = Role::kOperator};
}

// Each inference takes 1,000 ticks. The first is cold, and its spans take half.
LoadedRun RunOf(const std::vector<Span>& spans, int inferences,
                const std::map<std::string, std::string>& labels = {}) {
  TraceBuilder builder("test", RawUnit::kUnknown);
  for (int i = 0; i < inferences; ++i) {
    builder.AddSpan(
        {.key = builder.Intern({.name = "all", .role = Role::kTotal})}, 0,
        1000);
    for (const Span& span : spans) {
      builder.AddSpan({builder.Intern(span.key), span.parent}, 0,
                      span.duration / (i == 0 ? 2 : 1));
    }
    EXPECT_OK(builder.EndBlock({.kind = BlockKind::kInference}));
  }
  LoadedRun loaded = {.trace = std::move(builder).Finish().value()};
  loaded.index = std::make_shared<const LayoutIndex>(loaded.trace.layout);
  loaded.run.mutable_labels()->insert(labels.begin(), labels.end());
  loaded.run.set_traced(true);
  return loaded;
}

RunSource SourceOf(const std::vector<LoadedRun>& runs) {
  return [&runs](const RunVisitor& visit) {
    absl::Status status;
    for (const LoadedRun& run : runs) status.Update(visit(run.view()));
    return status;
  };
}

v1::ListOperatorsResponse Ops(const std::vector<LoadedRun>& runs,
                              const OpsRequest& request = {}) {
  return ListOperators(request, SourceOf(runs), {}).value();
}

TEST(LogHistogramTest, QuantilesAreWithinOnePercentAtAnyScale) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::lognormal_distribution<double> draw(trial % 25, 0.01 * (1 + trial));
    std::vector<double> values(1 + random() % (trial < 10 ? 30'000 : 300));
    double sum = 0;
    for (double& value : values) {
      value = random() % 10 == 0 ? 0 : std::round(draw(random));
      sum += value;
    }
    const size_t half = values.size() / 2;
    LogHistogram whole;
    LogHistogram rest;
    whole.AddEach(half, [&](size_t i) { return values[i]; });
    rest.AddEach(values.size() - half,
                 [&](size_t i) { return values[half + i]; });
    if (trial % 2 == 0) {
      whole.Merge(rest);
    } else {
      std::string packed;
      rest.Pack(&packed);
      absl::string_view unread = packed;
      whole.MergePacked(&unread);
      EXPECT_TRUE(unread.empty());
    }
    std::sort(values.begin(), values.end());
    EXPECT_EQ(whole.count(), values.size());
    EXPECT_EQ(whole.sum(), sum);
    for (const double q : {0.0, 0.1, 0.5, 0.9, 0.99, 1.0}) {
      const double exact = Quantile(values, q);
      EXPECT_NEAR(whole.Quantile(q), exact, exact / 100) << trial << " " << q;
    }
  }
}

TEST(OpsTest, SelfTimesAddUpAndAnotherClockHasNoShare) {
  const EventKey call = {.name = "call",
                         .chain = 0,
                         .instruction = 1,
                         .role = Role::kDelegateCall};
  const EventKey inner = {.name = "inner",
                          .chain = 0,
                          .instruction = 1,
                          .role = Role::kDelegateOperator};
  const EventKey gpu = {.name = "gpu",
                        .chain = 0,
                        .instruction = 1,
                        .role = Role::kDelegateOperator,
                        .on_host = false};
  const auto answer = Ops({RunOf(
      {{Kernel("add", 0), 100}, {call, 700}, {inner, 500, 2}, {gpu, 650, 2}},
      4)});
  ASSERT_EQ(answer.operators_size(), 4);
  const std::vector<std::pair<std::string, double>> expected = {
      {"inner", 500}, {"call", 200}, {"add", 100}, {"gpu", 650}};
  for (int i = 0; i < 4; ++i) {
    const v1::OperatorSummary& row = answer.operators(i);
    EXPECT_EQ(row.name(), expected[i].first);
    EXPECT_EQ(row.count(), 3);
    EXPECT_EQ(row.total(), 3 * expected[i].second);
    EXPECT_EQ(row.has_share(), i < 3);
  }
  EXPECT_DOUBLE_EQ(answer.operators(0).share(), 0.5);
  EXPECT_DOUBLE_EQ(answer.sections(0).unattributed_share(), 0.2);
  EXPECT_THAT(answer.warnings(), Contains("left out 1 warm-up inference"));
}

TEST(OpsTest, ProgramsMergeByTypeButNeverByInstruction) {
  std::vector<LoadedRun> runs = {
      RunOf({{Kernel("add", 0), 100}}, 2), RunOf({{Kernel("add", 0), 200}}, 2),
      RunOf({{Kernel("add", 0), 300}, {Kernel("mul", 1), 50}}, 2)};
  runs[0].run.set_program_sha256("a");
  runs[1].run.set_program_sha256("b");
  EXPECT_EQ(Ops(runs).sections_size(), 3);

  OpsRequest request;
  request.set_per(OpsRequest::PER_TYPE);
  const auto answer = Ops(runs, request);
  ASSERT_EQ(answer.operators_size(), 2);
  EXPECT_EQ(answer.operators(0).total(), 600);
  EXPECT_EQ(answer.operators(0).instruction_id(), -1);
}

TEST(OpsTest, BuildsOfUnknownProgramsArePooledOnlyWithAWarning) {
  const std::vector<LoadedRun> runs = {
      RunOf({{Kernel("add", 0), 100}}, 2, {{"build", "1"}}),
      RunOf({{Kernel("add", 0), 200}}, 2, {{"build", "2"}})};
  EXPECT_THAT(Ops(runs).warnings(), Contains(HasSubstr("pooled builds")));
  OpsRequest request;
  request.add_split_by("build");
  const auto answer = Ops(runs, request);
  EXPECT_THAT(answer.warnings(), Not(Contains(HasSubstr("pooled builds"))));
  ASSERT_EQ(answer.operators_size(), 2);
  EXPECT_EQ(answer.operators(1).labels().at("build"), "2");
  EXPECT_EQ(answer.operators(1).p50(), 200);
}

TEST(OpsTest, CyclesBecomeTimeOnlyWithARate) {
  std::vector<LoadedRun> runs(3, RunOf({{Kernel("add", 0), 100}}, 2));
  runs[1].run.mutable_context()->mutable_clock()->set_hz(1e6);
  runs[2].run.mutable_context()->mutable_clock()->set_tick(
      v1::Clock::TICK_CYCLE);
  const auto answer = Ops(runs);
  ASSERT_EQ(answer.operators_size(), 2);
  EXPECT_EQ(answer.operators(0).total(), 100 + 100'000);
  EXPECT_EQ(answer.operators(1).unit(), v1::UNIT_CYCLES);
  EXPECT_EQ(answer.operators(1).total(), 100);
}

TEST(OpsTest, FirstInferencesAnswerOnlyWhereThereIsNothingElse) {
  const LoadedRun cold = RunOf({{Kernel("add", 0), 100}}, 1);
  const auto alone = Ops({cold});
  EXPECT_EQ(alone.sections(0).phase(), v1::PHASE_FIRST);
  EXPECT_EQ(alone.operators(0).total(), 50);
  const auto mixed = Ops({cold, RunOf({{Kernel("add", 0), 100}}, 2)});
  ASSERT_EQ(mixed.sections_size(), 1);
  EXPECT_EQ(mixed.operators(0).total(), 100);
}

TEST(OperatorTrendTest, ANameCrossesProgramsAndAnInstructionDoesNot) {
  const std::vector<LoadedRun> runs = {
      RunOf({{Kernel("add", 0), 100}, {Kernel("mul", 1), 40}}, 3,
            {{"build", "1"}}),
      RunOf({{Kernel("mul", 0), 30}, {Kernel("mul", 1), 60}}, 3,
            {{"build", "2"}})};
  const BuildOrder builds(std::vector<Build>{{"", "1"}, {"", "2"}});
  const auto follow = [&](const v1::GetTrendRequest& request) {
    return GetTrend(
               request,
               ReadOperatorHistory(request, SourceOf(runs), {}, builds).value(),
               {}, absl::OkStatus)
        .value();
  };
  v1::GetTrendRequest request;
  request.set_operator_name("mul");
  auto answer = follow(request);
  ASSERT_EQ(answer.series_size(), 1);
  EXPECT_EQ(answer.series(0).points(0).latency(), 40);
  EXPECT_EQ(answer.series(0).points(1).latency(), 90);

  request.set_operator_name("MU");
  EXPECT_THAT(follow(request).warnings(), Contains(HasSubstr("close: mul")));

  request.Clear();
  request.set_instruction_id(0);
  answer = follow(request);
  ASSERT_EQ(answer.series_size(), 2);
  EXPECT_NE(answer.series(0).operator_name(), answer.series(1).operator_name());
}

}  // namespace
}  // namespace fleetprof
