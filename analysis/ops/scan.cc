#include "analysis/ops/scan.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/blocks.h"
#include "analysis/names/names.h"
#include "analysis/selector.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

using Request = v1::ListOperatorsRequest;

constexpr size_t kMaxRows = 200'000;
constexpr size_t kMaxHistogramBytes = 512 * kMiB;
// Plans keep their layouts alive, so they are dropped past this many spans.
constexpr size_t kMaxPlannedSpans = 1'000'000;
// So many blocks' durations stay in the cache while operators take turns.
constexpr size_t kBlocksAtOnce = 64;
constexpr size_t kRawUnits = static_cast<size_t>(RawUnit::kUnknown) + 1;

using Scales = std::array<Scale, kRawUnits>;

// Where one occurrence's self time is found, and where it goes.
struct Step {
  LogHistogram* times = nullptr;
  uint32_t column = 0;
  RawUnit unit = RawUnit::kTicks;
};

// All that is the same for every block of one shape in one pool.
struct Plan {
  std::shared_ptr<const LayoutIndex> index;
  OperatorPool* pool = nullptr;
  // Whether operators hold others. If not, self times are the durations.
  bool nested = false;
  std::vector<Step> steps;
};

// The blocks of one run that share a shape and a method, by their durations.
struct Batch {
  std::vector<const uint64_t*> first;
  std::vector<const uint64_t*> steady;
};

// The blocks that a plan is for.
struct Subject {
  const RunView& view;
  const Names& names;
  const Scales& scales;
  uint32_t shape = 0;
  absl::string_view method;
  v1::Phase phase = v1::PHASE_STEADY;
};

RawUnit UnitOfTotal(const LayoutIndex& index, uint32_t shape) {
  const Layout& layout = *index.layout;
  const Slot& slot = layout.shapes[shape][index.shapes[shape].total_slot];
  return layout.keys[slot.key].unit;
}

const Scale& ScaleFor(const Scales& scales, RawUnit unit) {
  return scales[static_cast<size_t>(unit)];
}

v1::OperatorSummary NamesOf(const Operator& op, const EventNames& known) {
  v1::OperatorSummary row;
  row.set_name(op.name);
  row.set_instruction_id(op.instruction);
  const bool has_kernel = op.name_key != op.key;
  row.set_type(has_kernel || known.op.empty() ? op.type : known.op);
  row.set_backend(known.backend.empty() ? op.backend : known.backend);
  row.set_module(known.module);
  row.set_source(known.source);
  for (const std::string& shape : known.shapes) row.add_shapes(shape);
  return row;
}

std::string GroupName(Request::Per per, const Operator& op,
                      const v1::OperatorSummary& names) {
  if (per == Request::PER_TYPE) return names.type();
  if (per == Request::PER_MODULE) {
    return names.module().empty() ? kNoModule : names.module();
  }
  if (!names.backend().empty()) return names.backend();
  return op.delegated ? "(unknown delegate)" : "(not delegated)";
}

absl::Status TooManyRows() {
  return absl::ResourceExhaustedError(
      absl::StrCat("the answer would need more than ", FormatCount(kMaxRows),
                   " rows or ", FormatBytes(kMaxHistogramBytes),
                   ": narrow the selection, or split by fewer labels"));
}

class Scanner {
 public:
  Scanner(const Request& request, Selector selector,
          const ArtifactReader& artifacts)
      : request_(request),
        per_instruction_(request.per() <= Request::PER_INSTRUCTION),
        selector_(std::move(selector)),
        name_cache_(artifacts) {}

  absl::Status Add(const RunView& view) {
    ASSIGN_OR_RETURN(const Names* names, NamesFor(view));
    Tally(view);
    Scales scales;
    for (size_t unit = 0; unit < kRawUnits; ++unit) {
      scales[unit] = ScaleOf(static_cast<RawUnit>(unit), *view.index->layout,
                             view.run.context().clock());
    }
    for (const auto& [key, batch] : Batches(view, *names)) {
      const bool steady = !batch.steady.empty();
      if (steady) result_.warmups += batch.first.size();
      const Subject subject = {
          view,      *names,     scales,
          key.first, key.second, steady ? v1::PHASE_STEADY : v1::PHASE_FIRST};
      const Plan& plan = PlanFor(subject);
      if (rows_ > kMaxRows) return TooManyRows();
      NoteBuild(view.run, *plan.pool);
      const absl::Span<const uint64_t* const> blocks =
          steady ? batch.steady : batch.first;
      for (size_t i = 0; i < blocks.size(); i += kBlocksAtOnce) {
        RETURN_IF_ERROR(
            Follow(plan, subject, blocks.subspan(i, kBlocksAtOnce)));
      }
    }
    return absl::OkStatus();
  }

