#include "analysis/history/operator_history.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "analysis/block_groups.h"
#include "analysis/names/names.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/clock.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

// Picks keep their layouts alive, so they are dropped past this many spans.
constexpr size_t kMaxPickedSpans = 1'000'000;
constexpr size_t kMaxSuggestions = 8;

// The occurrences of one shape whose self times are added up.
struct Pick {
  std::shared_ptr<const LayoutIndex> index;
  std::shared_ptr<const Names> names;
  std::vector<uint32_t> occurrences;
  RawUnit unit = RawUnit::kTicks;
  uint32_t resolution = 1;
};

bool IsInModule(absl::string_view module, absl::string_view outer) {
  return absl::ConsumePrefix(&module, outer) &&
         (module.empty() || module[0] == '.');
}

// Measures the operators that are followed in place of whole inferences.
class OperatorFollower {
 public:
  OperatorFollower(const v1::GetTrendRequest& request,
                   const ArtifactReader& artifacts)
      : request_(request), name_cache_(artifacts) {}

  absl::StatusOr<RunSamples> Measure(const RunView& view) {
    ASSIGN_OR_RETURN(const auto names, name_cache_.For(view));
    const Layout& layout = *view.index->layout;
    RunSamples samples;
    samples.set_clock_assumed(
        ClockIsAssumed(layout, view.run.context().clock()));
    readings_.clear();
    lacked_ = false;
    const GroupedBlocks grouped = GroupBlocks(view, names->methods());
    for (const BlockGroup& blocks : grouped.groups) {
      if (blocks.phase != v1::PHASE_FIRST && blocks.phase != v1::PHASE_STEADY) {
        continue;
      }
      for (const uint32_t at : blocks.blocks) {
        AddBlock(view, names, blocks, layout.blocks[at], &samples);
      }
    }
    if (lacked_ && samples.groups().empty()) ++runs_without_;
    return samples;
  }

  void Complete(History& history) {
    history.instructions = std::move(instructions_);
    if (found_ && runs_without_ > 0) {
      history.warnings.push_back(
          absl::StrCat("left out ", Counted(runs_without_, "run"),
                       " in which the operator was not found"));
    }
    if (found_ || history.run_count == 0) return;
    std::string warning = "no selected run has ";
    if (request_.has_instruction_id()) {
      absl::StrAppend(&warning, "instruction ", request_.instruction_id());
    } else {
      absl::StrAppend(&warning, "an operator");
    }
    if (!request_.operator_name().empty()) {
      absl::StrAppend(&warning, " with the name, type or module \"",
                      request_.operator_name(), "\"");
    }
    absl::StrAppend(
        &warning, close_.empty() ? "; `fleetprof ops` lists them" : "; close: ",
        absl::StrJoin(close_, ", "));
    history.warnings.push_back(std::move(warning));
  }

 private:
  void AddBlock(const RunView& view, const std::shared_ptr<const Names>& names,
                const BlockGroup& blocks, const Block& block,
                RunSamples* samples) {
    const Pick& pick = PickFor(view, names, block.shape, blocks.method);
    lacked_ |= pick.occurrences.empty();
    if (pick.occurrences.empty()) return;
    const ShapeIndex& shape = view.index->shapes[block.shape];
    OperatorSelfTimes(shape, &view.durations[block.first_span], &self_times_);
    uint64_t sum = 0;
    for (const uint32_t at : pick.occurrences) sum += self_times_[at];
    const Scale scale =
        ScaleOf(pick.unit, *view.index->layout, view.run.context().clock());
    const uint64_t trunk = request_.has_instruction_id()
                               ? StableHash(shape.signature)
                               : blocks.trunk;
    RunSamples::Readings*& readings = readings_[{&blocks, trunk, scale.unit}];
    if (readings == nullptr) {
      RunSamples::Group& group = *samples->add_groups() =
          StartGroup(*view.index, blocks);
      group.set_trunk(trunk);
      group.set_clock_unit(scale.unit);
      readings = group.add_readings();
      readings->set_quantity(std::string(
          blocks.phase == v1::PHASE_FIRST ? kFirstInference : kLatency));
      readings->set_unit(scale.unit);
    }
    readings->set_tick(std::max(readings->tick(), scale(pick.resolution)));
    readings->add_values(scale(sum));
  }

