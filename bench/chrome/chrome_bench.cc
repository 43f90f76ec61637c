// Imports traces of 200 MB in the styles of four writers, beside RapidJSON's
// streaming parse of the same file with a handler that does nothing.
//
//   chrome_bench [MEGABYTES]

#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>

#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/file.h"
#include "bench/support/child_cost.h"
#include "bench/support/must.h"
#include "bench/support/result.h"
#include "schema/formats/decode.h"

namespace fleetprof::bench {
namespace {

constexpr int kRounds = 3;
constexpr int kOperators = 200;

// Writes one inference at a time, and counts the spans that it should become.
struct Writer {
  int64_t Duration() { return 5 + static_cast<int64_t>(random() % 400); }

  std::string text;
  int64_t time = 1;
  size_t spans = 0;
  size_t inferences = 0;
  std::minstd_rand random;  // NOLINT(cert-msc*): the same file every time.
};

void WriteOnnxRuntime(Writer* out, size_t padding) {
  const int64_t start = out->time;
  for (int i = 0; i < kOperators; ++i) {
    const int64_t duration = out->Duration();
    absl::StrAppendFormat(
        &out->text,
        R"({"cat" : "Node","pid" :97183,"tid" :97190,"dur" :%d,"ts" :%d,)"
        R"("ph" : "X","name" :"/layer%d/Conv_kernel_time","args" : {)"
        R"("op_name" : "Conv","provider" : "CPUExecutionProvider",)"
        R"("node_index" : "%d","output_size" : "802816",)"
        R"("output_type_shape" : [{"float":[1,64,56,56]}],)"
        R"("thread_scheduling_stats" : "%s"}},)"
        "\n",
        duration, out->time + 1, i, i, std::string(padding, 'x'));
    out->time += duration + 2;
  }
  absl::StrAppendFormat(
      &out->text,
      R"({"cat" : "Session","pid" :97183,"tid" :97190,"dur" :%d,"ts" :%d,)"
      R"("ph" : "X","name" :"model_run","args" : {}},)"
      "\n",
      out->time - start, start);
  out->time += 10;
  out->spans += kOperators + 1;
}

void WritePyTorch(Writer* out) {
  const auto slice = [out](const char* category, const std::string& name,
                           int64_t start, int64_t duration) {
    absl::StrAppendFormat(&out->text, R"(
  {
    "ph": "X", "cat": "%s", "name": "%s", "pid": 597913, "tid": 597913,
    "ts": %d.407, "dur": %d.024,
    "args": {
      "External id": %d,"Record function id": 0, "Ev Idx": %d
    }
  },)",
                          category, name, 4203669604595 + start, duration,
                          out->spans + 1, out->spans);
    ++out->spans;
  };
  const int64_t start = out->time;
  for (int i = 0; i < kOperators; ++i) {
    const int64_t duration = out->Duration();
    slice("cpu_op", absl::StrCat("aten::linear", i % 20), out->time + 1,
          duration);
    slice("cpu_op", "aten::addmm", out->time + 2, duration - 2);
    out->time += duration + 2;
  }
  slice("user_annotation", absl::StrCat("ProfilerStep#", out->inferences),
        start, out->time - start);
  ++out->spans;  // The step is also an inference.
  out->time += 10;
}

void WriteFvp(Writer* out) {
  for (int i = 1; i <= kOperators; ++i) {
    const int64_t duration = out->Duration();
    absl::StrAppendFormat(
        &out->text,
        R"({"name":"qread","ph":"X","ts":"%d","pid":"CC","tid":"qread",)"
        R"("dur":"%d","args":{"qread":"%d"}},)"
        "\n"
        R"({"name":"axi_enabled_cycles","ph":"X","ts":"%d","pid":"DMA",)"
        R"("tid":"axi_enabled_cycles","dur":"%d"},)"
        "\n",
        out->time, duration, 20 * i, out->time + 1, duration - 2);
    out->time += duration;
  }
  out->spans += kOperators + 1;
}

// Short events with no arguments leave the parser least to do.
void WriteTerse(Writer* out) {
  if (out->inferences == 0) ++out->spans;  // The whole trace.
  for (int i = 0; i < kOperators; ++i) {
    const int64_t duration = out->Duration();
    absl::StrAppendFormat(
        &out->text,
        R"({"name":"op%d","cat":"app","ph":"X","ts":%d,"dur":%d,"pid":1,)"
        R"("tid":1},)",
        i, out->time, duration);
    out->time += duration;
  }
  out->spans += kOperators;
}

using Style = std::function<void(Writer*)>;

// Returns the number of spans.
size_t WriteTrace(const std::string& path, size_t bytes, const Style& style) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) Abandon("cannot create " + path);
  Writer writer = {.text = "{\"traceEvents\": [\n"};
  for (size_t written = 0; written < bytes; ++writer.inferences) {
    style(&writer);
    written += writer.text.size();
    if (written >= bytes) writer.text += "{}]}\n";
    if (std::fputs(writer.text.c_str(), file) < 0)
      Abandon("cannot write " + path);
    writer.text.clear();
  }
  if (std::fclose(file) != 0) Abandon("cannot write " + path);
  return writer.spans;
}

