#include "schema/executorch_app/reader.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"
#include "schema/results/records.h"
#include "schema/results/test_set.h"

namespace fleetprof {
namespace {

using results::Json;

constexpr absl::string_view kTokenRate = "token_per_sec";
constexpr absl::string_view kModelLoad = "model_load_time(ms)";
constexpr absl::string_view kLlmLoad = "llm_model_load_time(ms)";

struct Meaning {
  absl::string_view given;
  absl::string_view metric;
  absl::string_view unit;
  Better better = Better::kLower;
  double factor = 1;
};

// Apple's megabytes are XCTest's kilobytes divided by 1024.
constexpr auto kMeanings = std::to_array<Meaning>({
    {"avg_inference_latency(ms)", kLatency, "ms"},
    {"trimmean_inference_latency(ms)", "trimmed_mean_latency", "ms"},
    {kModelLoad, kLoad, "ms"},
    {kLlmLoad, kLoad, "ms"},
    {"generate_time(ms)", "generate_time", "ms"},
    {kTokenRate, "decode_rate", "tokens/s", Better::kHigher},
    {"ram_pss_usage(mb)", "pss_growth", "MiB"},
    {"peak_load_mem_usage(mb)", "peak_load_memory", "kB", Better::kLower, 1024},
    {"peak_inference_mem_usage(mb)", "peak_memory", "kB", Better::kLower, 1024},
});

// One record, as the apps write it or as their scripts export it.
struct Figure {
  absl::string_view name;
  std::vector<double> values;
  absl::string_view model;
  absl::string_view backend;
  absl::string_view quantization;
  absl::string_view method;
  absl::string_view device_type;
  bool apple = false;
};

bool IsApple(absl::string_view system) {
  return absl::StartsWithIgnoreCase(system, "iOS") ||
         absl::StartsWithIgnoreCase(system, "iPadOS");
}

absl::StatusOr<Figure> ParseExported(Json record) {
  const Json metric = record["metric"];
  const std::vector<Json> runners = record["runners"].Items();
  const Json runner = runners.empty() ? Json() : runners.front();
  Figure figure = {.name = metric["name"].Text(),
                   .model = record["model"]["name"].Text(),
                   .backend = record["model"]["backend"].Text(),
                   .quantization = record["benchmark"]["dtype"].Text(),
                   .method = metric["extra_info"]["method"].Text(),
                   .device_type = runner["name"].Text(),
                   .apple = IsApple(runner["type"].Text())};
  ASSIGN_OR_RETURN(figure.values, metric.NumbersAt("benchmark_values"));
  return figure;
}

absl::StatusOr<Figure> ParseFigure(Json record) {
  if (record["metric"]["name"].exists()) return ParseExported(record);
  const Json model = record["benchmarkModel"];
  const Json device = record["deviceInfo"];
  const bool apple = IsApple(device["os"].Text());
  ASSIGN_OR_RETURN(const double value, record.NumberAt("actualValue"));
  // On Android "device" is the brand, and "arch" the phone's model.
  return Figure{.name = record["metric"].Text(),
                .values = {value},
                .model = model["name"].Text(),
                .backend = model["backend"].Text(),
                .quantization = model["quantization"].Text(),
                .method = record["method"].Text(),
                .device_type = device[apple ? "device" : "arch"].Text(),
                .apple = apple};
}

class AppReader {
 public:
  AppReader(absl::string_view text, absl::string_view method)
      : text_(text),
        method_(method),
        has_llm_load_(absl::StrContains(text, kLlmLoad)) {
    if (!method_.empty()) return;
    const bool llm = has_llm_load_ || absl::StrContains(text, kTokenRate);
    method_ = llm ? "generate" : "forward";
  }

  absl::StatusOr<Trace> Read() && {
    RETURN_IF_ERROR(results::ReadRecords(
        text_, {.marks = {"actualValue", "benchmarkModel", "benchmark_values"}},
        &tests_, [this](const results::Record& one) { return Add(one.json); }));
    return std::move(tests_).Finish("executorch-benchmark");
  }

 private:
  absl::Status Add(Json record) {
    if (const absl::string_view value = record["actualValue"].Text();
        absl::EndsWith(value, "NaN") || absl::EndsWith(value, "Infinity")) {
      tests_.Warn(absl::StrCat("left out ", record["metric"].Text(),
                               ", which is ", value));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(Figure figure, ParseFigure(record));
    if (figure.name.empty()) return Invalid("the record has no \"metric\"");
    RETURN_IF_ERROR(tests_.Label("model", figure.model));
    RETURN_IF_ERROR(tests_.Label("backend", figure.backend));
    RETURN_IF_ERROR(tests_.Label("device_type", figure.device_type));
    if (figure.name == "FAILURE_REPORT") {
      tests_.FailLaunch("the results hold a FAILURE_REPORT");
      return absl::OkStatus();
    }
    const bool is_status = figure.name == "load_status";
    const bool zero = std::ranges::count(figure.values, 0.0) > 0;
    if (is_status && zero) return absl::OkStatus();

    const results::TestId id = {
        std::string(figure.method.empty() ? method_ : figure.method),
        {{"model", std::string(figure.model)},
         {"backend", std::string(figure.backend)},
         {"quantization", std::string(figure.quantization)}}};
    ASSIGN_OR_RETURN(results::Test* const test, tests_.Find(id));
    test->aggregate = true;
    // A generation that fails leaves the status at 0.
    if (is_status || (figure.name == kTokenRate && zero)) {
      test->failed = true;
      tests_.Warn(absl::StrCat(id.name, " failed: ", figure.name, " is ",
                               absl::StrJoin(figure.values, ", ")));
      return absl::OkStatus();
    }
    return AddValues(std::move(figure), test);
  }

  absl::Status AddValues(Figure figure, results::Test* test) {
    const auto* known =
        std::ranges::find(kMeanings, figure.name, &Meaning::given);
    if (known == kMeanings.end()) {
      return tests_.Add(
          test, OwnMetricName(figure.name), std::move(figure.values),
          absl::EndsWith(figure.name, "(ms)") ? "ms" : "", Better::kUnknown);
    }
    absl::string_view metric = known->metric;
    // Apple's rate has the prompt's time in it.
    if (figure.name == kTokenRate && figure.apple) metric = "token_rate";
    if (figure.name == kModelLoad && has_llm_load_) metric = "module_load";
    for (double& value : figure.values) value *= known->factor;
    return tests_.Add(test, metric, std::move(figure.values), known->unit,
                      known->better);
  }

  const absl::string_view text_;
  absl::string_view method_;  // For records that name none.
  const bool has_llm_load_;
  results::TestSet tests_;
};

bool IsAppResults(absl::string_view head) {
  return results::HasKeys(head, {"metric", "actualValue"}) ||
         results::HasKeys(head, {"metric", "benchmark_values"}) ||
         results::HasKeys(head, {"benchmarkModel", "quantization"});
}

absl::StatusOr<Trace> ReadAppResults(ByteStream& data,
                                     const ReadOptions& options) {
  ASSIGN_OR_RETURN(const std::string text, results::ReadText(data));
  return AppReader(text, options.method).Read();
}

}  // namespace

const Format kExecuTorchAppFormat = {.recognises = IsAppResults,
                                     .read_stream = ReadAppResults};

}  // namespace fleetprof
