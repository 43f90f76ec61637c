#include "analysis/calls/calls.h"

#include <bit>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <new>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/file.h"
#include "fleetprof/call_recorder.h"
#include "fleetprof/call_replay.h"
#include "schema/calls/folder.h"
#include "schema/calls/format.h"
#include "schema/calls/reader.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

absl::StatusOr<v1::ListCallsResponse> List(const Bytes& payload) {
  v1::Run run;
  run.set_format(kCallsFormatName);
  return ListCalls(run, payload, {});
}

absl::StatusOr<v1::ListCallsResponse> ListFolder(const std::string& folder) {
  ASSIGN_OR_RETURN(const auto recording, calls::PackRecording(folder, false));
  return List(recording.payload);
}

// The one argument of a call, from its YAML.
absl::StatusOr<v1::RecordedValue> Argument(const std::string& yaml) {
  ASSIGN_OR_RETURN(const auto answer,
                   List(Bytes("type: call\nfunction: m.f\nargs:\n- " + yaml +
                              "\n---\ntype: context_load\n")));
  return answer.calls(0).args(0);
}

std::string Elements(const std::string& yaml) {
  const auto value = Argument(yaml);
  if (!value.ok()) return std::string(value.status().message());
  return absl::StrCat(value->type(), " ", absl::StrJoin(value->values(), " "));
}

std::vector<std::string> Names(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

CallValue Octets(const std::string& bytes) {
  return CallValue::Tensor(CallElement::kUint8, {std::ssize(bytes)},
                           bytes.data(), bytes.size());
}

void Record(CallContext& context, const std::vector<CallValue>& values) {
  PendingCall call = context.BeginCall("m.echo");
  call.SetArguments(values);
  call.Finish(values);
}

// Gives back its arguments, and fails a call of any other function.
class Echo : public CallExecutor {
 public:
  void ResetContext() override { modules.clear(); }
  CallError LoadModule(const ReplayModule& module) override {
    modules.emplace_back(module.bytes);
    return {};
  }
  CallError Call(const std::string& function,
                 const std::vector<CallValue>& arguments,
                 std::vector<CallValue>* results) override {
    seen.push_back(absl::StrJoin(modules, "+"));
    if (function != "m.echo") return "no such function";
    *results = arguments;
    return {};
  }

  std::vector<std::string> modules;
  std::vector<std::string> seen;  // The modules at each call.
};

ReplayReport ReplayText(const std::string& yaml,
                        const ReplayOptions& options = {}) {
  const std::string folder = NewFolder();
  EXPECT_OK(WriteFile(folder + "/calls.yaml", yaml));
  Echo echo;
  ReplayReport report = Replay(folder, echo, options);
  EXPECT_THAT(Names(folder), ElementsAre("calls.yaml"));
  return report;
}

TEST(CallRecorder, IsOffUnlessAsked) {
  unsetenv("FLEETPROF_SAVE_CALLS");
  CallRecorder recorder;
  CallContext context = recorder.NewContext();
  context.LoadModule("m", "bytes");
  EXPECT_FALSE(recorder.enabled());
  EXPECT_FALSE(context.BeginCall("m.f"));
}

TEST(CallRecorder, OverwritesNothingAndSavesEqualModulesOnce) {
  const std::string folder = NewFolder() + "/new";
  std::string first;
  for (const char* bytes : {"one", "two", "one", "....ET12"}) {
    CallContext context = CallRecorder({.folder = folder}).NewContext();
    context.LoadModule("m", bytes);
    Record(context, {});
    if (first.empty()) first = Slurp(folder + "/calls.yaml");
  }
  EXPECT_EQ(Slurp(folder + "/calls.yaml"), first);
  EXPECT_THAT(
      Names(folder),
      UnorderedElementsAre("calls.yaml", "calls__1.yaml", "calls__2.yaml",
                           "calls__3.yaml", "m.vmfb", "m__1.vmfb", "m.pte"));
  Echo echo;
  EXPECT_EQ(Replay(folder, echo).matched_calls, 4);
  EXPECT_THAT(echo.seen, ElementsAre("one", "two", "one", "....ET12"));
}

TEST(CallRecorder, SamplesAndStopsAtItsBudget) {
  const std::string folder = NewFolder();
  std::vector<std::string> warnings;
  CallRecorder recorder(
      {.folder = folder,
       .sample_every = 3,
       .max_bytes = 1000,
       .on_warning = [&](const std::string& why) { warnings.push_back(why); }});
  CallContext context = recorder.NewContext();
  for (int i = 0; i < 100; ++i) Record(context, {CallValue::Integer(i)});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("size budget")));
  EXPECT_LE(fs::file_size(folder + "/calls.yaml"), 1000);
  ASSERT_OK_AND_ASSIGN(const auto answer, ListFolder(folder));
  EXPECT_THAT(answer.warnings(), IsEmpty());
  ASSERT_GT(answer.calls_size(), 5);
  EXPECT_EQ(answer.calls_size(), recorder.stats().recorded_calls);
  for (const auto& call : answer.calls()) {
    EXPECT_EQ(call.args(0).values(0), 3 * call.index());
  }
}

