#include <algorithm>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "schema/chrome/decimal.h"
#include "schema/chrome/event_parser.h"
#include "tests/schema/chrome/support.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

// A complete event. `more` is further members, each after a comma.
std::string X(const std::string& category, const std::string& name, double ts,
              double dur, int tid = 1, const std::string& more = "") {
  return absl::StrCat(R"({"ph":"X","cat":")", category, R"(","name":")", name,
                      R"(","pid":1,"tid":)", tid, R"(,"ts":)", ts, R"(,"dur":)",
                      dur, more, "}");
}

std::string List(const std::vector<std::string>& events) {
  return "[\n" + absl::StrJoin(events, ",\n") + "\n]\n";
}

std::string Node(const std::string& name, int index, double ts, double dur,
                 int tid = 1) {
  return X("Node", name + "_kernel_time", ts, dur, tid,
           absl::StrCat(R"(,"args":{"op_name":"Conv","provider":"CPU",)",
                        R"("node_index":")", index, R"("})"));
}

std::string Correlation(int number) {
  return absl::StrCat(R"(,"args":{"correlation":)", number, "}");
}

TEST(ChromeCorpus, MeetsEveryExpectedFile) {
  SKIP_WITHOUT_CORPUS();
  const std::vector<std::string> files =
      CorpusFiles("chrome", ".expected.json");
  ASSERT_GE(files.size(), 4);
  for (const std::string& path : files) {
    SCOPED_TRACE(path);
    const auto expected = ReadJson(path);
    const std::string stem(absl::StripSuffix(path, ".expected.json"));
    const bool packed = absl::EndsWith(stem, "rocm");
    const std::string text = Slurp(stem + (packed ? ".json.gz" : ".json"));

    std::map<std::string, double> phases;
    ASSERT_OK_AND_ASSIGN(
        const chrome::ParseSummary summary,
        chrome::ParseEvents(*OpenStream(Bytes(text), kMaxStreamedBytes),
                            [&phases](const chrome::Event& event) {
                              ++phases[std::string(event.ph)];
                              return absl::OkStatus();
                            }));
    EXPECT_EQ(summary.events, expected.at("events").number_value());
    for (const auto& [phase, count] :
         expected.at("phases").struct_value().fields()) {
      EXPECT_EQ(phases[phase], count.number_value()) << phase;
    }

    ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(text));
    using Totals = std::map<std::string, std::pair<double, double>>;
    Totals found;
    double slices = 0;
    const Layout& layout = *run.trace.layout;
    size_t span = 0;
    for (const Block& block : layout.blocks) {
      for (const Slot& slot : layout.shapes[block.shape]) {
        const EventKey& key = layout.keys[slot.key];
        const uint64_t duration = run.trace.durations[span++];
        // The reader adds these totals, which the files have no slice for.
        if (key.role == Role::kTotal && key.name != "model_run") continue;
        ++slices;
        ++found[key.name].first;
        found[key.name].second += static_cast<double>(duration);
      }
    }
    Totals wanted;
    for (const auto& [name, totals] :
         expected.at("by_name").struct_value().fields()) {
      wanted[name] = {
          totals.struct_value().fields().at("count").number_value(),
          totals.struct_value().fields().at("total_ns").number_value()};
    }
    EXPECT_EQ(found, wanted);
    EXPECT_EQ(slices, expected.at("slices").number_value());
    EXPECT_THAT(run.trace.warnings,
                Contains(HasSubstr("skipped 1 event without a \"dur\""))
                    .Times(static_cast<int>(
                        expected.at("skipped_without_dur").number_value())));
  }
}