void ParseBare(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) Abandon("cannot open " + path);
  std::vector<char> buffer(65536);
  rapidjson::FileReadStream stream(file, buffer.data(), buffer.size());
  rapidjson::BaseReaderHandler<> handler;
  const bool failed = rapidjson::Reader().Parse(stream, handler).IsError();
  if (std::fclose(file) != 0 || failed) Abandon("cannot parse " + path);
}

void Import(const std::string& path, size_t spans) {
  const Trace trace = Must(DecodePayload(Must(Bytes::Map(path))));
  if (trace.durations.size() != spans) Abandon("the import lost events");
}

void CompareSpeed(const std::string& name, const std::string& path,
                  size_t bytes, const Style& style) {
  const size_t spans = WriteTrace(path, bytes, style);
  ChildCost bare;
  ChildCost ours;
  for (int round = 0; round < kRounds; ++round) {
    bare.Measure([&] { ParseBare(path); });
    ours.Measure([&] { Import(path, spans); });
  }
  const double megabytes = static_cast<double>(bytes) / 1e6;
  Report({.name = absl::StrFormat("import a %.0f MB %s trace", megabytes, name),
          .ours = megabytes / ours.cpu_seconds,
          .unit = "MB/s",
          .baseline_name = "RapidJSON's bare streaming parse",
          .baseline = megabytes / bare.cpu_seconds,
          .target = 0.5});
  Report({.name = absl::StrCat("peak memory for its ", spans, " spans"),
          .ours = ours.peak_bytes / static_cast<double>(spans),
          .unit = "bytes a span",
          .goal = Goal::kAtMost,
          .target = 150});
}

// The same events in ten times the text.
void CompareMemory(const std::string& path, size_t bytes) {
  const auto peak = [&path](size_t size, size_t padding) {
    const size_t spans = WriteTrace(
        path, size, [padding](Writer* out) { WriteOnnxRuntime(out, padding); });
    ChildCost cost;
    cost.Measure([&] { Import(path, spans); });
    return cost.peak_bytes / 1e6;
  };
  Writer sample = {.time = 10'000'000};
  WriteOnnxRuntime(&sample, 0);
  Report({.name = "peak memory for a trace padded to ten times its size",
          .ours = peak(bytes, 9 * sample.text.size() / kOperators),
          .unit = "MB",
          .baseline_name = "the same events unpadded",
          .baseline = peak(bytes / 10, 0),
          .goal = Goal::kAtMost,
          .target = 1.2});
}

void Run(size_t bytes) {
  const TempFolder folder = Must(TempFolder::Create());
  const std::string path = folder.path() + "/trace.json";
  CompareSpeed("ONNX Runtime", path, bytes,
               [](Writer* out) { WriteOnnxRuntime(out, 0); });
  CompareSpeed("PyTorch", path, bytes, WritePyTorch);
  CompareSpeed("FVP", path, bytes, WriteFvp);
  CompareSpeed("terse", path, bytes, WriteTerse);
  CompareMemory(path, bytes);
}

}  // namespace
}  // namespace fleetprof::bench

int main(int argc, char** argv) {
  size_t megabytes = 200;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtoi(argv[1], &megabytes)) ||
      megabytes == 0) {
    fleetprof::bench::Abandon("usage: chrome_bench [MEGABYTES]");
  }
  fleetprof::bench::Run(megabytes * 1'000'000);
  return 0;
}