  OperatorPools Finish() && { return std::move(result_); }

 private:
  using PlanKey = std::tuple<const LayoutIndex*, const Names*, uint32_t,
                             const OperatorPool*, v1::Unit>;

  // The result lives as long as the scanner.
  absl::StatusOr<const Names*> NamesFor(const RunView& view) {
    if (view.run.artifacts().empty()) return &no_names_;
    ASSIGN_OR_RETURN(const auto names, name_cache_.For(view));
    if (names_seen_.insert(names).second) {
      for (const std::string& warning : names->warnings()) {
        if (warned_.insert(warning).second) result_.warnings.push_back(warning);
      }
    }
    return names.get();
  }

  void Tally(const RunView& view) {
    const v1::Context& context = view.run.context();
    LaunchTally& tally = result_.tally;
    ++tally.runs;
    tally.failed_blocks += view.run.failure_count();
    if (context.dropped_events() > 0) ++tally.runs_with_dropped_events;
    if (view.run.traced() &&
        ClockIsAssumed(*view.index->layout, context.clock())) {
      ++tally.runs_with_assumed_clock;
    }
  }

  std::map<std::pair<uint32_t, absl::string_view>, Batch> Batches(
      const RunView& view, const Names& names) {
    const LayoutIndex& index = *view.index;
    const std::vector<BlockFacts> described =
        DescribeBlocks(view.run, index, names.methods());
    std::map<std::pair<uint32_t, absl::string_view>, Batch> batches;
    for (size_t i = 0; i < described.size(); ++i) {
      const Block& block = index.layout->blocks[i];
      const BlockFacts& facts = described[i];
      if (block.kind != BlockKind::kInference || facts.failed || !facts.timed ||
          !selector_.MatchesMethod(facts.method)) {
        continue;
      }
      if (facts.logged_intermediates) {
        ++result_.tally.blocks_with_intermediates;
      } else if (index.shapes[block.shape].occurrences.empty()) {
        ++result_.without_operators;
      } else if (facts.phase == v1::PHASE_WARMUP) {
        ++result_.warmups;
      } else {
        Batch& batch = batches[{block.shape, facts.method}];
        (facts.phase == v1::PHASE_STEADY ? batch.steady : batch.first)
            .push_back(view.durations.data() + block.first_span);
      }
    }
    return batches;
  }

  OperatorPool& PoolFor(const Subject& subject) {
    const v1::Run& run = subject.view.run;
    const LayoutIndex& index = *subject.view.index;
    const std::string& signature = index.shapes[subject.shape].signature;
    MethodKey method = {
        .model = Label(run.labels(), "model"),
        .method = std::string(subject.method),
        .signature = subject.method.empty() ? signature : "",
        .unit =
            ScaleFor(subject.scales, UnitOfTotal(index, subject.shape)).unit};
    for (const std::string& label : request_.split_by()) {
      method.split.push_back(label == "method" ? method.method
                                               : Label(run.labels(), label));
    }
    SectionKey section = {
        .split = method.split, .unit = method.unit, .phase = subject.phase};
    if (per_instruction_ || request_.per() == Request::PER_MODULE) {
      section.model = method.model;
    }
    if (per_instruction_) {
      section.method = method.method;
      section.program = run.program_sha256();
      if (section.method.empty() || section.program.empty()) {
        section.signature = signature;
      }
    }
    return result_.pools[{std::move(section), std::move(method)}];
  }

  // Equal events do not prove equal programs, which the user must be told.
  void NoteBuild(const v1::Run& run, OperatorPool& pool) const {
    if (!per_instruction_ || !run.program_sha256().empty()) return;
    const std::string& build = Label(run.labels(), "build");
    if (pool.inferences == 0) pool.first_build = build;
    pool.mixes_unknown_programs |= build != pool.first_build;
  }

