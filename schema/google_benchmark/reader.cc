#include "schema/google_benchmark/reader.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/strip.h"
#include "base/status.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"
#include "schema/results/records.h"
#include "schema/results/test_set.h"

namespace fleetprof {
namespace {

using results::Json;

constexpr auto kNotCounters = std::to_array<absl::string_view>(
    {"name", "run_name", "label", "aggregate_name", "iterations", "threads",
     "repetitions", "repetition_index", "family_index",
     "per_family_instance_index", "real_time", "cpu_time"});

struct KnownCounter {
  absl::string_view name;
  absl::string_view unit;
  Better better;
};

constexpr auto kCounters = std::to_array<KnownCounter>({
    {"bytes_per_second", "bytes/s", Better::kHigher},
    {"items_per_second", "items/s", Better::kHigher},
    {"allocs_per_iter", "count", Better::kLower},
    {"max_bytes_used", "bytes", Better::kLower},
    {"decode_rate", "tokens/s", Better::kHigher},
    {"prefill_rate", "tokens/s", Better::kHigher},
});

struct RowName {
  absl::string_view test;
  absl::string_view aggregate;  // Empty for a repetition.
};

// Old files show an aggregate only by the end of its name.
RowName NameOf(Json row) {
  const absl::string_view type = row["run_type"].Text();
  RowName name = {row["name"].Text(), row["aggregate_name"].Text()};
  if (type != "iteration") {
    for (const absl::string_view suffix :
         {"_mean", "_median", "_stddev", "_cv", "_BigO", "_RMS"}) {
      if (!absl::ConsumeSuffix(&name.test, suffix)) continue;
      if (name.aggregate.empty()) name.aggregate = suffix.substr(1);
      break;
    }
    if (type == "aggregate" && name.aggregate.empty()) name.aggregate = type;
  }
  if (row["run_name"].exists()) name.test = row["run_name"].Text();
  return name;
}

class GoogleBenchmarkReader {
 public:
  absl::StatusOr<Trace> Read(absl::string_view text) && {
    RETURN_IF_ERROR(results::ReadRecords(
        text,
        {.has_context = true, .marks = {"run_name", "iterations", "real_time"}},
        &tests_, [this](const results::Record& one) {
          return one.is_context ? AddContext(one.json) : AddRow(one.json);
        }));
    return std::move(tests_).Finish("google-benchmark");
  }

 private:
  // The executable is no label, since its name often holds the build's.
  absl::Status AddContext(Json context) {
    for (const char* label : {"model", "backend", "device_type", "build"}) {
      RETURN_IF_ERROR(tests_.Label(label, context[label].Text()));
    }
    const absl::string_view device =
        context[context["device"].exists() ? "device" : "host_name"].Text();
    // Every Android device has that name.
    return tests_.Label("device", device == "localhost" ? "" : device);
  }

  // A name can be registered twice. The indices tell that, but they shift
  // whenever a benchmark is added.
  results::TestId IdOf(absl::string_view name, Json row) {
    results::TestId id = {std::string(name)};
    auto& copies = copies_[{tests_.launch(), id.name}];
    const size_t copy =
        copies
            .try_emplace(absl::StrCat(row["family_index"].Text(), " ",
                                      row["per_family_instance_index"].Text()),
                         copies.size() + 1)
            .first->second;
    if (copy > 1) id.settings["copy"] = absl::StrCat(copy);
    return id;
  }

  absl::Status AddRow(Json row) {
    const auto [name, aggregate] = NameOf(row);
    if (name.empty()) return Invalid("the benchmark has no \"name\"");
    if (!aggregate.empty() && aggregate != "mean") return absl::OkStatus();
    if (row["skipped"].IsTrue()) {
      tests_.Warn(
          absl::StrCat(name, " was skipped: ", row["skip_message"].Text()));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(results::Test* const test, tests_.Find(IdOf(name, row)));
    if (row["error_occurred"].IsTrue()) {
      test->failed = true;
      tests_.Warn(absl::StrCat(name, " failed: ", row["error_message"].Text()));
      return absl::OkStatus();
    }
    // The mean stands in only for repetitions that the file leaves out.
    const bool is_mean = !aggregate.empty();
    if (is_mean && !test->metrics.empty()) return absl::OkStatus();
    if (std::exchange(test->aggregate, is_mean)) test->metrics.clear();
    RETURN_IF_ERROR(AddTimes(row, test));
    return AddCounters(row, test);
  }

  absl::Status AddTimes(Json row, results::Test* test) {
    const absl::string_view unit =
        row["time_unit"].exists() ? row["time_unit"].Text() : "ns";
    ASSIGN_OR_RETURN(const double real, row.NumberAt("real_time"));
    RETURN_IF_ERROR(tests_.Add(test, kLatency, {real}, unit));
    const std::optional<double> cpu = row["cpu_time"].Number();
    return cpu ? tests_.Add(test, "cpu_time", {*cpu}, unit) : absl::OkStatus();
  }

  // One that is NaN or infinite measured nothing.
  absl::Status AddCounters(Json row, results::Test* test) {
    for (const auto& [name, given] : row.Members()) {
      const std::optional<double> value = given.Number();
      if (!value || std::ranges::count(kNotCounters, name) > 0) continue;
      const auto* known =
          std::ranges::find(kCounters, name, &KnownCounter::name);
      RETURN_IF_ERROR(
          known != kCounters.end()
              ? tests_.Add(test, name, {*value}, known->unit, known->better)
              : tests_.Add(test, OwnMetricName(name), {*value}, "",
                           Better::kUnknown));
    }
    return absl::OkStatus();
  }

  results::TestSet tests_;
  // By launch and name, and then by indices.
  std::map<std::pair<uint32_t, std::string>, std::map<std::string, size_t>>
      copies_;
};

bool IsGoogleBenchmark(absl::string_view head) {
  return results::HasKeys(head, {"context", "num_cpus"}) ||
         results::HasKeys(head, {"benchmarks", "real_time"});
}

absl::StatusOr<Trace> ReadGoogleBenchmark(ByteStream& data,
                                          const ReadOptions& /*options*/) {
  ASSIGN_OR_RETURN(const std::string text, results::ReadText(data));
  return GoogleBenchmarkReader().Read(text);
}

}  // namespace

const Format kGoogleBenchmarkFormat = {.recognises = IsGoogleBenchmark,
                                       .read_stream = ReadGoogleBenchmark};

}  // namespace fleetprof
