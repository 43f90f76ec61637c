#include "analysis/names/names.h"

#include <random>
#include <string>
#include <vector>

#include "analysis/names/files.h"
#include "base/compression.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/limits.h"
#include "gtest/gtest.h"
#include "schema/artifacts/load.h"
#include "schema/etrecord/etrecord.h"
#include "schema/etrecord/graph.h"
#include "schema/etrecord/zip.h"
#include "schema/program/bundle.h"
#include "tests/analysis/programs/runs.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

constexpr char kConvnetDump[] = "examples/samples/convnet_x10.etdp";
constexpr char kConvnetProgram[] = "examples/samples/convnet.pte";
constexpr char kConvnetRecord[] = "examples/samples/convnet.etrecord";
constexpr char kMlpBundle[] = "examples/samples/mlp.bpte";

Attachment ProgramOf(std::vector<ProgramMethod> methods) {
  return FileOf(v1::ARTIFACT_KIND_PROGRAM,
                WriteProgramExtract({std::move(methods)}));
}

absl::Status Fit(const LoadedRun& loaded, const Attachment& file) {
  return CheckFit(loaded.run, *loaded.index, {file});
}

std::string Save(const std::string& name, const std::string& content) {
  std::string path = NewFolder() + "/" + name;
  EXPECT_OK(WriteFile(path, content));
  return path;
}

TEST(NamesTest, ProgramAndRecordNameAnInstruction) {
  ASSERT_OK_AND_ASSIGN(
      const LoadedRun loaded,
      LoadFile(kConvnetDump, {kConvnetProgram, kConvnetRecord}));
  const auto names = NameRun(loaded);
  const uint32_t shape = loaded.trace.layout->blocks.back().shape;
  const EventNames& event =
      names->Of(shape, "", loaded.index->operators[5].key);
  EXPECT_EQ(names->methods()[shape], "forward");
  EXPECT_EQ(event.op, "aten::convolution.out");
  EXPECT_EQ(event.module, "block3.conv");
  EXPECT_EQ(event.source, "models/convnet.py:12");
  EXPECT_EQ(event.shapes.size(), 4);  // Input, weight, bias and output.
  EXPECT_GT(names->PlannedMemory(shape, ""), 0);
}

TEST(NamesTest, ProgramMustHaveTheSameKernelsAndNoMore) {
  LoadedRun loaded = RunOfKernels({"add.out", "mul.out"});
  const auto fit = [&](const std::vector<std::string>& kernels) {
    return Fit(loaded, ProgramOf({MethodOfKernels("forward", kernels)}));
  };
  EXPECT_OK(fit({"add.out", "mul.out"}));
  EXPECT_FAILS(fit({"add.out", "sub.out"}), kInvalidArgument,
               "instruction 1 is mul.out in the run and sub.out in the file");
  EXPECT_FAILS(fit({"add.out"}), kInvalidArgument, "missing in the file");
  EXPECT_FAILS(fit({"add.out", "mul.out", "relu.out"}), kInvalidArgument,
               "2 operators in the run and 3 in the file");
  loaded.run.mutable_context()->set_dropped_events(2);
  EXPECT_OK(fit({"add.out", "mul.out", "relu.out"}));
}

TEST(NamesTest, OnlyTheRawProfilerCutsNames) {
  const std::string kernel = "max_pool2d_with_indices.out";
  const Attachment program = ProgramOf({MethodOfKernels("forward", {kernel})});
  EXPECT_OK(Fit(RunOfKernels({kernel.substr(0, 20)}, "raw-profiler"), program));
  EXPECT_FAILS(Fit(RunOfKernels({kernel.substr(0, 20)}), program),
               kInvalidArgument, "does not fit");
}

TEST(NamesTest, MethodsWithEqualEventsGiveOnlyWhatTheyShare) {
  LoadedRun loaded = RunOfKernels({"add.out"});
  loaded.attachments = {ProgramOf({MethodOfKernels("prefill", {"add.out"}, 128),
                                   MethodOfKernels("decode", {"add.out"}, 1)})};
  const auto names = NameRun(loaded);
  const uint32_t key = loaded.index->operators[0].key;
  EXPECT_EQ(names->methods()[0], "");
  EXPECT_EQ(names->Of(0, "", key), EventNames{.op = "aten::add.out"});
  EXPECT_EQ(names->Of(0, "decode", key).shapes,
            std::vector<std::string>{"float[1]"});
}

