#include "schema/metrics/reported.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxUnitCharacters = 32;
constexpr size_t kMaxMethodCharacters = 200;
// Sums and squares of values must stay finite.
constexpr double kLargestValue = 1e100;

struct KnownUnit {
  absl::string_view spellings;  // In lower case, with spaces between.
  v1::Unit unit;
  double factor;
};

constexpr auto kUnits = std::to_array<KnownUnit>({
    {"ns nsec nanosecond nanoseconds", v1::UNIT_NANOSECONDS, 1},
    {"us usec microsecond microseconds", v1::UNIT_NANOSECONDS, 1e3},
    {"ms msec millisecond milliseconds", v1::UNIT_NANOSECONDS, 1e6},
    {"s sec second seconds", v1::UNIT_NANOSECONDS, 1e9},
    {"min minute minutes", v1::UNIT_NANOSECONDS, 6e10},
    {"cycle cycles", v1::UNIT_CYCLES, 1},
    {"b byte bytes", v1::UNIT_BYTES, 1},
    {"kb", v1::UNIT_BYTES, 1e3},
    {"mb", v1::UNIT_BYTES, 1e6},
    {"gb", v1::UNIT_BYTES, 1e9},
    {"kib", v1::UNIT_BYTES, 0x1p10},
    {"mib", v1::UNIT_BYTES, 0x1p20},
    {"gib", v1::UNIT_BYTES, 0x1p30},
    {"uj", v1::UNIT_JOULES, 1e-6},
    {"mj", v1::UNIT_JOULES, 1e-3},
    {"j joule joules", v1::UNIT_JOULES, 1},
    {"kj", v1::UNIT_JOULES, 1e3},
    {"mwh", v1::UNIT_JOULES, 3.6},
    {"wh", v1::UNIT_JOULES, 3600},
    {"count", v1::UNIT_COUNT, 1},
    {"hz tps fps", v1::UNIT_PER_SECOND, 1},
});

const KnownUnit* FindUnit(absl::string_view lower) {
  for (const KnownUnit& known : kUnits) {
    for (const absl::string_view one : absl::StrSplit(known.spellings, ' ')) {
      if (one == lower) return &known;
    }
  }
  return nullptr;
}

bool IsNameCharacter(char character) {
  return absl::ascii_isalnum(character) || absl::StrContains("_.-", character);
}

absl::Status FitToTable(const Metric& known, absl::string_view spelled,
                        ReportedMetric* metric) {
  MetricKind& kind = metric->kind;
  // These need no unit, since they have only one.
  if (spelled.empty() &&
      (known.unit == v1::UNIT_PER_SECOND || known.unit == v1::UNIT_CYCLES)) {
    kind.unit = known.unit;
  }
  if (!known.Takes(kind.unit)) {
    return Invalid(known.name, " takes ", known.ExampleUnit(), ", not ",
                   spelled.empty() ? "a number with no unit"
                                   : UnitName(kind.unit, kind.unit_name));
  }
  if (std::ranges::any_of(metric->values, [](double v) { return v < 0; })) {
    return Invalid(known.name, " cannot be negative");
  }
  kind.unit_name.clear();
  kind.better = known.better;
  return absl::OkStatus();
}

}  // namespace

SpelledUnit SpelledUnit::Parse(absl::string_view text) {
  const std::string given =
      Shorten(absl::StripAsciiWhitespace(text), kMaxUnitCharacters);
  const std::string lower = absl::StrReplaceAll(
      absl::AsciiStrToLower(given),
      {{"µ", "u"}, {"μ", "u"}, {" per ", "/"}, {"_per_", "/"}, {" ", ""}});
  if (lower.empty()) return {v1::UNIT_COUNT};
  if (const KnownUnit* known = FindUnit(lower)) {
    return {known->unit, "", known->factor};
  }
  const size_t slash = lower.rfind('/');
  const KnownUnit* const per =
      slash == std::string::npos ? nullptr : FindUnit(lower.substr(slash + 1));
  if (per == nullptr || per->unit != v1::UNIT_NANOSECONDS) {
    return {v1::UNIT_UNKNOWN, given};
  }
  std::string things = lower.substr(0, slash);
  double factor = 1e9 / per->factor;
  if (const KnownUnit* amount = FindUnit(things)) {
    things = UnitName(amount->unit);
    factor *= amount->factor;
  }
  return {v1::UNIT_PER_SECOND,
          things.empty() || things == "1" ? "" : things + "/s", factor};
}

