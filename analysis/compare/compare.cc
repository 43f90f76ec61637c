#include "analysis/compare/compare.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "analysis/blame/blame.h"
#include "analysis/compare/pairs.h"
#include "analysis/compare/summary.h"
#include "analysis/compare/warnings.h"
#include "base/status.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr size_t kMostLaunchPoints = 2000;

std::set<std::string> DevicesOf(const Case* side) {
  std::set<std::string> devices;
  if (side == nullptr) return devices;
  for (const auto& launch : side->launches) devices.insert(launch->device);
  return devices;
}

void DescribeSide(const Case* own, const Case* other, v1::CellSide* side) {
  if (own == nullptr) return;
  const std::set<std::string> devices = DevicesOf(own);
  const std::set<std::string> other_devices = DevicesOf(other);
  side->set_device_count(devices.size());
  for (const std::string& device : devices) {
    if (!other_devices.contains(device)) side->add_unshared_devices(device);
  }
  const Series* series = own->Find(own->Headline(other));
  const size_t count = series == nullptr ? 0 : series->values.size();
  const size_t points = std::min(count, kMostLaunchPoints);
  for (size_t i = 0; i < points; ++i) {
    const size_t at = i * count / points;
    if (std::isnan(series->values[at])) continue;
    v1::LaunchPoint& point = *side->add_launches();
    point.set_device(own->launches[at]->device);
    point.set_value(series->values[at]);
    point.set_run_id(own->launches[at]->run_id);
  }
}

// `ruling` has the operators, and `explained` is the cell at `at`.
void BlameCase(const Ruling& ruling, const v1::CellComparison& explained,
               int at, Blame* blame) {
  const Case* const base = ruling.match.base;
  const Case* const head = ruling.match.head;
  if (base == nullptr || head == nullptr) return;
  const v1::MetricComparison* metric =
      FindComparison(explained, head->Headline(base));
  if (metric == nullptr || !IsDuration(metric->name())) return;
  const bool steady = base->operators.contains(v1::PHASE_STEADY) &&
                      head->operators.contains(v1::PHASE_STEADY);
  // A guard's margin is too wide to find an operator by.
  const bool primary = metric->role() == v1::MetricComparison::ROLE_PRIMARY &&
                       metric->accepted().empty();
  blame->AddCell(at, ruling.lineup, steady ? v1::PHASE_STEADY : v1::PHASE_FIRST,
                 Margin(primary ? metric->margin() : kPrimaryMargin));
}

LaunchTally TallyOf(const Side& side) {
  LaunchTally tally;
  for (const LaunchSet* part : side.parts) tally.Add(part->tally);
  return tally;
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

std::string NameOfSide(const Side& side, const Side& other,
                       const std::string& otherwise) {
  if (side.build.empty()) return otherwise;
  const std::string name = "build " + side.build;
  return side.build == other.build ? name + " (" + otherwise + ")" : name;
}

}  // namespace

absl::StatusOr<v1::CompareResponse> Compare(const Side& base, const Side& head,
                                            const Policy& policy,
                                            const CompareOptions& options) {
  const Judgement judgement = Judge(base, head, policy);
  const LaunchTally base_tally = TallyOf(base);
  const LaunchTally head_tally = TallyOf(head);
  v1::CompareResponse answer;
  answer.set_verdict(judgement.verdict);
  answer.set_margin(policy.usual_margin());
  answer.set_policy(policy.source);
  answer.set_base_build(base.build);
  answer.set_head_build(head.build);
  answer.set_base_failed_checks(base_tally.runs_with_failed_checks);
  answer.set_head_failed_checks(head_tally.runs_with_failed_checks);

  for (const Ruling& ruling : judgement.rulings) {
    v1::CellComparison& cell = *answer.add_cells() = ruling.cell;
    DescribeSide(ruling.match.base, ruling.match.head, cell.mutable_base());
    DescribeSide(ruling.match.head, ruling.match.base, cell.mutable_head());
    if (options.with_pairs) DescribePairs(ruling.lineup, &cell);
  }
  Blame blame(options.all_operators, &answer);
  for (int i = 0; i < answer.cells_size(); ++i) {
    RETURN_IF_ERROR(options.alive());
    const Ruling& ruling = judgement.rulings[i];
    int at = i;
    if (ruling.untraced_twin) {
      for (at = 0; KeyOf(answer.cells(at)) != *ruling.untraced_twin;) ++at;
    }
    BlameCase(ruling, answer.cells(at), at, &blame);
  }
  blame.Finish();

  answer.set_summary(
      SummarizeComparison(answer, NameOfSide(base, head, options.base_name),
                          NameOfSide(head, base, options.head_name)));
  for (const auto& warnings : {DescribeTallies(base_tally, head_tally),
                               WarnOfDifferences(judgement, answer),
                               WarnOfIdleSettings(policy, answer)}) {
    answer.mutable_warnings()->Add(warnings.begin(), warnings.end());
  }
  return answer;
}

}  // namespace fleetprof
