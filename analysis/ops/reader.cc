#include "analysis/ops/reader.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analysis/block_groups.h"
#include "analysis/names/names.h"
#include "base/status.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

// Plans keep their layouts alive, so they are dropped past this many spans.
constexpr size_t kMaxPlannedSpans = 1'000'000;
// So many blocks' durations stay in the cache while operators take turns.
constexpr size_t kBlocksAtOnce = 64;
constexpr size_t kRawUnits = static_cast<size_t>(RawUnit::kUnknown) + 1;

class Scales {
 public:
  explicit Scales(const RunView& view) {
    for (size_t unit = 0; unit < kRawUnits; ++unit) {
      scales_[unit] = ScaleOf(static_cast<RawUnit>(unit), *view.index->layout,
                              view.run.context().clock());
    }
  }

  const Scale& operator[](RawUnit unit) const {
    return scales_[static_cast<size_t>(unit)];
  }

 private:
  std::array<Scale, kRawUnits> scales_;
};

// Where one occurrence's self time is found, and where it goes.
struct Step {
  uint32_t row = 0;
  uint32_t column = 0;
  RawUnit unit = RawUnit::kTicks;
};

// All that is the same for every block of one shape and method.
struct Plan {
  std::shared_ptr<const LayoutIndex> index;
  std::shared_ptr<const Names> names;
  std::shared_ptr<const Outline> outline;
  const ShapeIndex* shape = nullptr;
  RawUnit unit = RawUnit::kTicks;  // Of the whole inference.
  // Whether operators hold others. If not, self times are the durations.
  bool nested = false;
  std::vector<Step> steps;
};

// The blocks of one run that share a shape and a method, by their durations.
struct Batch {
  std::vector<const uint64_t*> first;
  std::vector<const uint64_t*> steady;
};
using BatchKey = std::pair<uint32_t, absl::string_view>;

Outline::Row RowOf(const Operator& op, const EventKey& event,
                   const EventNames& known, const Scales& scales) {
  Outline::Row row = {.key = {.chain = event.chain,
                              .instruction = op.instruction,
                              .name = op.name,
                              .track = event.track,
                              .unit = scales[event.unit].unit,
                              .on_host = op.on_host},
                      .delegated = op.delegated};
  v1::OperatorSummary& names = row.names;
  names.set_name(op.name);
  names.set_instruction_id(op.instruction);
  const bool has_kernel = op.name_key != op.key;
  names.set_type(has_kernel || known.op.empty() ? op.type : known.op);
  names.set_backend(known.backend.empty() ? op.backend : known.backend);
  names.set_module(known.module);
  names.set_source(known.source);
  for (const std::string& shape : known.shapes) names.add_shapes(shape);
  return row;
}

Plan MakePlan(const RunView& view, const std::shared_ptr<const Names>& names,
              const BatchKey& key, const Scales& scales) {
  const auto& [shape_number, method] = key;
  const LayoutIndex& index = *view.index;
  const Layout& layout = *index.layout;
  const ShapeIndex& shape = index.shapes[shape_number];
  const Slot& total = layout.shapes[shape_number][shape.total_slot];
  Plan plan = {.index = view.index,
               .names = names,
               .shape = &shape,
               .unit = layout.keys[total.key].unit};
  plan.nested = std::any_of(
      shape.occurrences.begin(), shape.occurrences.end(),
      [](const Occurrence& occurrence) { return occurrence.parent >= 0; });
  Outline outline = {.signature = shape.signature};
  absl::flat_hash_map<uint32_t, uint32_t> rows;  // By operator.
  for (uint32_t i = 0; i < shape.occurrences.size(); ++i) {
    const Occurrence& occurrence = shape.occurrences[i];
    const Operator& op = index.operators[occurrence.op];
    const EventKey& event = layout.keys[op.key];
    const auto [row, added] = rows.try_emplace(occurrence.op, rows.size());
    if (added) {
      outline.rows.push_back(
          RowOf(op, event, names->Of(shape_number, method, op.key), scales));
    }
    plan.steps.push_back({.row = row->second,
                          .column = plan.nested ? i : occurrence.slot,
                          .unit = event.unit});
  }
  plan.outline = ShareOutline(std::move(outline));
  return plan;
}

void TallyRun(const RunView& view, const Names& names, LaunchTally* tally) {
  const v1::Context& context = view.run.context();
  ++tally->runs;
  tally->failed_blocks += view.run.failure_count();
  if (context.dropped_events() > 0) ++tally->runs_with_dropped_events;
  if (view.run.traced() &&
      ClockIsAssumed(*view.index->layout, context.clock())) {
    ++tally->runs_with_assumed_clock;
  }
  tally->naming_problems.insert(names.warnings().begin(),
                                names.warnings().end());
}

}  // namespace