absl::StatusOr<ReportedMetric> MakeMetric(absl::string_view name,
                                          std::vector<double> values,
                                          absl::string_view unit,
                                          Better better) {
  if (name.empty() || name.size() > kMaxMetricNameBytes ||
      !std::ranges::all_of(name, IsNameCharacter)) {
    return Invalid("\"", Shorten(name, kMaxMetricNameBytes),
                   "\" is not a metric's name: use up to ", kMaxMetricNameBytes,
                   " letters, digits, '_', '.' and '-'");
  }
  if (values.empty()) return Invalid(name, " has no value");
  const SpelledUnit spelled = SpelledUnit::Parse(unit);
  for (double& value : values) {
    value *= spelled.factor;
    if (!(std::abs(value) <= kLargestValue)) {
      return Invalid(name, " has a value that is not a finite number");
    }
  }
  const Metric* const known = FindMetric(absl::AsciiStrToLower(name));
  ReportedMetric metric = {std::string(known == nullptr ? name : known->name),
                           {spelled.unit, spelled.name, better},
                           std::move(values)};
  if (known != nullptr) RETURN_IF_ERROR(FitToTable(*known, unit, &metric));
  return metric;
}

absl::StatusOr<ReportedMetric> MakeMetric(const v1::MetricValues& given) {
  const std::string better = absl::AsciiStrToLower(given.better());
  if (!better.empty() && better != "lower" && better != "higher") {
    return Invalid("\"better\" is \"lower\" or \"higher\", not \"",
                   Shorten(better, kMaxUnitCharacters), "\"");
  }
  return MakeMetric(
      given.name(), {given.values().begin(), given.values().end()},
      given.unit(), better == "higher" ? Better::kHigher : Better::kLower);
}

std::string OwnMetricName(absl::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, std::not_fn(IsNameCharacter), ' ');
  std::string name =
      absl::StrJoin(absl::StrSplit(plain, ' ', absl::SkipEmpty()), "_");
  if (name.empty() || FindMetric(absl::AsciiStrToLower(name)) != nullptr) {
    name.insert(0, "own_");
  }
  return name.substr(0, kMaxMetricNameBytes);
}

absl::Status CompleteReports(const v1::Context& context, Trace* trace) {
  std::vector<Report> added;
  for (const v1::MetricValues& given : context.metrics()) {
    ASSIGN_OR_RETURN(ReportedMetric metric,
                     About("the context's metrics", MakeMetric(given)));
    // What the context says of the whole launch overrules the payload.
    if (given.method().empty()) {
      for (Report& report : trace->reports) {
        std::erase_if(report.metrics, [&metric](const ReportedMetric& other) {
          return other.name == metric.name;
        });
      }
    }
    if (added.empty() || added.back().method != given.method()) {
      added.push_back({.method = given.method()});
    }
    added.back().metrics.push_back(std::move(metric));
  }
  std::ranges::move(added, std::back_inserter(trace->reports));
  if (trace->reports.size() > kMaxReports) {
    return Invalid("it has more than the limit of ", FormatCount(kMaxReports),
                   " results");
  }
  std::set<absl::string_view> names;
  size_t values = 0;
  for (Report& report : trace->reports) {
    // Long names that differ only at their ends must not become one test.
    std::string method = Shorten(report.method, kMaxMethodCharacters);
    if (method != report.method) report.variant += report.method;
    report.method = std::move(method);
    for (const ReportedMetric& metric : report.metrics) {
      names.insert(metric.name);
      values += metric.values.size();
    }
  }
  if (names.size() > kMaxMetricNames) {
    return Invalid("it has more than the limit of ", kMaxMetricNames,
                   " different metrics");
  }
  if (values > kMaxEvents) {
    return Invalid("its metrics have more than the limit of ",
                   FormatCount(kMaxEvents), " values");
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
