// fleetprof-runner's whole command line, on a runtime that needs no ExecuTorch.

#include <cstdio>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "agent/runner/command.h"
#include "agent/runner/report.pb.h"
#include "agent/runner/workload.h"
#include "agent/spool/spool.h"
#include "analysis/blocks.h"
#include "analysis/load_run.h"
#include "base/file.h"
#include "base/hash.h"
#include "proto/json.h"
#include "proto/values.h"
#include "tests/agent/runner/toy_runtime.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// "twice 0 PHASE_FIRST CHECK_PASSED" for each block.
std::vector<std::string> BlockLines(const LoadedRun& run) {
  std::vector<std::string> lines;
  for (const BlockFacts& block : DescribeBlocks(run.run, *run.index)) {
    lines.push_back(absl::StrCat(
        block.method, " ", block.test_case, " ", v1::Phase_Name(block.phase),
        " ",
        block.failed ? "failed"
                     : v1::Outcome::Check_Name(block.outcome->check())));
  }
  return lines;
}

class RunnerTest : public ::testing::Test {
 protected:
  RunnerTest() {
    unsetenv("FLEETPROF_LABELS");
    unsetenv("FLEETPROF_SERVER");
    unsetenv("FLEETPROF_SPOOL");
  }

  int Run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"fleetprof-runner", "--etdump_path", Path("a.etdp"),
                      "--debug_output_path", Path("a.bin")});
    std::vector<char*> pointers;
    pointers.reserve(arguments.size());
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    const int status = runner::RunnerMain(
        runtime_, static_cast<int>(pointers.size()), pointers.data());
    err_ = ::testing::internal::GetCapturedStderr();
    out_ = ::testing::internal::GetCapturedStdout();
    return status;
  }

  int RunBundle(const std::vector<ToySuite>& suites,
                std::vector<std::string> arguments = {}) {
    EXPECT_OK(WriteFile(Path("toy.bpte"), ToyBundle(suites)));
    arguments.insert(arguments.end(), {Path("toy.bpte"), "--format=json"});
    return Run(arguments);
  }

  runner::Report Printed() const {
    runner::Report report;
    EXPECT_OK(FromJson(out_, &report));
    return report;
  }

  // "twice 0 VERDICT_PASSED 10" for each case.
  std::vector<std::string> Verdicts() const {
    const runner::Report report = Printed();
    std::vector<std::string> lines;
    for (const runner::CaseReport& line : report.cases()) {
      lines.push_back(absl::StrCat(
          line.method(), " ", line.has_test_case() ? line.test_case() : -1, " ",
          runner::CaseReport::Verdict_Name(line.verdict()), " ", line.count()));
    }
    return lines;
  }

  // As `fleetprof push` would read it.
  absl::StatusOr<LoadedRun> Saved(const std::string& name = "a.etdp") const {
    const auto submission = SubmissionReader({}).Read(Path(name));
    return submission.ok() ? LoadRun(*submission) : submission.status();
  }

  // Runs that have no payload, as the server would take them.
  std::vector<LoadedRun> Spooled() const {
    std::unique_ptr<spool::Spool> spool;
    std::vector<std::string> names;
    std::vector<LoadedRun> runs;
    EXPECT_FALSE(spool::Spool::Open({.folder = Path("spool")}, &spool));
    EXPECT_FALSE(spool->List("", 100, &names));
    for (const std::string& name : names) {
      spool::RunFile file;
      Submission submission;
      EXPECT_FALSE(spool->Read(name, &file));
      EXPECT_TRUE(submission.run.ParseFromString(file.description));
      const auto run = LoadRun(submission);
      EXPECT_OK(run);
      if (run.ok()) runs.push_back(*run);
    }
    return runs;
  }

  std::string Path(const std::string& name) const {
    return folder_ + "/" + name;
  }

  const ToySuite twice_ = {"twice", {{{1, 2}, {2, 4}}, {{3, 4}, {6, 8}}}};
  const ToySuite wrong_ = {"twice", {{{1, 2}, {2, 5}}, {{3, 4}, {6, 8}}}};
  runner::Runtime runtime_ = ToyRuntime();
  std::string folder_ = NewFolder();
  std::string out_;
  std::string err_;
};

