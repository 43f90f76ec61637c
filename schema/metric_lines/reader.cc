// FLEETPROF_METRIC {"name": "latency", "values": [12.9, 12.1], "unit": "ms"}

#include "schema/metric_lines/reader.h"

#include <array>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "schema/log/json.h"
#include "schema/log/reader.h"
#include "schema/log/text.h"
#include "schema/metrics/reported.h"

namespace fleetprof {
namespace {

constexpr absl::string_view kMark = kMetricLineMark;
constexpr absl::string_view kZephyrBoots = "*** Booting ";
constexpr auto kMarks = std::to_array({kMark, kZephyrBoots});

absl::Status ReadText(const rapidjson::Value& object, const char* name,
                      std::string* text) {
  const rapidjson::Value* const value = FindMember(object, name);
  if (value == nullptr) return absl::OkStatus();
  if (!value->IsString()) return Invalid("\"", name, "\" must be a string");
  text->assign(value->GetString(), value->GetStringLength());
  return absl::OkStatus();
}

absl::Status ReadValues(const rapidjson::Value& object,
                        v1::MetricValues* given) {
  const rapidjson::Value* const one = FindMember(object, "value");
  const rapidjson::Value* const many = FindMember(object, "values");
  if ((one == nullptr) == (many == nullptr)) {
    return Invalid(R"(it must have either "value" or "values")");
  }
  const rapidjson::Value& values = one == nullptr ? *many : *one;
  for (const rapidjson::Value& value :
       values.IsArray() ? absl::MakeConstSpan(values.Begin(), values.Size())
                        : absl::MakeConstSpan(&values, 1)) {
    if (!value.IsNumber()) {
      return Invalid("a value must be a number, without quotes");
    }
    given->add_values(value.GetDouble());
  }
  return absl::OkStatus();
}

// A shell with `set -x` shows the command before what it prints.
bool IsShellTrace(absl::string_view prefix) {
  return absl::StrContains(prefix, "+ echo ") ||
         absl::StrContains(prefix, "+ printf ");
}

class MetricLineReader : public LogReader {
 public:
  explicit MetricLineReader(Log* log) : log_(*log) {}

  absl::Status Read(const LogLine& line) override {
    const absl::string_view prefix = line.text.substr(0, line.text.find(kMark));
    if (absl::StrContains(prefix, kZephyrBoots)) log_.Restart();
    if (IsShellTrace(prefix)) return absl::OkStatus();
    const uint32_t process = LogcatProcess(prefix);
    for (absl::string_view rest = line.text; SkipPast(kMark, &rest);) {
      if (!rest.empty() && (absl::ascii_isalnum(rest[0]) || rest[0] == '_')) {
        continue;
      }
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t:"), rest.size()));
      if (absl::StartsWith(rest, "{")) {
        RETURN_IF_ERROR(About(kMark, ReadMetric(&rest, process)));
        continue;
      }
      const std::string fault =
          absl::StrCat(kMark, " is not followed by a JSON object");
      // After other words, it may be a mere mention.
      if (prefix.empty()) return Invalid(fault);
      log_.Warn(line.number, fault);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadMetric(absl::string_view* text, uint32_t process) {
    rapidjson::Document object;
    RETURN_IF_ERROR(TakeJsonObject(text, &object));
    v1::MetricValues given;
    RETURN_IF_ERROR(ReadText(object, "name", given.mutable_name()));
    RETURN_IF_ERROR(ReadText(object, "unit", given.mutable_unit()));
    RETURN_IF_ERROR(ReadText(object, "better", given.mutable_better()));
    RETURN_IF_ERROR(ReadText(object, "method", given.mutable_method()));
    if (given.name().empty()) return Invalid(R"(it has no "name")");
    RETURN_IF_ERROR(ReadValues(object, &given));
    ASSIGN_OR_RETURN(ReportedMetric metric, MakeMetric(given));
    // A new process that measures the same again is another launch.
    if (process != 0 && processes_.insert(process).second &&
        log_.Has(given.method(), metric)) {
      log_.Restart();
    }
    return log_.AddNearby(given.method(), std::move(metric));
  }

  Log& log_;
  absl::flat_hash_set<uint32_t> processes_;
};

constexpr LogFormat kLines = {"metric-lines", kMarks,
                              OpenLogReader<MetricLineReader>};

}  // namespace

extern const Format kMetricLinesFormat = {.log = &kLines};

}  // namespace fleetprof