TEST(CallRecorder, NoFaultReachesTheApp) {
  const std::string folder = NewFolder();
  std::vector<std::string> warnings;
  const auto note = [&](const std::string& why) { warnings.push_back(why); };
  CallContext context =
      CallRecorder({.folder = folder, .on_warning = note}).NewContext();
  Record(context, {CallValue::Tensor(CallElement::kInt32, {9}, "ab", 2)});
  Record(context, {CallValue::Tensor(CallElement::kInt8, {-1}, nullptr, 0)});
  Record(context, {CallValue::Tensor(CallElement{99}, {1}, "ab", 2)});
  Record(context, {CallValue::Tensor(CallElement::kInt8, {2}, "ab", 2, {9})});
  Record(context, {CallValue::Integer(300, 8)});
  context.BeginCall("m.dropped");
  ASSERT_OK_AND_ASSIGN(const auto answer, ListFolder(folder));
  ASSERT_EQ(answer.calls_size(), 1);
  EXPECT_EQ(answer.calls(0).error(), "the call was abandoned");

  EXPECT_FALSE(
      CallRecorder({.folder = folder + "/calls.yaml/x", .on_warning = note})
          .NewContext());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("was not recorded"),
                                    HasSubstr("no longer recorded")));
}

TEST(CallRecorder, AnExceptionStopsTheRecorderAndNotTheApp) {
  CallRecorder recorder(
      {.folder = NewFolder(),
       .on_warning = [](const std::string&) { throw std::bad_alloc(); }});
  CallContext context = recorder.NewContext();
  Record(context, {CallValue::Integer(1)});
  Record(context, {CallValue::Integer(300, 8)});
  EXPECT_FALSE(context.BeginCall("m.echo"));
  EXPECT_EQ(recorder.stats().recorded_calls, 1);
  EXPECT_THAT(recorder.stats().stop_reason, HasSubstr("bad_alloc"));
}

TEST(CallRecorder, ThreadsWriteWholeFramesThatReplay) {
  const std::string folder = NewFolder();
  {
    CallContext context = CallRecorder({.folder = folder}).NewContext();
    EXPECT_TRUE(calls::IsBeingRecorded(folder));
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int seed = 0; seed < 4; ++seed) {
      threads.emplace_back([&context, seed] {
        std::mt19937_64 random(seed);
        for (int i = 0; i < 50; ++i) {
          std::string bytes(random() % 300, '\0');
          for (char& byte : bytes) byte = static_cast<char>(random());
          Record(context,
                 {Octets(bytes),
                  CallValue::List(
                      {CallValue::Float(std::bit_cast<double>(random())),
                       CallValue::Integer(static_cast<int64_t>(random()))})});
        }
      });
    }
  }
  EXPECT_FALSE(calls::IsBeingRecorded(folder));
  Echo echo;
  EXPECT_EQ(Replay(folder, echo, {.rtol = 0, .atol = 0}).ToText(),
            "Replayed 200 calls: 200 matched, 0 did not, 0 had no recorded "
            "results.\n");
}

