// Imports recordings of 200 MB, beside libyaml's event parser alone on the same
// file, and times the recorder.
//
//   calls_bench [MEGABYTES]

#include <yaml.h>

#include <cstdio>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "analysis/load_run.h"
#include "base/file.h"
#include "bench/support/child_cost.h"
#include "bench/support/must.h"
#include "bench/support/result.h"
#include "fleetprof/call_recorder.h"
#include "schema/source/submission.h"

namespace fleetprof::bench {
namespace {

constexpr int kRounds = 3;

// Records calls with an input of `input_bytes` until the folder is that large.
void Record(const std::string& folder, size_t bytes, size_t input_bytes) {
  std::minstd_rand random;  // NOLINT(cert-msc*): the same file every time.
  std::string data(input_bytes, '\0');
  for (char& byte : data) byte = static_cast<char>(random());
  const auto tensor = [&data](size_t size) {
    return CallValue::Tensor(CallElement::kFloat32,
                             {1, static_cast<int64_t>(size / 4)}, data.data(),
                             size);
  };
  std::filesystem::remove_all(folder);
  CallRecorder recorder({.folder = folder, .max_bytes = 2 * bytes});
  CallContext context = recorder.NewContext();
  context.LoadModule("model", "weights");
  while (recorder.stats().folder_bytes < bytes) {
    PendingCall call = context.BeginCall("model.forward");
    if (!call) Abandon("the recorder stopped");
    call.SetArguments({tensor(input_bytes), CallValue::Integer(7)});
    call.Finish({tensor(input_bytes / 16)});
  }
}

void ParseBare(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  yaml_parser_t parser;
  if (file == nullptr || yaml_parser_initialize(&parser) == 0) {
    Abandon("cannot open " + path);
  }
  yaml_parser_set_input_file(&parser, file);
  for (bool ended = false; !ended;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0)
      Abandon("cannot parse " + path);
    ended = event.type == YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
  }
  yaml_parser_delete(&parser);
  if (std::fclose(file) != 0) Abandon("cannot read " + path);
}

// Packs the folder as `push` does, and checks every value as the server does.
void Import(const std::string& folder) {
  const LoadedRun run = Must(LoadRun(Must(SubmissionReader({}).Read(folder))));
  if (run.run.event_count() == 0) Abandon("the import found no calls");
}

// Gives the cost of the import.
ChildCost CompareSpeed(const std::string& name, const std::string& folder,
                       size_t bytes, size_t input_bytes) {
  ChildCost().Measure([&] { Record(folder, bytes, input_bytes); });
  const std::string stream = folder + "/calls.yaml";
  ChildCost bare;
  ChildCost ours;
  for (int round = 0; round < kRounds; ++round) {
    bare.Measure([&] { ParseBare(stream); });
    ours.Measure([&] { Import(folder); });
  }
  const double megabytes =
      static_cast<double>(std::filesystem::file_size(stream)) / 1e6;
  Report({.name = absl::StrFormat("import a %.0f MB recording of %s", megabytes,
                                  name),
          .ours = megabytes / ours.cpu_seconds,
          .unit = "MB/s",
          .baseline_name = "libyaml's bare parse",
          .baseline = megabytes / bare.cpu_seconds,
          .target = 0.5});
  return ours;
}

void TimeRecorderWhenOff() {
  constexpr int kCalls = 100'000'000;
  ChildCost cost;
  cost.Measure([] {
    CallContext off;
    CallContext* volatile context = &off;
    for (int i = 0; i < kCalls; ++i) {
      if (context->BeginCall("model.forward")) Abandon("it is recording");
    }
  });
  Report({.name = "a call with the recorder off",
          .ours = 1e9 * cost.cpu_seconds / kCalls,
          .unit = "ns",
          .goal = Goal::kAtMost,
          .target = 10});
}

void Run(size_t bytes) {
  constexpr size_t kImageBytes = size_t{3} * 224 * 224 * 4;
  const TempFolder temporary = Must(TempFolder::Create());
  const std::string folder = temporary.path() + "/recording";
  CompareSpeed("64-byte tensors", folder, bytes, 64);
  CompareSpeed("2 KiB tensors", folder, bytes, 2048);
  const ChildCost whole = CompareSpeed("images", folder, bytes, kImageBytes);

  ChildCost().Measure([&] { Record(folder, bytes / 10, kImageBytes); });
  ChildCost tenth;
  tenth.Measure([&] { Import(folder); });
  Report({.name = "peak memory to import the recording of images",
          .ours = whole.peak_bytes / 1e6,
          .unit = "MB",
          .baseline_name = "a tenth as many of the same frames",
          .baseline = tenth.peak_bytes / 1e6,
          .goal = Goal::kAtMost,
          .target = 1.2});
  TimeRecorderWhenOff();
}

}  // namespace
}  // namespace fleetprof::bench

int main(int argc, char** argv) {
  size_t megabytes = 200;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtoi(argv[1], &megabytes)) ||
      megabytes < 10) {
    fleetprof::bench::Abandon("usage: calls_bench [MEGABYTES, 10 or more]");
  }
  fleetprof::bench::Run(megabytes * 1'000'000);
  return 0;
}
