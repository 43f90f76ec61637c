#include "analysis/compare/compare.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "analysis/compare/blame.h"
#include "analysis/compare/cells.h"
#include "analysis/compare/evidence.h"
#include "analysis/compare/wording.h"
#include "analysis/stats/multiple_tests.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr size_t kMostLaunchPoints = 2000;

std::set<std::string> DevicesOf(const Samples* samples) {
  std::set<std::string> devices;
  if (samples == nullptr) return devices;
  for (const LaunchSample& sample : *samples) {
    devices.insert(sample.launch->device);
  }
  return devices;
}

void DescribeSide(const Samples* samples, const Samples* other,
                  v1::CellSide* side) {
  if (samples == nullptr) return;
  const std::set<std::string> devices = DevicesOf(samples);
  const std::set<std::string> other_devices = DevicesOf(other);
  side->set_launch_count(samples->size());
  side->set_device_count(devices.size());
  for (const std::string& device : devices) {
    if (!other_devices.contains(device)) side->add_unshared_devices(device);
  }
  const size_t points = std::min(samples->size(), kMostLaunchPoints);
  for (size_t i = 0; i < points; ++i) {
    const LaunchSample& sample = (*samples)[i * samples->size() / points];
    v1::LaunchPoint& point = *side->add_launches();
    point.set_device(sample.launch->device);
    point.set_value(sample.median);
    point.set_run_id(sample.launch->run_id);
  }
}

void DescribeCell(const MatchedCell& cell, v1::CellComparison* result) {
  result->set_model(cell.key.model);
  result->set_method(cell.key.method);
  result->set_signature(cell.key.signature);
  result->set_device_type(cell.key.device_type);
  result->set_unit(cell.key.unit);
  result->set_traced(cell.key.traced);
  result->set_phase(cell.key.phase);
  result->set_verdict(v1::VERDICT_NO_DATA);
  DescribeSide(cell.base.latency, cell.head.latency, result->mutable_base());
  DescribeSide(cell.head.latency, cell.base.latency, result->mutable_head());
}

// One quantity of one cell.
struct Judged {
  int cell = 0;
  Evidence evidence;
  double level = kAlpha;  // After Holm's correction.
};

// Weighs one quantity in every cell that has it on both sides.
std::vector<Judged> JudgeCells(const std::vector<MatchedCell>& cells,
                               const Samples* CellSeries::* series,
                               double LaunchSample::* figure,
                               const CompareOptions& options) {
  const Margin margin(options.margin);
  std::vector<Judged> judged;
  std::vector<double> p_values;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Samples* const base = cells[i].base.*series;
    const Samples* const head = cells[i].head.*series;
    if (base == nullptr || head == nullptr) continue;
    const Evidence evidence =
        WeighLaunches(Lineup(*base, *head), figure, options.deterministic);
    judged.push_back({static_cast<int>(i), evidence});
    if (evidence.sufficient()) p_values.push_back(evidence.PValue(margin));
  }
  const std::vector<double> levels = HolmLevels(p_values, kAlpha);
  auto next = levels.begin();
  for (Judged& one : judged) {
    if (one.evidence.sufficient()) one.level = *next++;
  }
  return judged;
}

v1::Change ChangeOf(const Judged& judged, const Margin& margin) {
  const Evidence& evidence = judged.evidence;
  v1::Change change;
  change.set_base(std::exp(evidence.difference.base));
  change.set_head(std::exp(evidence.difference.head));
  change.set_change(std::expm1(evidence.difference.estimate()));
  change.set_verdict(v1::VERDICT_INCONCLUSIVE);
  if (!evidence.sufficient()) return change;
  const auto [low, high] = evidence.IntervalAt(judged.level);
  change.set_low(std::expm1(low));
  change.set_high(std::expm1(high));
  change.set_verdict(evidence.VerdictAt(margin, judged.level));
  return change;
}

v1::Pairing PairingOf(Difference::Method method) {
  switch (method) {
    case Difference::Method::kWithinDevices:
      return v1::PAIRING_WITHIN_DEVICES;
    case Difference::Method::kAcrossDevices:
      return v1::PAIRING_ACROSS_DEVICES;
    case Difference::Method::kUnpaired:
      return v1::PAIRING_UNPAIRED;
    case Difference::Method::kNone:
      break;
  }
  return v1::PAIRING_UNSPECIFIED;
}