TEST(ChromeCorpus, FindsOnnxRuntimesInferences) {
  SKIP_WITHOUT_CORPUS();
  ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                       Import(Slurp(CorpusPath("chrome/ort-gemm.json"))));
  EXPECT_EQ(run.run.format(), "onnxruntime");
  EXPECT_EQ(run.run.inference_count(), 3);
  EXPECT_THAT(run.trace.warnings, IsEmpty());
  EXPECT_THAT(Outline(run.trace, 0),
              ElementsAre("load 83525000", " model_loading_uri 8949000",
                          " session_initialization 73975000"));
  EXPECT_THAT(
      Outline(run.trace, 3),
      ElementsAre("model_run 18000", " SequentialExecutor::Execute 15000",
                  "  fused /fc/Gemm_kernel_time* 12000"));
  ASSERT_EQ(run.index->operators.size(), 1);
  EXPECT_EQ(run.index->operators[0].type, "FusedGemm");
  EXPECT_EQ(run.index->operators[0].backend, "CPUExecutionProvider");
  EXPECT_EQ(run.index->operators[0].instruction, 2);
}

TEST(ChromeCorpus, FindsPyTorchsInferences) {
  SKIP_WITHOUT_CORPUS();
  ASSERT_OK_AND_ASSIGN(
      LoadedRun run,
      Import(Slurp(CorpusPath("chrome/pytorch-steps-rocm.json.gz"))));
  EXPECT_EQ(run.run.inference_count(), 1);  // The second step is a stub.
  EXPECT_THAT(run.trace.warnings, IsEmpty());
  EXPECT_EQ(Outline(run.trace, 0)[0], "ProfilerStep 9288291");
  EXPECT_THAT(Outline(run.trace, 0), Contains(HasSubstr("*~ ")).Times(16));
  EXPECT_THAT(Outline(run.trace, 0), Contains(HasSubstr("* ")).Times(70));

  const std::string span =
      "[param|pytorch.model.alex_net|0|0|0|measure|forward]";
  ASSERT_OK_AND_ASSIGN(
      run, Import(Slurp(CorpusPath("chrome/pytorch-alexnet-cuda.json")),
                  {.inference_span = span}));
  EXPECT_EQ(run.run.inference_count(), 1);  // The outer of the two.
  EXPECT_EQ(Outline(run.trace, 0)[0], span + " 79678000");
}

TEST(Decimal, IsExactToTheNanosecond) {
  using chrome::ParseThousandths;
  EXPECT_EQ(ParseThousandths("1695835542514261.407"), 1695835542514261407);
  EXPECT_EQ(ParseThousandths("1.695835542514261407e15"), 1695835542514261407);
  EXPECT_EQ(ParseThousandths("12.5"), 12500);
  EXPECT_EQ(ParseThousandths("0.30000000000000004"), 300);
  EXPECT_EQ(ParseThousandths("0.9996"), 1000);
  EXPECT_EQ(ParseThousandths("5E-4"), 1);
  EXPECT_EQ(ParseThousandths("5e-5"), 0);
  EXPECT_EQ(ParseThousandths(" -2 "), -2000);
  EXPECT_EQ(ParseThousandths("0e2000000000"), 0);
  for (const char* bad : {"", "-", ".", "1,5", "1.2.3", "NaN", "0x10", "1e",
                          "1e30", "9999999999999999", "18446744073709551617"}) {
    EXPECT_EQ(ParseThousandths(bad), std::nullopt) << bad;
  }
}

TEST(ChromeText, EverySpellingGivesTheSameTrace) {
  const std::string list = List({X("", "a", 0, 10), X("", "b", 2, 3.5)});
  const std::string object = R"({"traceEvents": )" + list + "}";
  for (const std::string& text : std::vector<std::string>{
           list,
           object,
           Gzip(object),
           "\xef\xbb\xbf" + absl::StrReplaceAll(object, {{"\n", "\r\n"}}),
           "[INFO] starting {\n\n" + list + "done\n",
           absl::StrReplaceAll(list, {{"\n]", ",{},\n]"}}),
           absl::StrReplaceAll(list, {{"\n]", ","}}),
           absl::StrReplaceAll(
               list, {{":3.5", R"(:"35e-1")"}, {R"("pid":1)", R"("pid":"1")"}}),
           absl::StrReplaceAll(list,
                               {{"}", R"(,"args":{"ts":NaN,"x":[{}]}})"}}),
           absl::StrCat(
               R"({"a": {"traceEvents": [1]}, "b": "\"traceEvents\\", )",
               R"("c": ")", std::string(300'000, 'x'), R"(", )",
               object.substr(1)),
       }) {
    ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(text));
    EXPECT_THAT(Outline(run.trace, 0),
                ElementsAre("whole trace 10000", " a* 10000", "  b* 3500"))
        << text.substr(0, 200);
  }
}