TEST(NamesTest, FileThatDoesNotFitNamesNothingAndWarns) {
  ASSERT_OK_AND_ASSIGN(const LoadedRun loaded,
                       LoadFile(kConvnetDump, {kMlpBundle}));
  const auto names = NameRun(loaded);
  EXPECT_TRUE(names->methods().empty());
  ASSERT_EQ(names->warnings().size(), 1);
  EXPECT_EQ(names->warnings()[0].find("mlp.bpte does not fit the run"), 0);
}

TEST(NamesTest, RecordMustDescribeTheProgramThatItComesWith) {
  ASSERT_OK_AND_ASSIGN(const auto right,
                       LoadAttachments({kConvnetProgram, kConvnetRecord}));
  EXPECT_OK(CheckNamingFiles(right));
  ASSERT_OK_AND_ASSIGN(const auto wrong,
                       LoadAttachments({kMlpBundle, kConvnetRecord}));
  EXPECT_FAILS(CheckNamingFiles(wrong), kInvalidArgument,
               "convnet.etrecord does not describe mlp.bpte");
}

TEST(NamesTest, DelegateEventsAreNamedThroughTheInnerMap) {
  TraceBuilder builder("etdump", RawUnit::kUnknown);
  const uint32_t call = builder.Intern(
      {.name = "DELEGATE_CALL", .chain = 0, .role = Role::kDelegateCall});
  const uint32_t inner = builder.Intern({.name = "7",
                                         .chain = 0,
                                         .delegate_id = DelegateId::kInteger,
                                         .role = Role::kDelegateOperator});
  builder.AddSpan({call}, 0, 2);
  builder.AddSpan({inner, 0}, 0, 1);
  ASSERT_OK(builder.EndBlock({}));
  LoadedRun loaded = RunOf(std::move(builder));
  // The graph's member has the name that it had up to ExecuTorch 1.1.
  ASSERT_OK_AND_ASSIGN(
      std::string record,
      WriteZip(
          {{"ETRECORD_V0", ""},
           {"debug_handle_map", R"({"forward": {"0": [1, 2]}})"},
           {"delegate_map",
            R"({"forward": {"0": {"name": "Npu", "delegate_map": {"7": [2]}}}})"},
           {"edge_dialect_exported_program", R"({"nodes": [
         {"target": "a", "limit": -Infinity, "metadata":
          {"debug_handle": "1", "nn_module_stack": "k,,M;k,up,U;k,up.x,X"}},
         {"target": "b", "metadata":
          {"debug_handle": "2", "nn_module_stack": "k,,M;k,up,U;k,up.y,Y"}}]})"}}));
  loaded.attachments = {FileOf(v1::ARTIFACT_KIND_ETRECORD, std::move(record))};
  const auto names = NameRun(loaded);
  EXPECT_EQ(
      names->Of(0, "", call),
      (EventNames{.backend = "Npu", .module = "up", .op_types = {"a", "b"}}));
  EXPECT_EQ(
      names->Of(0, "", inner),
      (EventNames{.backend = "Npu", .module = "up.y", .op_types = {"b"}}));
}

TEST(NamesTest, RecordNeedNotKnowTheCopiesThatSaveAModelsState) {
  ASSERT_OK_AND_ASSIGN(
      std::string zip,
      WriteZip({{"ETRECORD_V0", ""},
                {"debug_handle_map", R"({"forward": {"0": 1}})"}}));
  const Attachment record = FileOf(v1::ARTIFACT_KIND_ETRECORD, std::move(zip));
  EXPECT_OK(Fit(RunOfKernels({"add.out", "copy_"}), record));
  EXPECT_FAILS(Fit(RunOfKernels({"add.out", "mul.out"}), record),
               kInvalidArgument, "instruction 1 is mul.out");
}

TEST(NamesTest, CacheReadsTheFilesOfALayoutOnce) {
  ASSERT_OK_AND_ASSIGN(const LoadedRun loaded,
                       LoadFile(kConvnetDump, {kConvnetProgram}));
  int reads = 0;
  NameCache cache([&](const v1::Artifact&) {
    ++reads;
    return loaded.attachments[0];
  });
  ASSERT_OK_AND_ASSIGN(const auto first, cache.For(loaded.view()));
  ASSERT_OK_AND_ASSIGN(const auto second, cache.For(loaded.view()));
  EXPECT_EQ(first, second);
  EXPECT_EQ(reads, 1);
}

TEST(AttachmentsTest, LargeProgramBecomesAnExtractUnderItsOwnHash) {
  const std::string whole = Slurp(kConvnetProgram) + std::string(5 * kMiB, 'w');
  ASSERT_OK_AND_ASSIGN(const auto files,
                       LoadAttachments({Save("big.pte", whole)}));
  EXPECT_LT(files[0].content.size(), 8 * kKiB);
  EXPECT_EQ(files[0].artifact.program_sha256(), Sha256Hex(whole));
  EXPECT_TRUE(*ReadProgram(files[0].content.view()) == *ReadProgram(whole));
}

TEST(AttachmentsTest, RecordLosesItsPicklesAndGzipChangesNothing) {
  ASSERT_OK_AND_ASSIGN(const auto plain, LoadAttachments({kConvnetRecord}));
  ASSERT_OK_AND_ASSIGN(
      const auto zipped,
      LoadAttachments({Save("record.bin.gz", Gzip(Slurp(kConvnetRecord)))}));
  EXPECT_EQ(plain[0].artifact.sha256(), zipped[0].artifact.sha256());
  ASSERT_OK_AND_ASSIGN(const ZipMembers members,
                       ReadZip(
                           plain[0].content.view(),
                           [](absl::string_view) { return true; }, kMiB));
  std::string names;
  for (const auto& [name, content] : members) names += name + " ";
  EXPECT_EQ(names,
            "ETRECORD_V0 debug_handle_map delegate_map "
            "edge_dialect_exported_program/forward ");
}

TEST(AttachmentsTest, MistakesAreNamed) {
  const auto load = [](const std::string& name, const std::string& content) {
    return LoadAttachments({Save(name, content)});
  };
  EXPECT_FAILS(load("m.pte", ""), kInvalidArgument, "m.pte: the file is empty");
  EXPECT_FAILS(load("m.pte", Slurp(kConvnetProgram).substr(0, 900)),
               kInvalidArgument, "cut short");
  EXPECT_FAILS(load("m.etrecord", Slurp(kConvnetRecord).substr(0, 900)),
               kInvalidArgument, "cut short");
  EXPECT_FAILS(load("m.bpte", "version https://git-lfs.github.com/spec/v1\n"),
               kInvalidArgument, "Git LFS");
  EXPECT_FAILS(load("m.zip", *WriteZip({{"a", "b"}})), kInvalidArgument,
               "not an ETRecord");
  EXPECT_FAILS(LoadAttachments({kConvnetDump}), kInvalidArgument,
               "a run of its own");
  EXPECT_FAILS(LoadAttachments({kConvnetProgram, kMlpBundle}), kInvalidArgument,
               "different programs");
  std::string deep;
  for (int i = 0; i < 1000; ++i) deep += R"({"a":)";
  EXPECT_FAILS(ReadGraph(deep), kInvalidArgument, "nested");
}

TEST(AttachmentsTest, DamagedBundlesAreReadOrRefused) {
  const std::string sound = Slurp(kMlpBundle);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string bytes = sound;
    for (int i = 0; i < 4; ++i)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    const absl::Status status =
        ReadNamingFile(FileOf(v1::ARTIFACT_KIND_BUNDLE, bytes)).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << status;
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 100);
}