TEST(CallReader, ACutAtAnyByteKeepsExactlyTheWholeFrames) {
  const std::string folder = NewFolder();
  CallContext context = CallRecorder({.folder = folder}).NewContext();
  std::vector<size_t> ends = {fs::file_size(folder + "/calls.yaml")};
  for (int i = 0; i < 2; ++i) {
    Record(context, {Octets(std::string(70, 'x')),
                     CallValue::List({CallValue::Float(1.25), CallValue()})});
    ends.push_back(fs::file_size(folder + "/calls.yaml"));
  }
  const std::string text = Slurp(folder + "/calls.yaml");
  for (size_t size = ends[0]; size <= text.size(); ++size) {
    SCOPED_TRACE(text.substr(0, size));
    const auto next = std::upper_bound(ends.begin(), ends.end(), size);
    ASSERT_OK_AND_ASSIGN(const auto answer, List(Bytes(text.substr(0, size))));
    ASSERT_EQ(answer.calls_size(), next - ends.begin() - 1);
    ASSERT_EQ(answer.warnings().empty(), *std::prev(next) == size);
  }
}

TEST(CallReader, ReadsEverySpellingOfATensor) {
  const std::string view = "{type: hal.buffer_view, ";
  for (const auto& [yaml, wanted] : std::map<std::string, std::string>{
           {"!hal.buffer_view 2x2xf32=[1 2][3,4]", "tensor<2x2xf32> 1 2 3 4"},
           {"!hal.buffer_view f16=0.1", "tensor<f16> 0.0999756"},
           {"!hal.buffer_view 3xi8=-2", "tensor<3xi8> -2 -2 -2"},
           {"!hal.buffer_view 2xbf16", "tensor<2xbf16> 0 0"},
           {"!hal.buffer_view 2xi1=01 00", "tensor<2xi1> 1 0"},
           {"!hal.buffer 4xi8", "buffer<4xi8> "},
           {"{type: value, i32: 0x10}", "i32 16"},
           {"{type: value, i32: 010}", "i32 8"},
           {"{type: null}", "null "},
           {view + "shape: [&n 1, *n], element_type: 16777224, "
                   "contents: !!binary /wAA}",
            "tensor<1x1xsi8> -1"},
           {view + "shape: 2, element_type: '*8', contents: !!binary AQI=}",
            "tensor<2x*8> 1 2"},
           {view + "shape: 6, element_type: f32, contents_generator: "
                   "!tag:iree:fully_specified_pseudorandom 1}",
            "tensor<6xf32> 0 -3 3 -8 4 3"},
           {view + "shape: 2x2, element_type: i32, contents_generator: "
                   "!tag:iree:identity_matrix ''}",
            "tensor<2x2xi32> 1 0 0 1"}}) {
    EXPECT_EQ(Elements(yaml), wanted);
  }
}