TEST_F(RunnerTest, EveryCaseOfEveryMethodRunsAndTheRunSaysWhich) {
  ASSERT_EQ(RunBundle({twice_, {"root", {{{4, 9}, {}}}}},
                      {"--warmup=2", "--repeat=1", "--build=7"}),
            0)
      << err_;
  EXPECT_THAT(Verdicts(), ElementsAre("twice 0 VERDICT_PASSED 1",
                                      "twice 1 VERDICT_PASSED 1",
                                      "root 0 VERDICT_NOT_CHECKED 1"));
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Saved());
  EXPECT_THAT(BlockLines(run),
              ElementsAre("twice -1 PHASE_LOAD CHECK_UNSPECIFIED",
                          "twice 0 PHASE_FIRST CHECK_PASSED",
                          "twice 0 PHASE_WARMUP CHECK_PASSED",
                          "twice 0 PHASE_STEADY CHECK_PASSED",
                          "twice 1 PHASE_STEADY CHECK_PASSED",
                          "root -1 PHASE_LOAD CHECK_UNSPECIFIED",
                          "root 0 PHASE_FIRST CHECK_UNSPECIFIED",
                          "root 0 PHASE_WARMUP CHECK_UNSPECIFIED",
                          "root 0 PHASE_STEADY CHECK_UNSPECIFIED"));
  EXPECT_EQ(run.run.program_sha256(), Sha256Hex(ToyProgram()));
  EXPECT_EQ(Label(run.run.labels(), "model"), "toy");
  EXPECT_EQ(Label(run.run.labels(), "backend"), "toy");
  EXPECT_EQ(Label(run.run.labels(), "build"), "7");
  EXPECT_EQ(Label(run.run.labels(), "method"), "");
  EXPECT_NE(run.run.context().launch_id(), "");
  EXPECT_EQ(run.run.context().clock().tick(), v1::Clock::TICK_MICROSECOND);
}

TEST_F(RunnerTest, TheLastCaseTakesTurns) {
  ASSERT_OK(WriteFile(Path("turns"), "4\n3\n0\n"));
  ASSERT_NE(freopen(Path("turns").c_str(), "r", stdin), nullptr);
  setenv("FLEETPROF_TURNS", "1", 1);
  const int with_two_methods = RunBundle({twice_, {"root", {{{4, 9}, {}}}}});
  const int status = RunBundle({twice_}, {"--repeat=2"});
  unsetenv("FLEETPROF_TURNS");
  EXPECT_EQ(with_two_methods, 2);
  ASSERT_EQ(status, 0) << err_;
  const std::string asked = "FLEETPROF_TURN\nFLEETPROF_TURN\nFLEETPROF_TURN\n";
  ASSERT_TRUE(out_.starts_with(asked)) << out_;
  out_.erase(0, asked.size());
  EXPECT_THAT(Verdicts(), ElementsAre("twice 0 VERDICT_PASSED 2",
                                      "twice 1 VERDICT_PASSED 7"));
}

TEST_F(RunnerTest, AMismatchIsNamedAndLaterCasesStillRun) {
  EXPECT_EQ(RunBundle({wrong_}), 1);
  EXPECT_THAT(Verdicts(), ElementsAre("twice 0 VERDICT_FAILED 10",
                                      "twice 1 VERDICT_PASSED 10"));
  EXPECT_THAT(Printed().cases(0).reason(), HasSubstr("element 1"));
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Saved());
  EXPECT_EQ(BlockLines(run).at(1), "twice 0 PHASE_FIRST CHECK_FAILED");
  EXPECT_EQ(Label(run.run.labels(), "method"), "twice");

  EXPECT_EQ(RunBundle({wrong_}, {"--atol=1"}), 0);
  EXPECT_EQ(RunBundle({wrong_}, {"--rtol=0.3"}), 0);
}

TEST_F(RunnerTest, AnOutputThatChangesBetweenRepeatsFails) {
  const ToySuite sum = {"sum", {{{1, 2}, {1, 2}}}};
  EXPECT_EQ(RunBundle({sum}), 1);
  EXPECT_THAT(Printed().cases(0).reason(), HasSubstr("keep state"));
  EXPECT_EQ(RunBundle({sum}, {"--warmup=0", "--repeat=1"}), 0);
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Saved());
  EXPECT_EQ(BlockLines(run).at(1), "sum 0 PHASE_FIRST CHECK_PASSED");
}

TEST_F(RunnerTest, FailuresToLoadOrRunAreRecordedAndEndNothingElse) {
  EXPECT_EQ(RunBundle({{"missing", {{{1, 1}, {}}}},
                       {"root", {{{4, -1}, {}}, {{4, 9}, {2, 3}}}}},
                      {"--warmup=0", "--repeat=1"}),
            2);
  EXPECT_THAT(Verdicts(),
              ElementsAre("missing 0 VERDICT_ERROR 0", "root 0 VERDICT_ERROR 0",
                          "root 1 VERDICT_PASSED 1"));
  EXPECT_EQ(Printed().cases(0).reason(), "loading: no such kernel");
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Saved());
  EXPECT_THAT(BlockLines(run),
              ElementsAre("missing -1 PHASE_LOAD failed",
                          "root -1 PHASE_LOAD CHECK_UNSPECIFIED",
                          "root 0 PHASE_FIRST failed",
                          "root 1 PHASE_FIRST CHECK_PASSED"));
}