void JudgeHeadlines(const std::vector<MatchedCell>& cells,
                    const CompareOptions& options,
                    v1::CompareResponse* answer) {
  const Margin margin(options.margin);
  for (const Judged& judged : JudgeCells(cells, &CellSeries::latency,
                                         &LaunchSample::median, options)) {
    v1::CellComparison& cell = *answer->mutable_cells(judged.cell);
    *cell.mutable_latency() = ChangeOf(judged, margin);
    cell.set_verdict(cell.latency().verdict());
    cell.set_pairing(PairingOf(judged.evidence.difference.method));
    if (cell.verdict() == v1::VERDICT_INCONCLUSIVE) {
      cell.set_launches_needed(
          judged.evidence.LaunchesNeeded(margin, judged.level));
    }
  }
  const auto beside = [&](auto series, auto figure, auto field) {
    for (const Judged& judged : JudgeCells(cells, series, figure, options)) {
      *(answer->mutable_cells(judged.cell)->*field)() =
          ChangeOf(judged, margin);
    }
  };
  beside(&CellSeries::latency, &LaunchSample::p90,
         &v1::CellComparison::mutable_p90);
  beside(&CellSeries::first, &LaunchSample::median,
         &v1::CellComparison::mutable_first_inference);
  beside(&CellSeries::load, &LaunchSample::median,
         &v1::CellComparison::mutable_load);
}

v1::Verdict OverallVerdict(const v1::CompareResponse& answer) {
  for (const v1::Verdict verdict :
       {v1::VERDICT_REGRESSED, v1::VERDICT_INCONCLUSIVE, v1::VERDICT_IMPROVED,
        v1::VERDICT_UNCHANGED}) {
    for (const v1::CellComparison& cell : answer.cells()) {
      if (cell.verdict() == verdict) return verdict;
    }
  }
  return v1::VERDICT_NO_DATA;
}

// What holds for both sides alike is said once.
std::vector<std::string> DescribeTallies(LaunchTally base, LaunchTally head) {
  LaunchTally both = {.naming_problems = std::move(base.naming_problems)};
  both.naming_problems.merge(head.naming_problems);
  base.naming_problems.clear();
  head.naming_problems.clear();
  for (const auto count : {&LaunchTally::runs_without_launch_id,
                           &LaunchTally::runs_with_assumed_clock}) {
    if (base.*count == 0 || head.*count == 0) continue;
    both.*count = std::exchange(base.*count, 0) + std::exchange(head.*count, 0);
  }
  std::vector<std::string> notes = DescribeTally(head, "head");
  for (const auto& more : {DescribeTally(base, "base"), DescribeTally(both)}) {
    notes.insert(notes.end(), more.begin(), more.end());
  }
  return notes;
}

}  // namespace

absl::Status ValidateMargin(double margin) {
  if (margin >= 0 && margin < 1) return absl::OkStatus();
  return Invalid("the margin must be at least 0% and below 100%, but is ",
                 margin * 100, "%");
}

absl::StatusOr<v1::CompareResponse> Compare(const LaunchSet& base,
                                            const LaunchSet& head,
                                            const CompareOptions& options) {
  RETURN_IF_ERROR(ValidateMargin(options.margin));
  const std::vector<MatchedCell> cells = MatchCells(base, head);
  v1::CompareResponse answer;
  answer.set_margin(options.margin);
  answer.set_base_failed_checks(base.tally.runs_with_failed_checks);
  answer.set_head_failed_checks(head.tally.runs_with_failed_checks);
  for (const MatchedCell& cell : cells) DescribeCell(cell, answer.add_cells());
  JudgeHeadlines(cells, options, &answer);
  answer.set_verdict(OverallVerdict(answer));

  Blame blame(options, &answer);
  for (int i = 0; i < answer.cells_size(); ++i) {
    if (options.alive) RETURN_IF_ERROR(options.alive());
    if (!cells[i].shared()) continue;
    blame.AddCell(i, Lineup(*cells[i].base.latency, *cells[i].head.latency));
  }
  blame.Finish();

  answer.set_summary(SummarizeComparison(answer));
  for (const auto& warnings : {DescribeTallies(base.tally, head.tally),
                               WarnOfDifferences(cells, answer, options)}) {
    answer.mutable_warnings()->Add(warnings.begin(), warnings.end());
  }
  return answer;
}

}  // namespace fleetprof