TEST(NamesTest, EachDumpOfTheCorpusFitsItsOwnModelAlone) {
  SKIP_WITHOUT_CORPUS();
  const std::vector<std::pair<std::string, std::string>> models = {
      {"cond", "cond_both_branches"},
      {"convnet", "convnet_x10"},
      {"encoder", "encoder_x1"},
      {"map_loop", "map_loop_x3"},
      {"mixed_types", "mixed_types_debug_outputs"},
      {"mlp", "mlp_x1"},
      {"mlp", "mlp_v0_2_0_x10"},
      {"mlp", "mlp_v0_4_0_x10"},
      {"mlp", "mlp_allocations_x3"},
      {"split_xnnpack", "split_xnnpack_x10"},
      {"two_methods", "two_methods_x5"}};
  for (const char* suffix : {".pte", ".etrecord"}) {
    for (const std::string& path : CorpusFiles("bundled", suffix)) {
      if (path.find("convnet_") != std::string::npos)
        continue;  // Same kernels.
      ASSERT_OK_AND_ASSIGN(const auto files, LoadAttachments({path}));
      for (const auto& [model, dump] : models) {
        ASSERT_OK_AND_ASSIGN(
            const LoadedRun loaded,
            LoadFile(CorpusPath("etdump/" + dump + ".etdp"), {}));
        const absl::Status fit = Fit(loaded, files[0]);
        EXPECT_EQ(fit.ok(), files[0].artifact.name() == model + suffix)
            << path << " and " << dump << ": " << fit;
      }
    }
  }
}

}  // namespace
}  // namespace fleetprof::testing
