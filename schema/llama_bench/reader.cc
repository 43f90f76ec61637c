#include "schema/llama_bench/reader.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "schema/llama_bench/csv.h"
#include "schema/results/records.h"
#include "schema/results/test_set.h"

namespace fleetprof {
namespace {

using results::Json;

// Any other field is a setting, including those of versions yet to come.
bool IsSetting(absl::string_view field) {
  for (const char* prefix : {"avg_", "stddev_", "samples_", "build_", "model_",
                             "cpu_info", "gpu_info", "test_time"}) {
    if (absl::StartsWith(field, prefix)) return false;
  }
  return true;
}

// As llama-bench's own table has it.
std::string NameOf(double prompt, double generated, double depth) {
  std::string name;
  if (prompt > 0) name = absl::StrFormat("pp%.0f", prompt);
  if (prompt > 0 && generated > 0) name += "+";
  if (generated > 0) absl::StrAppendFormat(&name, "tg%.0f", generated);
  if (depth > 0) absl::StrAppendFormat(&name, " @ d%.0f", depth);
  return name;
}

// The list of processors starts with libraries, as in "OpenBLAS, AMD EPYC".
std::string DeviceTypeOf(Json record) {
  absl::string_view cpu = record["cpu_info"].Text();
  if (const size_t last = cpu.rfind(", "); last != absl::string_view::npos) {
    cpu.remove_prefix(last + 2);
  }
  if (cpu == "CPU") cpu = "";  // It could not tell.
  const absl::string_view gpu = record["gpu_info"].Text();
  return absl::StrCat(cpu, cpu.empty() || gpu.empty() ? "" : " + ", gpu);
}

// Each repetition's, or in CSV their mean.
absl::StatusOr<std::vector<double>> RatesOf(Json record, double tokens) {
  ASSIGN_OR_RETURN(std::vector<double> rates, record.NumbersAt("samples_ns"));
  for (double& rate : rates) {
    if (rate <= 0) return Invalid("\"samples_ns\" needs times above zero");
    rate = 1e9 * tokens / rate;
  }
  if (!rates.empty()) return rates;
  ASSIGN_OR_RETURN(rates, record.NumbersAt("samples_ts"));
  if (!rates.empty()) return rates;
  ASSIGN_OR_RETURN(const double mean, record.NumberAt("avg_ts"));
  return std::vector{mean};
}

class LlamaBenchReader {
 public:
  absl::StatusOr<Trace> Read(absl::string_view text) && {
    const auto add = [this](const results::Record& one) { return Add(one); };
    RETURN_IF_ERROR(llama_bench::HasCsvHeader(text.substr(0, kFormatHeadBytes))
                        ? llama_bench::ReadCsv(text, &tests_, add)
                        : results::ReadRecords(
                              text,
                              {.marks = {"build_commit", "n_gen", "avg_ts"}},
                              &tests_, add));
    // In CSV and JSON lines nothing else shows that tests are missing.
    if (const size_t at = text.find(": error: failed to ");
        at != absl::string_view::npos) {
      tests_.FailLaunch(
          absl::StrCat("llama-bench reports an error at line ",
                       1 + std::ranges::count(text.substr(0, at), '\n')));
    }
    return std::move(tests_).Finish("llama-bench");
  }

 private:
  // A folder often names the build, so it is left out unless it is all that
  // tells two models apart.
  std::string ModelOf(absl::string_view path) {
    const std::string name(
        absl::StripSuffix(path.substr(path.find_last_of("/\\") + 1), ".gguf"));
    const std::string& first = paths_.try_emplace(name, path).first->second;
    return first == path ? name : std::string(path);
  }

  absl::Status Add(const results::Record& record) {
    const Json json = record.json;
    ASSIGN_OR_RETURN(const double prompt, json.NumberAt("n_prompt"));
    ASSIGN_OR_RETURN(const double generated, json.NumberAt("n_gen"));
    if (prompt < 0 || generated < 0 || prompt + generated == 0) {
      return Invalid("\"n_prompt\" and \"n_gen\" must count some tokens");
    }
    results::TestId id = {
        NameOf(prompt, generated, json["n_depth"].Number().value_or(0))};
    for (const auto& [field, value] : json.Members()) {
      if (IsSetting(field)) id.settings.emplace(field, value.Text());
    }
    id.settings["model"] = ModelOf(json["model_filename"].Text());
    RETURN_IF_ERROR(tests_.Label("model", id.settings["model"]));
    RETURN_IF_ERROR(tests_.Label("backend", json["backends"].Text()));
    RETURN_IF_ERROR(tests_.Label("device_type", DeviceTypeOf(json)));
    if (const auto commit = json["build_commit"].Text(); commit != "unknown") {
      RETURN_IF_ERROR(tests_.Label("build", commit));
    }

    // Appended JSON lines show a new launch only by starting over.
    if (!record.in_list && tests_.Has(id)) tests_.StartLaunch();
    ASSIGN_OR_RETURN(results::Test* const test, tests_.Find(id));
    ASSIGN_OR_RETURN(std::vector<double> rates,
                     RatesOf(json, prompt + generated));
    const char* metric = prompt > 0 ? "prefill_rate" : "decode_rate";
    if (prompt > 0 && generated > 0) metric = "token_rate";
    return tests_.Add(test, metric, std::move(rates), "tokens/s",
                      Better::kHigher);
  }

  results::TestSet tests_;
  std::map<std::string, std::string> paths_;  // The first of each file name.
};

bool IsLlamaBench(absl::string_view head) {
  return results::HasKeys(head, {"n_prompt", "n_gen", "avg_ts"}) ||
         results::HasKeys(head, {"build_commit", "model_filename"}) ||
         llama_bench::HasCsvHeader(head);
}

absl::StatusOr<Trace> ReadLlamaBench(ByteStream& data,
                                     const ReadOptions& /*options*/) {
  ASSIGN_OR_RETURN(const std::string text, results::ReadText(data));
  return LlamaBenchReader().Read(text);
}

}  // namespace

const Format kLlamaBenchFormat = {.recognises = IsLlamaBench,
                                  .read_stream = ReadLlamaBench};

}  // namespace fleetprof