TEST(ChromeText, ACutKeepsExactlyTheCompleteEvents) {
  const std::string event = X("c", R"(\u00e9\ud83d\ude00\n)", 1.25, 2, 1,
                              R"(,"args":{"a":[true,null,-1e3]})");
  const std::string text = R"({"traceEvents":)" + List({event, event, event});
  for (size_t size = text.find("}}") + 2; size < text.rfind(']'); ++size) {
    const std::string cut = text.substr(0, size);
    size_t complete = 0;
    for (size_t at = 0; (at = cut.find("}}", at + 1)) != std::string::npos;) {
      ++complete;
    }
    ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(cut));
    EXPECT_EQ(run.trace.durations.size(), complete + 1) << cut;
    EXPECT_THAT(run.trace.warnings, Contains(HasSubstr("cut short"))) << cut;
    EXPECT_EQ(run.run.failure_count(), 1) << cut;
  }
}

TEST(ChromeText, EventsSurviveTheEdgesOfTheWindowAndACutGzip) {
  std::vector<std::string> events;
  events.reserve(9001);
  for (int i = 0; i < 9000; ++i) {
    events.push_back(X("", R"(\"\ud83d\ude00)", 10 * i, 1 + i % 7));
  }
  events.push_back(
      X("", "big", 0, 0, 2, R"(,"x":")" + std::string(500'000, 'y') + "\""));
  ASSERT_OK_AND_ASSIGN(LoadedRun run, Import(List(events)));
  EXPECT_THAT(SelfTimes(run, 0),
              ElementsAre(Pair("\"😀", 35'995'000), Pair("big", 0)));

  const std::string packed = Gzip(List(events));
  ASSERT_OK_AND_ASSIGN(run, Import(packed.substr(0, packed.size() / 2)));
  EXPECT_GT(run.trace.durations.size(), 3000);
  EXPECT_THAT(run.trace.warnings, Contains("the gzip data is cut short"));
}

TEST(ChromeText, ADamagedEventCostsOnlyItself) {
  // ONNX Runtime does not escape a quote in a node's name.
  ASSERT_OK_AND_ASSIGN(
      const LoadedRun run,
      Import(List({Node("a", 0, 1, 2), Node("say \"hi\"", 1, 3, 2),
                   Node("b", 2, 5, 2), "a log line",
                   X("Session", "model_run", 0, 9)})));
  EXPECT_THAT(Outline(run.trace, 0),
              ElementsAre("model_run 9000", " a_kernel_time* 2000",
                          " b_kernel_time* 2000"));
  EXPECT_THAT(run.trace.warnings,
              ElementsAre(::testing::AllOf(HasSubstr("skipped 2 entries"),
                                           HasSubstr("say \"hi\""))));
}