  bool Follows(const Operator& op, const EventNames& known) {
    if (request_.has_instruction_id() &&
        op.instruction != request_.instruction_id()) {
      return false;
    }
    const std::string& wanted = request_.operator_name();
    if (wanted.empty() || wanted == op.name || wanted == op.type ||
        wanted == Printable(op.name) || wanted == known.op ||
        IsInModule(known.module, wanted)) {
      return true;
    }
    for (const std::string* name : {&op.type, &known.module}) {
      if (!found_ && close_.size() < kMaxSuggestions &&
          absl::StrContains(absl::AsciiStrToLower(*name),
                            absl::AsciiStrToLower(wanted))) {
        close_.insert(*name);
      }
    }
    return false;
  }

  const Pick& PickFor(const RunView& view,
                      const std::shared_ptr<const Names>& names, uint32_t shape,
                      absl::string_view method) {
    const LayoutIndex& index = *view.index;
    if (picked_spans_ > kMaxPickedSpans) {
      picks_.clear();
      picked_spans_ = 0;
    }
    const auto [entry, added] =
        picks_.try_emplace({&index, names.get(), shape, std::string(method)});
    Pick& pick = entry->second;
    if (!added) return pick;
    picked_spans_ += index.layout->shapes[shape].size();
    pick = {.index = view.index, .names = names};

    // Times on different clocks overlap, so one clock is taken: the host's, if
    // it has any of the operators.
    const std::vector<Occurrence>& all = index.shapes[shape].occurrences;
    std::map<std::pair<bool, RawUnit>, std::vector<uint32_t>> by_clock;
    for (uint32_t i = 0; i < all.size(); ++i) {
      const Operator& op = index.operators[all[i].op];
      if (!Follows(op, names->Of(shape, method, op.key))) continue;
      by_clock[{!op.on_host, index.layout->keys[op.key].unit}].push_back(i);
    }
    if (by_clock.empty()) return pick;
    found_ = true;
    pick.unit = by_clock.begin()->first.second;
    pick.occurrences = std::move(by_clock.begin()->second);
    const Operator* outermost = &index.operators[all[pick.occurrences[0]].op];
    for (const uint32_t at : pick.occurrences) {
      const Operator& op = index.operators[all[at].op];
      pick.resolution =
          std::max(pick.resolution, index.layout->keys[op.key].resolution);
      if (all[at].parent < 0) outermost = &op;
    }
    if (request_.has_instruction_id()) {
      const std::string& signature = index.shapes[shape].signature;
      instructions_[StableHash(signature)] = {signature, outermost->name};
    }
    return pick;
  }

  const v1::GetTrendRequest& request_;
  NameCache name_cache_;
  std::map<std::tuple<const LayoutIndex*, const Names*, uint32_t, std::string>,
           Pick>
      picks_;
  size_t picked_spans_ = 0;
  std::vector<uint64_t> self_times_;
  std::map<uint64_t, std::pair<std::string, std::string>> instructions_;
  // Of the run that is being measured, as is the next.
  std::map<std::tuple<const BlockGroup*, uint64_t, v1::Unit>,
           RunSamples::Readings*>
      readings_;
  bool lacked_ = false;
  bool found_ = false;
  uint32_t runs_without_ = 0;
  std::set<std::string> close_;
};

}  // namespace

bool FollowsOperator(const v1::GetTrendRequest& request) {
  return request.has_instruction_id() || !request.operator_name().empty();
}

absl::StatusOr<History> ReadOperatorHistory(const v1::GetTrendRequest& request,
                                            const RunSource& runs,
                                            const ArtifactReader& artifacts,
                                            const BuildOrder& order) {
  ASSIGN_OR_RETURN(const Selector selector,
                   Selector::Parse(request.selection().selector()));
  HistoryBuilder builder(selector);
  OperatorFollower follower(request, artifacts);
  RETURN_IF_ERROR(runs([&](const RunView& view) -> absl::Status {
    ASSIGN_OR_RETURN(const RunSamples samples, follower.Measure(view));
    builder.Add(view.run, samples);
    return absl::OkStatus();
  }));
  History history = std::move(builder).Finish(order);
  follower.Complete(history);
  return history;
}

}  // namespace fleetprof