void OperatorTally::Add(const OperatorTally& other) {
  launches.Add(other.launches);
  warmups += other.warmups;
  without_operators += other.without_operators;
}

class OperatorReader::State {
 public:
  State(Selector selector, ArtifactReader artifacts)
      : selector_(std::move(selector)), name_cache_(std::move(artifacts)) {}

  absl::StatusOr<size_t> Read(const RunView& view, OperatorTally* tally,
                              TargetFinder find) {
    ASSIGN_OR_RETURN(const auto names, name_cache_.For(view));
    TallyRun(view, *names, &tally->launches);
    const Scales scales(view);
    size_t grown = 0;
    for (const auto& [key, batch] : Batches(view, *names, tally)) {
      const bool steady = !batch.steady.empty();
      if (steady) tally->warmups += batch.first.size();
      const Plan& plan = PlanFor(view, names, key, scales);
      const OperatorTarget& target =
          find({.outline = plan.outline,
                .method = std::string(key.second),
                .program = view.run.program_sha256(),
                .unit = scales[plan.unit].unit,
                .phase = steady ? v1::PHASE_STEADY : v1::PHASE_FIRST});
      const absl::Span<const uint64_t* const> blocks =
          steady ? batch.steady : batch.first;
      for (size_t i = 0; i < blocks.size(); i += kBlocksAtOnce) {
        grown += Follow(plan, scales, blocks.subspan(i, kBlocksAtOnce), target);
      }
    }
    return grown;
  }

 private:
  using PlanKey = std::tuple<const LayoutIndex*, const Names*, uint32_t,
                             std::string, v1::Unit>;

  std::map<BatchKey, Batch> Batches(const RunView& view, const Names& names,
                                    OperatorTally* tally) const {
    const LayoutIndex& index = *view.index;
    const GroupedBlocks grouped = GroupBlocks(view, names.methods());
    tally->launches.blocks_with_intermediates += grouped.with_intermediates;
    std::map<BatchKey, Batch> batches;
    for (const BlockGroup& group : grouped.groups) {
      if (group.phase == v1::PHASE_LOAD ||
          !selector_.MatchesMethod(group.method)) {
        continue;
      }
      for (const uint32_t at : group.blocks) {
        const Block& block = index.layout->blocks[at];
        if (index.shapes[block.shape].occurrences.empty()) {
          ++tally->without_operators;
        } else if (group.phase == v1::PHASE_WARMUP) {
          ++tally->warmups;
        } else {
          Batch& batch = batches[{block.shape, group.method}];
          (group.phase == v1::PHASE_STEADY ? batch.steady : batch.first)
              .push_back(view.durations.data() + block.first_span);
        }
      }
    }
    return batches;
  }

  const Plan& PlanFor(const RunView& view,
                      const std::shared_ptr<const Names>& names,
                      const BatchKey& batch, const Scales& scales) {
    const PlanKey key = {view.index.get(), names.get(), batch.first,
                         std::string(batch.second),
                         scales[RawUnit::kTicks].unit};
    if (const auto known = plans_.find(key); known != plans_.end()) {
      return known->second;
    }
    if (planned_spans_ > kMaxPlannedSpans) {
      plans_.clear();
      planned_spans_ = 0;
    }
    planned_spans_ += view.index->layout->shapes[batch.first].size();
    return plans_[key] = MakePlan(view, names, batch, scales);
  }

  size_t Follow(const Plan& plan, const Scales& scales,
                absl::Span<const uint64_t* const> blocks,
                const OperatorTarget& target) {
    std::array<const uint64_t*, kBlocksAtOnce> columns;
    for (size_t i = 0; i < blocks.size(); ++i) {
      target.inferences->Add(
          {1, scales[plan.unit](blocks[i][plan.shape->total_slot])});
      if (plan.nested)
        OperatorSelfTimes(*plan.shape, blocks[i], &self_times_[i]);
      columns[i] = plan.nested ? self_times_[i].data() : blocks[i];
    }
    size_t grown = 0;
    for (const Step& step : plan.steps) {
      grown += target.rows[step.row]->AddEach(
          blocks.size(),
          [&columns, column = step.column, scale = scales[step.unit]](
              size_t i) { return scale(columns[i][column]); });
    }
    return grown;
  }

  const Selector selector_;
  NameCache name_cache_;
  std::map<PlanKey, Plan> plans_;
  size_t planned_spans_ = 0;
  std::array<std::vector<uint64_t>, kBlocksAtOnce> self_times_;
};

OperatorReader::OperatorReader(Selector selector, ArtifactReader artifacts)
    : state_(
          std::make_unique<State>(std::move(selector), std::move(artifacts))) {}

OperatorReader::~OperatorReader() = default;

absl::StatusOr<size_t> OperatorReader::Read(const RunView& view,
                                            OperatorTally* tally,
                                            TargetFinder find) {
  return state_->Read(view, tally, find);
}

}  // namespace fleetprof