TEST(CallReader, RefusesWhatIsWrongOrAbsurd) {
  std::string bomb = "&a0 {type: 'null'}";
  for (int i = 1; i < 40; ++i) {
    absl::StrAppend(&bomb, "\n- &a", i, " {type: vm.list, items: [*a", i - 1,
                    ", *a", i - 1, "]}");
  }
  for (const auto& [yaml, cause] : std::map<std::string, std::string>{
           {bomb, "expand past the limit"},
           {"&a {type: vm.list, items: [*a]}", "inside its own anchor"},
           {std::string(100'000, '['), "nests deeper"},
           {"!hal.buffer_view 4294967296x4294967296xf32", "larger than"},
           {"!hal.buffer_view 0x99999999999xf32", "larger than"},
           {"!hal.buffer_view -1xf32", "impossible dimension"},
           {"!output.set 2000000000", "index below the limit"},
           {"!hal.buffer_view 3xf32=1 2", "needs 3 elements and has 2"},
           {"!hal.buffer_view si8=200", "not a number of type si8"},
           {"!!python/object/apply:os.system [id]", "must be a mapping"},
           {"{type: hal.buffer_view, shape: 2, element_type: f32, "
            "contents: !!binary AAAA}",
            "needs 8 bytes and has 3"}}) {
    EXPECT_FAILS(Argument(yaml), kInvalidArgument, cause) << yaml.substr(0, 80);
  }
}

TEST(CallReader, OpensNothingOutsideTheFolder) {
  const std::string outside = NewFolder();
  const std::string folder = outside + "/recording";
  fs::create_directory(folder);
  ASSERT_OK(WriteFile(outside + "/secret", "x"));
  fs::create_symlink("../secret", folder + "/link");
  const auto load = [&](const std::string& path) {
    EXPECT_OK(WriteFile(
        folder + "/calls.yaml",
        "type: module_load\nmodule: {type: bytecode, path: " + path + "}\n"));
    return ListFolder(folder);
  };
  for (const std::string& path :
       {std::string("../secret"), outside + "/secret",
        std::string("a/../../secret"), std::string("link")}) {
    EXPECT_FAILS(load(path), kInvalidArgument, "leaves the recording's folder");
  }
  ASSERT_OK_AND_ASSIGN(const auto answer, load("gone.vmfb"));
  EXPECT_THAT(answer.warnings(),
              ElementsAre(HasSubstr("not in the recording")));
}

TEST(CallReplay, JudgesResultsAndFailures) {
  const auto call = [](const std::string& rest) {
    return ReplayText("type: call\n" + rest + "\n");
  };
  const std::string echo =
      "function: m.echo\nargs: [!hal.buffer_view 2xf32=1 2]\n";
  EXPECT_EQ(
      call(echo + "results: [!hal.buffer_view 2xf32=1 2.001]").ExitStatus(), 0);
  EXPECT_THAT(call(echo + "results: [!hal.buffer_view 2xf32=1 2.01]").ToText(),
              HasSubstr("result0: 1 of 2 elements differs: element 1"));
  EXPECT_EQ(call(echo + "results: [!hal.buffer_view 1x2xf32=1 2]").ExitStatus(),
            1);
  EXPECT_EQ(call(echo + "results: []").ExitStatus(), 1);
  EXPECT_EQ(call(echo + "error: it broke").ExitStatus(), 1);
  EXPECT_EQ(call(echo).ExitStatus(), 3);
  EXPECT_EQ(call("function: m.other\nresults: []").ExitStatus(), 1);
  EXPECT_EQ(call("function: m.other\nerror: it broke").ExitStatus(), 0);
  EXPECT_EQ(call("function: m.echo\nargs: [!input.get 0]").ExitStatus(), 2);
}

TEST(CallReplay, FollowsSlotsAndWritesNoFile) {
  const ReplayReport report = ReplayText(R"(type: call
function: m.echo
args: [!input.take 0]
results: [!blackboard.set 4]
---
type: assign
from: [!blackboard.take 4]
to: [!output.push '']
---
type: numpy_save
path: out.npy
arrays: [!output.get 0]
---
type: call
function: m.echo
args: [!output.pop '']
results: [{type: value, i64: 42}]
)",
                                         {.inputs = {CallValue::Integer(42)}});
  EXPECT_EQ(report.matched_calls, 1) << report.ToText();
  EXPECT_EQ(report.unchecked_calls, 1);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("writes no file")));
}

}  // namespace
}  // namespace fleetprof::testing
