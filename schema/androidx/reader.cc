#include "schema/androidx/reader.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"
#include "schema/results/records.h"
#include "schema/results/test_set.h"

namespace fleetprof {
namespace {

using results::Json;

struct Meaning {
  std::string metric;
  absl::string_view unit;
  Better better = Better::kLower;
};

// Only its name gives a metric's unit.
Meaning MeaningOf(absl::string_view name) {
  if (name == "timeNs") return {std::string(kLatency), "ns"};
  const std::string own = OwnMetricName(name);
  if (name == "allocationCount") return {own, "count"};
  for (const auto& [suffix, unit] :
       {std::pair("Ns", "ns"), {"Us", "us"}, {"Ms", "ms"}, {"Kb", "KiB"}}) {
    if (absl::EndsWith(name, suffix)) return {own, unit};
  }
  return {own, "", Better::kUnknown};
}

results::TestId IdOf(Json benchmark) {
  const absl::string_view path = benchmark["className"].Text();
  results::TestId id = {absl::StrCat(path.substr(path.rfind('.') + 1), ".",
                                     benchmark["name"].Text()),
                        {{"class", std::string(path)}}};
  for (const auto& [key, value] : benchmark["params"].Members()) {
    id.settings.emplace(key, value.Text());
  }
  return id;
}

// The file has no field for the start-up mode, so only a test's name and
// parameters can say that each iteration started the app anew.
bool StartsCold(Json benchmark) {
  const auto says_cold = [](Json text) {
    return absl::StrContains(absl::AsciiStrToLower(text.Text()), "cold");
  };
  return benchmark["metrics"]["timeToInitialDisplayMs"].exists() &&
         (says_cold(benchmark["name"]) ||
          std::ranges::any_of(
              benchmark["params"].Members(),
              [&](const auto& one) { return says_cold(one.second); }));
}

class AndroidXReader {
 public:
  absl::StatusOr<Trace> Read(absl::string_view text) && {
    RETURN_IF_ERROR(results::ReadRecords(
        text, {.has_context = true, .marks = {"className", "metrics"}}, &tests_,
        [this](const results::Record& one) {
          return one.is_context
                     ? tests_.Label("device_type",
                                    one.json["build"]["model"].Text())
                     : AddBenchmark(one.json);
        }));
    return std::move(tests_).Finish("androidx-benchmark");
  }

 private:
  absl::Status AddBenchmark(Json benchmark) {
    for (const char* key : {"className", "name"}) {
      if (!benchmark[key].Text().empty()) continue;
      return Invalid("the benchmark has no \"", key, "\"");
    }
    const results::TestId id = IdOf(benchmark);
    const bool cold = StartsCold(benchmark);
    for (const auto& [name, metric] : benchmark["metrics"].Members()) {
      RETURN_IF_ERROR(AddRuns(id, MeaningOf(name), metric, cold));
    }
    for (const auto& [name, metric] : benchmark["sampledMetrics"].Members()) {
      RETURN_IF_ERROR(AddFrames(id, MeaningOf(name), metric));
    }
    if (!tests_.Has(id)) return Invalid("the benchmark has no \"runs\"");
    if (benchmark["thermalThrottleSleepSeconds"].Number().value_or(0) > 0) {
      tests_.Warn(id.name + " paused to let a throttled device cool");
    }
    return absl::OkStatus();
  }

  absl::Status Add(const results::TestId& id, const Meaning& meaning,
                   std::vector<double> values, uint32_t restart = 0) {
    if (values.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(results::Test* const test, tests_.Find(id, restart));
    return tests_.Add(test, meaning.metric, std::move(values), meaning.unit,
                      meaning.better);
  }

  absl::Status AddRuns(const results::TestId& id, const Meaning& meaning,
                       Json metric, bool cold) {
    ASSIGN_OR_RETURN(std::vector<double> runs, metric.NumbersAt("runs"));
    if (!cold) return Add(id, meaning, std::move(runs));
    for (uint32_t i = 0; i < runs.size(); ++i) {
      RETURN_IF_ERROR(Add(id, meaning, {runs[i]}, i));
    }
    return absl::OkStatus();
  }

  // The median frame hides jank, so the tail is a metric of its own.
  absl::Status AddFrames(const results::TestId& id, Meaning meaning,
                         Json metric) {
    RETURN_IF_ERROR(AddRuns(id, meaning, metric, /*cold=*/false));
    const std::optional<double> tail = metric["P90"].Number();
    if (!tail.has_value()) return absl::OkStatus();
    meaning.metric = OwnMetricName("p90_" + meaning.metric);
    return Add(id, meaning, {*tail});
  }

  results::TestSet tests_;
};

bool IsAndroidX(absl::string_view head) {
  return results::HasKeys(head, {"context", "build", "fingerprint"}) ||
         results::HasKeys(head, {"benchmarks", "className", "metrics"});
}

absl::StatusOr<Trace> ReadAndroidX(ByteStream& data,
                                   const ReadOptions& /*options*/) {
  ASSIGN_OR_RETURN(const std::string text, results::ReadText(data));
  return AndroidXReader().Read(text);
}

}  // namespace

const Format kAndroidXFormat = {.recognises = IsAndroidX,
                                .read_stream = ReadAndroidX};

}  // namespace fleetprof