TEST_F(RunnerTest, FlagsAreTakenAsGflagsSpellsThem) {
  for (const char* off :
       {"--nooutput_verification", "-output_verification=false",
        "--output-verification=0"}) {
    EXPECT_EQ(
        RunBundle({wrong_}, {off, "-testset_idx", "0", "--num_executions=2"}),
        0)
        << err_;
    EXPECT_THAT(Verdicts(), ElementsAre("twice 0 VERDICT_NOT_CHECKED 2"));
  }
  EXPECT_EQ(Run({"--bundled_program_path=" + Path("toy.bpte"),
                 "--output_verification"}),
            1);
  EXPECT_EQ(RunBundle({wrong_}, {"--method=twice", "--test-case=1"}), 0);
  EXPECT_THAT(Verdicts(), ElementsAre("twice 1 VERDICT_PASSED 10"));
}

TEST_F(RunnerTest, AnEmptyValueDoesNotSwallowTheNextArgument) {
  EXPECT_EQ(RunBundle({wrong_}, {"--testset_idx=1", "--method_name="}), 0)
      << err_;
}

TEST_F(RunnerTest, LabelsComeFromFlagsAndThenFromAFarmHost) {
  setenv("FLEETPROF_LABELS", "model=m,build=1,device=a\\,b", 1);
  EXPECT_EQ(RunBundle({wrong_}, {"--testset_idx=1", "--build=2"}), 0);
  const absl::StatusOr<LoadedRun> saved = Saved();
  ASSERT_OK(saved.status());
  EXPECT_EQ(Label(saved->run.labels(), "model"), "m");
  EXPECT_EQ(Label(saved->run.labels(), "build"), "2");
  EXPECT_EQ(Label(saved->run.labels(), "device"), "a,b");
}

TEST_F(RunnerTest, APlainProgramRunsItsFirstMethodOnOnes) {
  ASSERT_OK(WriteFile(Path("toy.pte"), ToyProgram()));
  EXPECT_EQ(Run({Path("toy.pte"), "--print_output"}), 0);
  EXPECT_EQ(err_, "twice output 0: float[2] 2 2\n");
  EXPECT_THAT(out_, HasSubstr("not checked"));
  EXPECT_EQ(Run({Path("toy.pte"), "--print_output", "--method_name=root"}), 0);
  EXPECT_EQ(err_, "root output 0: float[2] 1 1\n");
  EXPECT_EQ(Run({Path("toy.pte"), "--testset_idx=0"}), 2);
  EXPECT_THAT(err_, HasSubstr("needs a .bpte"));
}

TEST_F(RunnerTest, MistakesAreNamed) {
  for (const auto& [flag, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"--method_name=thrice", "it has twice, sum"},
           {"--testset_idx=2", "toy.bpte: "},
           {"--rtol=nan", "--rtol"},
           {"--trace-memory=1", "--trace-memory"},
           {"--attach=examples/samples/mlp.bpte", "another program"}}) {
    EXPECT_EQ(RunBundle({twice_}, {flag}), 2) << flag;
    EXPECT_THAT(err_, HasSubstr(message));
  }
  EXPECT_EQ(Run({"examples/samples/mlp_x10.etdp"}), 2);
  EXPECT_THAT(err_, HasSubstr("mlp_x10.etdp: not an ExecuTorch program"));
  EXPECT_FALSE(std::filesystem::exists(Path("a.etdp")));
}

TEST_F(RunnerTest, OutputsAreLoggedOnceForEachCase) {
  ASSERT_EQ(RunBundle({twice_}, {"--dump_outputs"}), 0);
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Saved());
  ASSERT_EQ(run.trace.values.size(), 2);
  ASSERT_EQ(run.attachments.size(), 1);
  const auto& second = std::get<LoggedTensor>(run.trace.values[1].value);
  EXPECT_EQ(DecodeElement(ScalarType::kFloat,
                          &run.attachments[0].content.view().at(second.offset)),
            6);

  EXPECT_EQ(RunBundle({twice_}, {"--dump_outputs", "--debug_buffer_size=8"}),
            0);
  EXPECT_EQ(Printed().dropped_events(), 1);
  EXPECT_THAT(err_, HasSubstr("--debug_buffer_size"));
}

