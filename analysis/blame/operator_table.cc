#include "analysis/blame/operator_table.h"

#include <cmath>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analysis/blame/align.h"
#include "analysis/judge/evidence.h"
#include "analysis/quantile.h"

namespace fleetprof {
namespace {

constexpr double kNotRun = std::numeric_limits<double>::quiet_NaN();

// One side's operators, with their times in each of its launches.
struct SideOperators {
  TimedOperators timed() const { return {*list, typical}; }

  const OperatorList* list = nullptr;
  std::vector<std::vector<double>> times;  // By operator, then by launch.
  std::vector<double> typical;
};

// The latest launch with the most common list of operators, or null.
const OperatorTimes* TypicalLaunch(
    const std::vector<const OperatorTimes*>& launches) {
  absl::flat_hash_map<const OperatorList*, size_t> counts;
  const OperatorTimes* typical = nullptr;
  size_t most = 0;
  for (const OperatorTimes* launch : launches) {
    if (launch->list == nullptr || launch->list->empty()) continue;
    const size_t count = ++counts[launch->list.get()];
    if (count < most) continue;
    most = count;
    typical = launch;
  }
  return typical;
}

SideOperators OperatorsOfSide(const Lineup& lineup, v1::Phase phase,
                              bool base) {
  std::vector<const OperatorTimes*> launches;
  for (const Lineup::Entry& entry : lineup) {
    if (entry.in_base != base) continue;
    const auto times = entry.of->operators.find(phase);
    if (times == entry.of->operators.end()) return {};
    launches.push_back(&times->second[entry.position]);
  }
  const OperatorTimes* const model = TypicalLaunch(launches);
  if (model == nullptr) return {};
  SideOperators side = {.list = model->list.get()};
  side.times.assign(side.list->size(),
                    std::vector<double>(launches.size(), kNotRun));
  absl::flat_hash_map<const OperatorList*, std::vector<int32_t>> alignments;
  for (size_t i = 0; i < launches.size(); ++i) {
    const OperatorTimes& launch = *launches[i];
    if (launch.list == nullptr) continue;
    auto [entry, added] = alignments.try_emplace(launch.list.get());
    if (added) {
      entry->second = AlignOperators({*launch.list, launch.medians},
                                     {*side.list, model->medians});
    }
    const std::vector<int32_t>& places = entry->second;
    for (size_t op = 0; op < places.size(); ++op) {
      if (places[op] == kUnmatched) continue;
      side.times[places[op]][i] = launch.medians[op];
    }
  }
  for (std::vector<double> times : side.times) {
    std::erase_if(times, [](double time) { return std::isnan(time); });
    side.typical.push_back(times.empty() ? 0 : Median(std::move(times)));
  }
  return side;
}

void ListUnmatched(const SideOperators& side, const SideOperators& other,
                   const std::vector<int32_t>& matches, bool in_head,
                   std::vector<v1::ProgramChange>* changes) {
  using Change = v1::ProgramChange;
  const Change::Kind plain =
      in_head ? Change::KIND_ADDED : Change::KIND_REMOVED;
  const Change::Kind crossed =
      in_head ? Change::KIND_LEFT_DELEGATE : Change::KIND_ENTERED_DELEGATE;
  const std::vector<bool> replaces_delegate =
      KernelsInPlaceOfDelegates(*side.list, *other.list, matches);
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] != kUnmatched) continue;
    const OperatorInfo& op = (*side.list)[i];
    Change& change = changes->emplace_back();
    change.set_kind(replaces_delegate[i] ? crossed : plain);
    change.set_name(op.name);
    change.set_instruction_id(op.instruction);
    change.set_type(op.type);
    change.set_module(op.module);
    change.set_unit(op.unit);
    change.set_time_added(in_head ? side.typical[i] : 0 - side.typical[i]);
  }
}

void MoveLogs(std::vector<double> times, double tick,
              std::vector<double>* logs) {
  for (double& time : times) time = LogOfTime(time, tick);
  logs->insert(logs->end(), times.begin(), times.end());
}

}  // namespace

OperatorTable TabulateOperators(const Lineup& lineup, v1::Phase phase) {
  SideOperators base = OperatorsOfSide(lineup, phase, true);
  SideOperators head = OperatorsOfSide(lineup, phase, false);
  if (base.list == nullptr || head.list == nullptr) return {};
  const std::vector<int32_t> in_base =
      AlignOperators(head.timed(), base.timed());
  OperatorTable table;
  ListUnmatched(head, base, in_base, true, &table.changes);
  ListUnmatched(base, head, InvertMatches(in_base, base.list->size()), false,
                &table.changes);
  for (size_t i = 0; i < in_base.size(); ++i) {
    if (in_base[i] == kUnmatched) continue;
    AlignedOperator& row = table.rows.emplace_back();
    row.base = &(*base.list)[in_base[i]];
    row.head = &(*head.list)[i];
    row.logs.reserve(lineup.size());
    MoveLogs(std::move(base.times[in_base[i]]), row.base->resolution,
             &row.logs);
    MoveLogs(std::move(head.times[i]), row.head->resolution, &row.logs);
  }
  return table;
}

}  // namespace fleetprof
