#include "schema/log/log.h"

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/metrics/reported.h"
#include "schema/warnings.h"

namespace fleetprof {
namespace {

// Counted once in each launch and test.
constexpr size_t kMaxMetrics = 10 * kMaxReports;

absl::Status CheckLimit(size_t count, size_t limit, absl::string_view what) {
  if (count <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the log has more than the limit of ", FormatCount(limit), " ", what));
}

}  // namespace

uint32_t Log::StartLaunch(absl::string_view tool) {
  if (started_.contains(tool)) Restart();
  started_.insert(tool);
  launch_used_ = true;
  return launch_;
}

void Log::Restart() {
  if (!std::exchange(launch_used_, false)) return;
  ++launch_;
  started_.clear();
  PlaceUndecided();
}

void Log::EndResult() {
  PlaceUndecided();
  ++results_;
  ++findings_;
}

void Log::PlaceUndecided() {
  for (auto& [method, metric] : std::exchange(undecided_, {})) {
    status_.Update(Append(launch_, method, std::move(metric)));
  }
}

absl::Status Log::Add(uint32_t launch, const std::string& method,
                      ReportedMetric metric) {
  ++findings_;
  RETURN_IF_ERROR(Spend(metric.values.size()));
  return Append(launch, method, std::move(metric));
}

absl::Status Log::Add(uint32_t launch, const std::string& method,
                      absl::string_view name, double value,
                      absl::string_view unit) {
  ASSIGN_OR_RETURN(ReportedMetric metric, MakeMetric(name, {value}, unit));
  return Add(launch, method, std::move(metric));
}

absl::Status Log::AddNearby(const std::string& method, ReportedMetric metric) {
  const Place* const place = Find(method, metric);
  if (place == nullptr || place->results_before == results_) {
    return Add(launch_, method, std::move(metric));
  }
  ++findings_;
  RETURN_IF_ERROR(Spend(metric.values.size(), method));
  undecided_.emplace_back(method, std::move(metric));
  // So many are no preface to another launch.
  if (undecided_.size() == kMaxReports) PlaceUndecided();
  return absl::OkStatus();
}

bool Log::Has(const std::string& method, const ReportedMetric& metric) const {
  return Find(method, metric) != nullptr;
}

const Log::Place* Log::Find(const std::string& method,
                            const ReportedMetric& metric) const {
  const auto report = report_indices_.find({launch_, method});
  if (report == report_indices_.end()) return nullptr;
  const auto place = places_.find(
      {report->second, metric.name, metric.warm, metric.aggregate});
  return place == places_.end() ? nullptr : &place->second;
}

absl::StatusOr<size_t> Log::ReportOf(uint32_t launch,
                                     const std::string& method) {
  launch_used_ |= launch == launch_;
  const auto [entry, added] =
      report_indices_.try_emplace({launch, method}, reports_.size());
  if (!added) return entry->second;
  reports_.push_back({.launch = launch, .method = method});
  RETURN_IF_ERROR(Spend(0, method));
  RETURN_IF_ERROR(CheckLimit(reports_.size(), kMaxReports, "results"));
  return entry->second;
}

absl::Status Log::Append(uint32_t launch, const std::string& method,
                         ReportedMetric metric) {
  ASSIGN_OR_RETURN(const size_t report, ReportOf(launch, method));
  std::vector<ReportedMetric>& metrics = reports_[report].metrics;
  const auto [place, added] =
      places_.try_emplace({report, metric.name, metric.warm, metric.aggregate},
                          Place{metrics.size(), results_});
  if (added) {
    metrics.push_back(std::move(metric));
    return CheckLimit(places_.size(), kMaxMetrics, "metrics in its launches");
  }
  ReportedMetric& known = metrics[place->second.index];
  if (known.kind != metric.kind) {
    return Invalid(metric.name,
                   " had another unit or direction earlier in the launch");
  }
  known.values.insert(known.values.end(), metric.values.begin(),
                      metric.values.end());
  return absl::OkStatus();
}

absl::Status Log::Fail(uint32_t launch, const std::string& method,
                       std::string reason) {
  Warn(std::move(reason));
  ASSIGN_OR_RETURN(const size_t report, ReportOf(launch, method));
  reports_[report].failed = true;
  return absl::OkStatus();
}

TraceBuilder& Log::builder(RawUnit tick) {
  return builder_ ? *builder_ : builder_.emplace("", tick);
}

void Log::SetLabel(const std::string& name, const std::string& value) {
  if (!value.empty()) labels_.try_emplace(name, ToValidUtf8(value));
}

absl::Status Log::Spend(size_t values, absl::string_view name) {
  if (const absl::Status fits = names_.Add(name); !fits.ok()) {
    return absl::ResourceExhaustedError(fits.message());
  }
  if (!options_.stored) {
    RETURN_IF_ERROR(CheckLimit(launch_, kMaxReports, "launches"));
  }
  return CheckLimit(values_ += values, kMaxEvents, "values");
}

void Log::Warn(std::string warning) {
  ++findings_;
  AddWarning(std::move(warning), &warnings_);
}

void Log::Warn(uint64_t line, absl::string_view warning) {
  Warn(absl::StrCat("line ", line, ": ", warning));
}

absl::StatusOr<Trace> Log::Finish(absl::string_view format) && {
  PlaceUndecided();
  RETURN_IF_ERROR(status_);
  TraceBuilder& blocks = builder(RawUnit::kNanoseconds);
  if (blocks.block_index() == 0 && reports_.empty()) {
    return Invalid(warnings_.empty() ? "it is a log with no result"
                                     : ToValidUtf8(warnings_.front()));
  }
  Trace& trace = blocks.trace();
  trace.format = std::string(format);
  trace.reports = std::move(reports_);
  trace.labels = std::move(labels_);
  trace.warnings = std::move(warnings_);
  return std::move(blocks).Finish();
}

}  // namespace fleetprof