TEST_F(RunnerTest, ATraceThatOutgrowsItsMemoryGoesOnInMoreRuns) {
  ASSERT_EQ(RunBundle({twice_}, {"--repeat=60", "--trace-memory=16KiB"}), 0);
  EXPECT_EQ(Printed().dropped_events(), 0);
  ASSERT_OK_AND_ASSIGN(const LoadedRun first, Saved());
  ASSERT_OK_AND_ASSIGN(const LoadedRun second, Saved("a.2.etdp"));
  ASSERT_OK_AND_ASSIGN(const LoadedRun third, Saved("a.3.etdp"));
  EXPECT_EQ(first.run.inference_count() + second.run.inference_count() +
                third.run.inference_count(),
            123);
  EXPECT_EQ(BlockLines(second).at(0), "twice 0 PHASE_STEADY CHECK_PASSED");
  EXPECT_EQ(first.run.context().launch_id(), third.run.context().launch_id());
}

TEST_F(RunnerTest, UntracedInferencesAndTheirFailuresAreSpooled) {
  EXPECT_EQ(RunBundle({{"root", {{{4, 9}, {2, 3}}, {{-1, 1}, {}}}}},
                      {"--tracing=none", "--warmup=1", "--repeat=1", "--spool",
                       Path("spool")}),
            2);
  const std::vector<LoadedRun> runs = Spooled();
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].run.context().outcome().reason(), "negative input");
  EXPECT_EQ(runs[0].run.context().test_case(), 1);
  EXPECT_FALSE(runs[1].run.traced());
  EXPECT_THAT(BlockLines(runs[1]),
              ElementsAre("root 0 PHASE_FIRST CHECK_PASSED",
                          "root 0 PHASE_STEADY CHECK_PASSED"));
}

TEST_F(RunnerTest, ARuntimeThatCannotTraceIsTimedWithAWarning) {
  runtime_ = ToyRuntime(/*traces=*/false);
  EXPECT_EQ(RunBundle({twice_}, {"--spool", Path("spool")}), 0);
  EXPECT_THAT(err_, HasSubstr("EXECUTORCH_ENABLE_EVENT_TRACER"));
  const std::vector<LoadedRun> runs = Spooled();
  ASSERT_EQ(runs.size(), 1);
  EXPECT_EQ(runs[0].run.inference_count(), 23);
  EXPECT_EQ(runs[0].run.context().tracing_level(), v1::TRACING_LEVEL_NONE);
}

TEST_F(RunnerTest, ARecordingReplaysWithItsStateAndAChangedResultIsCaught) {
  ASSERT_EQ(
      RunBundle({{"twice", {{{1, 2}, {}}}},
                 {"sum", {{{1, 2}, {}}}},
                 {"root", {{{-1, 1}, {}}}}},
                {"--warmup=0", "--repeat=3", "--save-calls", Path("calls")}),
      2);
  EXPECT_EQ(Slurp(Path("calls/toy.pte")), ToyProgram());
  EXPECT_EQ(Run({"--replay", Path("calls")}), 0) << out_;

  // The floats 3 and 6, which only the third sum gives, become 3 and 7.
  const std::string stream = Path("calls/calls.yaml");
  ASSERT_OK(WriteFile(
      stream,
      absl::StrReplaceAll(Slurp(stream), {{"AABAQAAAwEA=", "AABAQAAA4EA="}})));
  EXPECT_EQ(Run({"--replay", Path("calls")}), 1);
  EXPECT_THAT(out_, HasSubstr("toy.sum"));
  EXPECT_EQ(Run({"--replay", Path("calls"), "--atol=1"}), 0);
}

TEST(WorkloadTest, OnesAreOnesInEveryType) {
  for (int number = 0; number <= static_cast<int>(ScalarType::kUint64);
       ++number) {
    const auto type = static_cast<ScalarType>(number);
    if (ElementSize(type) == 0) continue;
    std::deque<std::string> storage;
    ASSERT_OK_AND_ASSIGN(
        const auto ones,
        runner::MakeOnes({runner::TensorSpec{type, {2, 3}, {1, 0}}}, &storage));
    EXPECT_EQ(std::get<Tensor>(ones[0]).Element(5), 1) << ScalarTypeName(type);
  }
  std::deque<std::string> storage;
  EXPECT_FAILS(runner::MakeOnes(
                   {runner::TensorSpec{.sizes = {1 << 30, 1 << 30}}}, &storage),
               kInvalidArgument, "limit");
}

TEST(WorkloadTest, AnInputIsPackedInTheOrderThatTheMethodWants) {
  ASSERT_OK_AND_ASSIGN(const Tensor rows,
                       Tensor::Create(ScalarType::kUint8, {2, 3}, "abcdef"));
  EXPECT_EQ(runner::PackInOrder(rows, {0, 1}).value_or(""), "abcdef");
  EXPECT_EQ(runner::PackInOrder(rows, {1, 0}).value_or(""), "adbecf");
}

}  // namespace
}  // namespace fleetprof::testing