  LogHistogram& RowFor(const Subject& subject, const Operator& op,
                       OperatorPool& pool) {
    const EventKey& event = subject.view.index->layout->keys[op.key];
    v1::OperatorSummary names =
        NamesOf(op, subject.names.Of(subject.shape, subject.method, op.key));
    RowKey key = {.unit = ScaleFor(subject.scales, event.unit).unit,
                  .on_host = op.on_host};
    if (per_instruction_) {
      key.chain = event.chain;
      key.instruction = op.instruction;
      key.name = op.name;
      key.track = event.track;
    } else {
      key.name = GroupName(request_.per(), op, names);
    }
    const auto [row, added] = pool.rows.try_emplace(std::move(key));
    rows_ += added ? 1 : 0;
    // Of runs with the same events, only some may have files that name them.
    if (per_instruction_ &&
        names.ByteSizeLong() > row->second.names.ByteSizeLong()) {
      row->second.names = std::move(names);
    }
    return row->second.times;
  }

  const Plan& PlanFor(const Subject& subject) {
    const LayoutIndex& index = *subject.view.index;
    OperatorPool& pool = PoolFor(subject);
    const PlanKey key = {&index, &subject.names, subject.shape, &pool,
                         ScaleFor(subject.scales, RawUnit::kTicks).unit};
    if (const auto known = plans_.find(key); known != plans_.end()) {
      return known->second;
    }
    if (planned_spans_ > kMaxPlannedSpans) {
      plans_.clear();
      planned_spans_ = 0;
    }
    planned_spans_ += index.layout->shapes[subject.shape].size();

    const auto& occurrences = index.shapes[subject.shape].occurrences;
    Plan& plan = plans_[key] = {.index = subject.view.index, .pool = &pool};
    plan.nested = std::any_of(
        occurrences.begin(), occurrences.end(),
        [](const Occurrence& occurrence) { return occurrence.parent >= 0; });
    for (uint32_t i = 0; i < occurrences.size(); ++i) {
      const Operator& op = index.operators[occurrences[i].op];
      plan.steps.push_back({.times = &RowFor(subject, op, pool),
                            .column = plan.nested ? i : occurrences[i].slot,
                            .unit = index.layout->keys[op.key].unit});
    }
    return plan;
  }

  absl::Status Follow(const Plan& plan, const Subject& subject,
                      absl::Span<const uint64_t* const> blocks) {
    const ShapeIndex& shape = plan.index->shapes[subject.shape];
    const Scale scale =
        ScaleFor(subject.scales, UnitOfTotal(*plan.index, subject.shape));
    std::array<const uint64_t*, kBlocksAtOnce> columns;
    for (size_t i = 0; i < blocks.size(); ++i) {
      plan.pool->total += scale(blocks[i][shape.total_slot]);
      if (plan.nested) OperatorSelfTimes(shape, blocks[i], &self_times_[i]);
      columns[i] = plan.nested ? self_times_[i].data() : blocks[i];
    }
    plan.pool->inferences += blocks.size();
    for (const Step& step : plan.steps) {
      histogram_bytes_ += step.times->AddEach(
          blocks.size(), [&columns, column = step.column,
                          own = ScaleFor(subject.scales, step.unit)](size_t i) {
            return own(columns[i][column]);
          });
      if (histogram_bytes_ > kMaxHistogramBytes) return TooManyRows();
    }
    return absl::OkStatus();
  }

  const Request& request_;
  const bool per_instruction_;
  const Selector selector_;
  const Names no_names_;
  NameCache name_cache_;
  std::set<std::shared_ptr<const Names>> names_seen_;
  std::set<std::string> warned_;
  std::map<PlanKey, Plan> plans_;
  std::array<std::vector<uint64_t>, kBlocksAtOnce> self_times_;
  size_t planned_spans_ = 0;
  size_t rows_ = 0;
  size_t histogram_bytes_ = 0;
  OperatorPools result_;
};

}  // namespace

absl::StatusOr<OperatorPools> ScanOperators(const Request& request,
                                            const RunSource& runs,
                                            const ArtifactReader& artifacts) {
  ASSIGN_OR_RETURN(Selector selector,
                   Selector::Parse(request.selection().selector()));
  Scanner scanner(request, std::move(selector), artifacts);
  RETURN_IF_ERROR(
      runs([&scanner](const RunView& view) { return scanner.Add(view); }));
  return std::move(scanner).Finish();
}

}  // namespace fleetprof