TEST(ChromeText, SaysWhatIsWrong) {
  EXPECT_FAILS(Import("[]"), kInvalidArgument, "has 0 events");
  EXPECT_FAILS(Import(R"({"traceEvents": 3})"), kInvalidArgument,
               "no \"traceEvents\" list");
  EXPECT_FAILS(Import(R"([{"ph":"X","ts":"1,5","dur":1}])"), kInvalidArgument,
               "1 event without a \"ts\"");
  EXPECT_FAILS(Import(R"([{"ph":"X","args":)" + std::string(100'000, '[')),
               kInvalidArgument, "nests deeper than the limit of 512");
  EXPECT_FAILS(Import(List({X("", std::string(70'000, 'n'), 0, 1)})),
               kInvalidArgument, "longer than the limit of 64");
  EXPECT_FAILS(Import(R"([{"ph":"X","x":")" + std::string(40 * kMiB, 'x')),
               kInvalidArgument, "larger than the limit of 16");
  EXPECT_FAILS(
      Import(List({X("", "infer", 0, 1)}), {.inference_span = "Infer"}),
      kInvalidArgument, "(the longest: \"infer\")");
  const std::string list = List({X("", "a", 0, 1)});
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(list + list));
  EXPECT_THAT(run.trace.warnings, Contains(HasSubstr("more events follow")));
}

TEST(ChromeEvents, PairsEdgesAndKeepsCounters) {
  ASSERT_OK_AND_ASSIGN(const LoadedRun run, Import(R"([
      {"ph":"E","ts":-9},
      {"ph":"E","name":"outer","ts":5},
      {"ph":"B","name":"outer","ts":-5},
      {"ph":"B","name":"none","ts":1}, {"ph":"E","ts":1},
      {"ph":"B","name":"never ends","ts":2},
      {"ph":"b","name":"wait","id":1,"ts":0},
      {"ph":"b","name":"wait","id2":{"local":"2"},"ts":1},
      {"ph":"e","name":"wait","id":1,"ts":3},
      {"ph":"e","name":"wait","id2":{"local":"2"},"ts":9},
      {"ph":"C","name":"heap","ts":1,"args":{"used":"7.5","note":"x"}},
      {"ph":"O","ts":1}, {"ph":"i","ts":1}])"));
  EXPECT_THAT(Outline(run.trace, 0),
              ElementsAre("whole trace 10000", " outer* 10000", "  none* 0"));
  EXPECT_THAT(Outline(run.trace, 1), ElementsAre("wait 3000", "wait 8000"));
  EXPECT_EQ(run.trace.starts[0], 0);
  ASSERT_EQ(run.trace.counters.size(), 1);
  EXPECT_EQ(run.trace.counters[0].name, "heap used");
  EXPECT_EQ(run.trace.counters[0].samples.at(0).value, 7.5);
  EXPECT_THAT(run.trace.warnings,
              ElementsAre(HasSubstr("2 events with a begin and no end"),
                          HasSubstr("1 event of a phase"),
                          HasSubstr("--inference-span")));
}

// Adds a random tree of slices that fills `start` to `end`.
void AddTree(int start, int end, int depth, std::mt19937* random,
             std::vector<std::string>* events,
             std::map<std::string, uint64_t>* self) {
  const std::string name = absl::StrCat("op", (*random)() % 5);
  events->push_back(X("", name, start, end - start));
  int own = end - start;
  for (int at = start; depth < 4 && end - at > 2;) {
    const int length = 1 + static_cast<int>((*random)() % (end - at - 1));
    if ((*random)() % 3 != 0) {
      AddTree(at, at + length, depth + 1, random, events, self);
      own -= length;
    }
    at += length;
  }
  (*self)[name] += uint64_t{1000} * own;
}

TEST(ChromeEvents, SelfTimesAreThoseOfTheTreeInAnyOrder) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> events = {X("", "run", 0, 1000)};
    std::map<std::string, uint64_t> self;
    AddTree(0, 1000, 0, &random, &events, &self);
    for (size_t i = 1; i < events.size(); ++i) {
      std::swap(events[i], events[random() % (i + 1)]);
    }
    ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                         Import(List(events), {.inference_span = "run"}));
    EXPECT_EQ(SelfTimes(run, 0), self) << "seed " << seed;
  }
}

TEST(OnnxRuntime, OverlappingRunsKeepTheirOwnNodes) {
  ASSERT_OK_AND_ASSIGN(
      const LoadedRun run,
      Import(List({X("Node", "a_fence_before", 10, 0), Node("z", 1, 10, 0),
                   Node("a", 0, 10, 9), X("Session", "model_run", 10, 9),
                   Node("z", 1, 13, 0, 2), Node("a", 0, 13, 5, 2),
                   X("Session", "model_run", 12, 5, 2)})));
  EXPECT_THAT(SelfTimes(run, 0), ElementsAre(Pair("a_kernel_time", 9000),
                                             Pair("z_kernel_time", 0)));
  // Rounding has this node outlast its run by a microsecond.
  EXPECT_THAT(Outline(run.trace, 1),
              ElementsAre("model_run 5000", " z_kernel_time* 0",
                          " a_kernel_time* 5000"));
  EXPECT_EQ(run.index->operators.size(), 2);
  EXPECT_THAT(run.trace.warnings, IsEmpty());
}

TEST(OnnxRuntime, ParallelNodesAreNotAddedUp) {
  ASSERT_OK_AND_ASSIGN(const LoadedRun run,
                       Import(List({Node("a", 0, 1, 8), Node("b", 1, 2, 7, 2),
                                    X("Session", "model_run", 0, 10)})));
  EXPECT_THAT(Outline(run.trace, 0),
              ElementsAre("model_run 10000", " a_kernel_time*~ 8000",
                          " b_kernel_time*~ 7000"));
  EXPECT_THAT(run.trace.warnings, ElementsAre(HasSubstr("several threads")));
}

TEST(OnnxRuntime, LaunchesShareALayoutAndTakeTheMethodLabel) {
  const auto launch = [](int tid) {
    return List(
        {Node("a", 0, 1, tid, tid), X("Session", "model_run", 0, 9, tid)});
  };
  ASSERT_OK_AND_ASSIGN(const LoadedRun first, Import(launch(3)));
  ASSERT_OK_AND_ASSIGN(const LoadedRun second, Import(launch(4)));
  EXPECT_TRUE(*first.trace.layout == *second.trace.layout);
  EXPECT_EQ(first.run.latencies(0).method(), "model_run");
  ASSERT_OK_AND_ASSIGN(const LoadedRun named,
                       Import(launch(3), {.method = "forward"}));
  EXPECT_EQ(named.run.latencies(0).method(), "forward");
}

TEST(PyTorch, AKernelGoesWithTheStepThatLaunchedIt) {
  ASSERT_OK_AND_ASSIGN(
      const LoadedRun run,
      Import(List({X("cpu_op", "aten::linear", 1, 8),
                   X("cpu_op", "aten::addmm", 2, 6),
                   X("cuda_runtime", "launch", 3, 1, 1, Correlation(7)),
                   X("kernel", "gemm", 12, 30, 9, Correlation(7)),
                   X("gpu_user_annotation", "ProfilerStep#1", 12, 30, 9),
                   X("user_annotation", "ProfilerStep#1", 0, 10),
                   X("user_annotation", "ProfilerStep#2", 10, 10),
                   X("cpu_op", "backward", 11, 5, 2),
                   X("user_annotation", "ProfilerStep#3", 20, 1)})));
  EXPECT_THAT(
      Outline(run.trace, 0),
      ElementsAre("ProfilerStep 10000", " aten::linear* 8000",
                  "  aten::addmm* 6000", "   launch 1000", "    gemm*~ 30000"));
  EXPECT_THAT(SelfTimes(run, 0), ElementsAre(Pair("aten::addmm", 6000),
                                             Pair("aten::linear", 2000)));
  EXPECT_THAT(Outline(run.trace, 1),
              ElementsAre("ProfilerStep 10000", " backward* 5000"));
  EXPECT_EQ(run.run.inference_count(), 2);
  ASSERT_EQ(run.run.latencies_size(), 2);  // The steps are one series.
  EXPECT_EQ(run.run.latencies(1).phase(), v1::PHASE_STEADY);
}

}  // namespace
}  // namespace fleetprof::testing
