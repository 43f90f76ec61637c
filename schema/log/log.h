#ifndef FLEETPROF_SCHEMA_LOG_LOG_H_
#define FLEETPROF_SCHEMA_LOG_LOG_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/format.h"
#include "schema/name_budget.h"
#include "schema/trace_builder.h"

namespace fleetprof {

// The one Trace that all readers of a log add to, and the launches that they
// share. A log that is past a limit gives RESOURCE_EXHAUSTED.
class Log {
 public:
  // `options` must outlive it.
  explicit Log(const ReadOptions& options) : options_(options) {}

  // The program `tool` has started. That begins another launch only if it had
  // started in this one, so two tools can tell of one start. Gives the launch.
  uint32_t StartLaunch(absl::string_view tool);
  // Begins another launch, unless this one is still empty.
  void Restart();
  // A tool has printed a result, which may be the last of its launch.
  void EndResult();
  uint32_t launch() const { return launch_; }
  // Whether an earlier run holds the start of `launch`.
  bool Continues(uint32_t launch) const {
    return launch == 0 && options_.context.first_inference_index() > 0;
  }

  // Adds values to those that the metric has in that test.
  absl::Status Add(uint32_t launch, const std::string& method,
                   ReportedMetric metric);
  // The same for a single value in a unit as MakeMetric takes it.
  absl::Status Add(uint32_t launch, const std::string& method,
                   absl::string_view name, double value,
                   absl::string_view unit);
  // The same for a line that does not show its launch. One that came before a
  // tool's result and comes again after it is of the next launch, if any.
  absl::Status AddNearby(const std::string& method, ReportedMetric metric);
  bool Has(const std::string& method, const ReportedMetric& metric) const;
  // `reason` becomes a warning.
  absl::Status Fail(uint32_t launch, const std::string& method,
                    std::string reason);

  // For blocks and counters. The first call says what a tick is.
  TraceBuilder& builder(RawUnit tick);
  void SetLabel(const std::string& name, const std::string& value);

  // Counts what a reader holds on to against the limits of a run.
  absl::Status Spend(size_t values, absl::string_view name = {});

  // The first of these is the error of a log that gives nothing else.
  void Warn(std::string warning);
  void Warn(uint64_t line, absl::string_view warning);

  // It grows with each result and warning.
  uint64_t findings() const { return findings_; }
  const ReadOptions& options() const { return options_; }

  absl::StatusOr<Trace> Finish(absl::string_view format) &&;

 private:
  // A report, and a metric's name, `warm` and `aggregate`.
  using MetricKey = std::tuple<size_t, std::string, bool, bool>;
  struct Place {
    size_t index = 0;             // In its report.
    uint64_t results_before = 0;  // Of tools, when it was first given.
  };

  const Place* Find(const std::string& method,
                    const ReportedMetric& metric) const;
  absl::StatusOr<size_t> ReportOf(uint32_t launch, const std::string& method);
  absl::Status Append(uint32_t launch, const std::string& method,
                      ReportedMetric metric);
  void PlaceUndecided();

  const ReadOptions& options_;
  NameBudget names_{options_};
  size_t values_ = 0;
  uint64_t findings_ = 0;
  uint64_t results_ = 0;
  absl::Status status_;

  uint32_t launch_ = 0;
  bool launch_used_ = false;
  std::set<absl::string_view> started_;  // The tools of this launch.
  std::vector<std::pair<std::string, ReportedMetric>> undecided_;

  std::vector<Report> reports_;
  std::map<std::pair<uint32_t, std::string>, size_t> report_indices_;
  std::map<MetricKey, Place> places_;
  std::optional<TraceBuilder> builder_;
  std::map<std::string, std::string> labels_;
  std::vector<std::string> warnings_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_LOG_H_
