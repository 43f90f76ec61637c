#include "schema/results/test_set.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"
#include "schema/trace_builder.h"
#include "schema/warnings.h"

namespace fleetprof::results {
namespace {

constexpr size_t kWarningCharacters = 400;
constexpr size_t kQuotedCharacters = 60;
constexpr size_t kEntryBytes = 128;  // About what a map spends on one.

// The settings of the tests of one name.
class Namesakes {
 public:
  void Add(const TestId& id) {
    ++tests_;
    for (const auto& [key, value] : id.settings) ++holders_[{key, value}];
  }

  std::string NameOf(const TestId& id) const {
    std::string name = id.name;
    for (const auto& [key, value] : id.settings) {
      if (holders_.at({key, value}) < tests_) {
        absl::StrAppend(&name, " ", key, "=", value);
      }
    }
    return name;
  }

 private:
  size_t tests_ = 0;
  std::map<std::pair<absl::string_view, absl::string_view>, size_t> holders_;
};

// Never empty, since a report without a variant may be taken for an extra.
std::string VariantOf(const TestId& id) {
  return absl::StrCat(
      id.name, "\n",
      absl::StrJoin(id.settings, "\n", absl::PairFormatter("=")));
}

}  // namespace

absl::Status TestSet::Spend(size_t bytes) {
  spent_bytes_ += bytes + kEntryBytes;
  if (spent_bytes_ <= kMaxRunBytes) return absl::OkStatus();
  return Invalid("the results expand to more than the limit of ",
                 FormatBytes(kMaxRunBytes), "; write fewer tests to each file");
}

void TestSet::FailLaunch(absl::string_view why) {
  if (!failed_launches_.empty() && failed_launches_.back() == launch_) return;
  if (failed_launches_.size() > kMaxReports) return;  // The run is refused.
  failed_launches_.push_back(launch_);
  Warn(absl::StrCat(why, ", so the launch counts as failed"));
}

absl::StatusOr<Test*> TestSet::Find(const TestId& id, uint32_t restart) {
  RETURN_IF_ERROR(Spend(id.name.size() + sizeof(Report)));
  for (const auto& [key, value] : id.settings) {
    RETURN_IF_ERROR(Spend(key.size() + value.size()));
  }
  return &tests_[id][{launch_, restart}];
}

bool TestSet::Has(const TestId& id) const {
  const auto found = tests_.find(id);
  return found != tests_.end() && found->second.contains({launch_, 0});
}

absl::Status TestSet::Add(Test* test, absl::string_view metric,
                          std::vector<double> values, absl::string_view unit,
                          Better better) {
  RETURN_IF_ERROR(Spend(values.size() * sizeof(double)));
  ASSIGN_OR_RETURN(ReportedMetric made,
                   MakeMetric(metric, std::move(values), unit, better));
  const auto [entry, added] = test->metrics.try_emplace(made.name, made);
  if (added) return absl::OkStatus();
  ReportedMetric& own = entry->second;
  if (own.kind != made.kind) return Invalid(metric, " comes in two units");
  own.values.insert(own.values.end(), made.values.begin(), made.values.end());
  return absl::OkStatus();
}

absl::Status TestSet::Label(const std::string& name, absl::string_view value) {
  if (value.empty()) return absl::OkStatus();
  std::string& known = labels_.try_emplace(name, value).first->second;
  if (known == value) return absl::OkStatus();
  if (name == "build" || name == "device_type") {
    return Invalid("the ", name, " changes from \"",
                   Printable(Shorten(known, kQuotedCharacters)), "\" to \"",
                   Printable(Shorten(value, kQuotedCharacters)),
                   "\"; keep the results of each in a file of their own");
  }
  if (!std::exchange(known, "").empty()) {
    Warn(absl::StrCat("the results differ in their ", name,
                      ", so they give no such label"));
  }
  return absl::OkStatus();
}

void TestSet::Warn(absl::string_view warning) {
  AddWarning(Printable(Shorten(warning, kWarningCharacters)), &warnings_);
}

absl::StatusOr<Trace> TestSet::Finish(std::string format) && {
  if (tests_.empty() && failed_launches_.empty()) {
    return Invalid("it is ", format, " output in which no test ran",
                   warnings_.empty() ? "" : ": " + warnings_.front());
  }
  std::map<absl::string_view, Namesakes> namesakes;
  std::map<Process, uint32_t> launches;
  for (const auto& [id, processes] : tests_) {
    namesakes[id.name].Add(id);
    for (const auto& [process, test] : processes) launches[process] = 0;
  }
  for (const uint32_t launch : failed_launches_) launches[{launch, 0}] = 0;
  uint32_t next = 0;
  for (auto& [process, number] : launches) number = next++;

  TraceBuilder builder(std::move(format), RawUnit::kNanoseconds);
  Trace& trace = builder.trace();
  for (auto& [id, processes] : tests_) {
    const std::string method = namesakes[id.name].NameOf(id);
    const std::string variant = VariantOf(id);
    for (auto& [process, test] : processes) {
      Report report = {launches[process], method, variant, test.failed};
      if (test.failed) test.metrics.clear();
      for (auto& [name, metric] : test.metrics) {
        metric.warm = name == kLatency;
        metric.aggregate = name == kLatency && test.aggregate;
        report.metrics.push_back(std::move(metric));
      }
      trace.reports.push_back(std::move(report));
    }
  }
  for (const uint32_t launch : failed_launches_) {
    trace.reports.push_back({.launch = launches[{launch, 0}], .failed = true});
  }
  trace.labels = std::move(labels_);
  trace.warnings = std::move(warnings_);
  return std::move(builder).Finish();
}

}  // namespace fleetprof::results
