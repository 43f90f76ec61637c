#include "analysis/report/report.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <map>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analysis/blocks.h"
#include "analysis/measure/summary.h"
#include "analysis/names/names.h"
#include "analysis/npu/summary.h"
#include "analysis/quantile.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/calls/format.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

// Summarizes raw values, and sorts them.
void Describe(std::vector<double>& samples, Scale scale,
              v1::EventStatistics* out) {
  boost::sort::pdqsort_branchless(samples.begin(), samples.end());
  const double total = std::accumulate(samples.begin(), samples.end(), 0.0);
  out->set_unit(scale.unit);
  out->set_count(samples.size());
  out->set_min(samples.front() * scale.factor);
  out->set_p10(Quantile(samples, 0.1) * scale.factor);
  out->set_p50(Quantile(samples, 0.5) * scale.factor);
  out->set_p90(Quantile(samples, 0.9) * scale.factor);
  out->set_p99(Quantile(samples, 0.99) * scale.factor);
  out->set_max(samples.back() * scale.factor);
  out->set_total(total * scale.factor);
  out->set_mean(out->total() / static_cast<double>(samples.size()));
}

// The blocks of each group, in order of first appearance.
std::vector<std::vector<uint32_t>> AlikeBlocks(
    const LayoutIndex& index, const std::vector<BlockFacts>& facts) {
  absl::flat_hash_map<absl::Span<const uint32_t>, size_t> lists;
  std::vector<size_t> list_of_shape;
  for (const ShapeIndex& shape : index.shapes) {
    list_of_shape.push_back(
        lists
            .try_emplace(absl::MakeConstSpan(shape.distinct_keys), lists.size())
            .first->second);
  }
  using Key = std::tuple<absl::string_view, absl::string_view, int32_t, size_t>;
  std::map<Key, size_t> positions;
  std::vector<std::vector<uint32_t>> groups;
  for (uint32_t i = 0; i < facts.size(); ++i) {
    const Block& block = index.layout->blocks[i];
    if (index.layout->shapes[block.shape].empty()) continue;
    const auto [entry, added] =
        positions.try_emplace({block.name, facts[i].method, facts[i].test_case,
                               list_of_shape[block.shape]},
                              groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  return groups;
}

// Fills in the groups of one run, one after another.
class GroupWriter {
 public:
  GroupWriter(const LoadedRun& loaded, const Names& names,
              const std::vector<BlockFacts>& facts)
      : loaded_(loaded),
        index_(*loaded.index),
        layout_(*index_.layout),
        names_(names),
        facts_(facts),
        event_of_key_(layout_.keys.size()),
        self_times_(index_.operators.size()) {}

  void Write(const std::vector<uint32_t>& blocks, v1::Group* group) {
    const Block& first = layout_.blocks[blocks.front()];
    const BlockFacts& facts = facts_[blocks.front()];
    group->set_name(first.name);
    group->set_method(std::string(facts.method));
    group->set_signature(index_.shapes[first.shape].signature);
    group->set_input_index(facts.test_case);
    if (const auto planned = names_.PlannedMemory(first.shape, facts.method)) {
      group->set_planned_memory_bytes(*planned);
    }
    WriteEvents(blocks, group);
    const double whole = WriteBlocks(blocks, group);
    WriteOperators(blocks, whole, group);
  }

 private:
  Scale ScaleOfKey(uint32_t key) const {
    return ScaleOf(layout_.keys[key].unit, layout_,
                   loaded_.run.context().clock());
  }

  const uint64_t* DurationsOf(const Block& block) const {
    return loaded_.trace.durations.data() + block.first_span;
  }

  void Name(uint32_t shape, uint32_t key_index, const v1::Group& group,
            v1::EventStatistics* event) const {
    const EventKey& key = layout_.keys[key_index];
    const EventNames& names = names_.Of(shape, group.method(), key_index);
    event->set_name(key.name);
    event->set_instruction_id(key.instruction);
    event->set_chain(key.chain);
    event->set_track(key.track);
    event->set_delegated(key.delegate_id != DelegateId::kNone);
    event->set_backend(names.backend.empty() ? key.backend : names.backend);
    event->set_operator_(names.op);
    event->mutable_shapes()->Add(names.shapes.begin(), names.shapes.end());
    event->set_module(names.module);
    event->set_source(names.source);
    event->mutable_op_types()->Add(names.op_types.begin(),
                                   names.op_types.end());
  }

  void WriteEvents(const std::vector<uint32_t>& blocks, v1::Group* group) {
    const uint32_t first_shape = layout_.blocks[blocks.front()].shape;
    const std::vector<uint32_t>& keys =
        index_.shapes[first_shape].distinct_keys;
    std::vector<std::vector<double>> samples(keys.size());
    std::vector<double> self_totals(keys.size());
    for (uint32_t i = 0; i < keys.size(); ++i) {
      event_of_key_[keys[i]] = i;
      samples[i].reserve(blocks.size());
    }
    for (const uint32_t position : blocks) {
      const Block& block = layout_.blocks[position];
      const Shape& shape = layout_.shapes[block.shape];
      const uint64_t* durations = DurationsOf(block);
      SpanSelfTimes(layout_, shape, durations, &scratch_);
      for (size_t i = 0; i < shape.size(); ++i) {
        const uint32_t event = event_of_key_[shape[i].key];
        samples[event].push_back(static_cast<double>(durations[i]));
        self_totals[event] += static_cast<double>(scratch_[i]);
      }
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      v1::EventStatistics* event = group->add_events();
      const Scale scale = ScaleOfKey(keys[i]);
      Name(first_shape, keys[i], *group, event);
      Describe(samples[i], scale, event);
      event->set_self_total(self_totals[i] * scale.factor);
    }
  }

  // Gives the time of all the blocks that have a span for the whole.
  double WriteBlocks(const std::vector<uint32_t>& blocks, v1::Group* group) {
    std::vector<double> finished;
    uint32_t total_key = 0;
    double whole = 0;
    for (const uint32_t position : blocks) {
      const Block& block = layout_.blocks[position];
      const BlockFacts& facts = facts_[position];
      v1::BlockResult& result = *group->add_blocks();
      result.set_index(position);
      result.set_phase(facts.phase);
      *result.mutable_outcome() = *facts.outcome;
      result.mutable_outcome()->set_result(
          facts.failed ? v1::Outcome::RESULT_FAILED : v1::Outcome::RESULT_OK);
      if (block.failed && facts.outcome->reason().empty()) {
        result.mutable_outcome()->set_reason(
            loaded_.run.format() == kCallsFormatName
                ? "'fleetprof calls' gives the error"
                : "its events stop part way");
      }
      const int32_t slot = index_.shapes[block.shape].total_slot;
      if (slot < 0) continue;
      total_key = layout_.shapes[block.shape][slot].key;
      const Scale scale = ScaleOfKey(total_key);
      const uint64_t raw = DurationsOf(block)[slot];
      group->set_unit(scale.unit);
      whole += scale(raw);
      if (facts.failed) continue;
      result.set_duration(scale(raw));
      finished.push_back(static_cast<double>(raw));
    }
    if (!finished.empty()) {
      v1::EventStatistics* latency = group->mutable_latency();
      *latency = group->events(static_cast<int>(event_of_key_[total_key]));
      Describe(finished, ScaleOfKey(total_key), latency);
    }
    return whole;
  }

  // Fills self_times_, and gives the operators that ran.
  std::vector<uint32_t> CollectSelfTimes(const std::vector<uint32_t>& blocks) {
    std::vector<uint32_t> seen;
    for (const uint32_t position : blocks) {
      const Block& block = layout_.blocks[position];
      const ShapeIndex& shape = index_.shapes[block.shape];
      OperatorSelfTimes(shape, DurationsOf(block), &scratch_);
      for (size_t i = 0; i < scratch_.size(); ++i) {
        std::vector<double>& times = self_times_[shape.occurrences[i].op];
        if (times.empty()) seen.push_back(shape.occurrences[i].op);
        times.push_back(static_cast<double>(scratch_[i]));
      }
    }
    return seen;
  }

  void WriteOperators(const std::vector<uint32_t>& blocks, double whole,
                      v1::Group* group) {
    double attributed = 0;
    double delegated = 0;
    for (const uint32_t position : CollectSelfTimes(blocks)) {
      const Operator& op = index_.operators[position];
      const Scale scale = ScaleOfKey(op.key);
      std::vector<double> times = std::exchange(self_times_[position], {});
      const uint32_t event_index = event_of_key_[op.name_key];
      v1::EventStatistics& event =
          *group->mutable_events(static_cast<int>(event_index));
      if (event.backend().empty()) event.set_backend(op.backend);
      v1::OperatorTime& out = *group->add_operators();
      out.set_name(op.name);
      // A primitive has no event of its own, so only the program names it.
      const bool bare = op.key == op.name_key && !event.operator_().empty();
      out.set_type(bare ? event.operator_() : op.type);
      out.set_instruction_id(op.instruction);
      out.set_event(event_index);
      out.set_unit(scale.unit);
      out.set_count(times.size());
      out.set_total(std::accumulate(times.begin(), times.end(), 0.0) *
                    scale.factor);
      out.set_p50(Median(std::move(times)) * scale.factor);
      if (!op.on_host) continue;
      if (group->unit() == v1::UNIT_UNSPECIFIED) group->set_unit(scale.unit);
      if (scale.unit != group->unit()) continue;
      out.set_share(0);
      attributed += out.total();
      if (op.delegated) delegated += out.total();
    }
    // Operators on parallel threads can add up to more than the inference.
    whole = std::max(whole, attributed);
    group->set_unattributed(whole - attributed);
    auto& operators = *group->mutable_operators();
    if (whole > 0) {
      group->set_unattributed_share(group->unattributed() / whole);
      group->set_delegated_share(delegated / whole);
      for (v1::OperatorTime& op : operators) {
        if (op.has_share()) op.set_share(op.total() / whole);
      }
    }
    std::stable_sort(operators.pointer_begin(), operators.pointer_end(),
                     [](const v1::OperatorTime* a, const v1::OperatorTime* b) {
                       return std::tuple(a->has_share(), b->unit(),
                                         a->total()) >
                              std::tuple(b->has_share(), a->unit(), b->total());
                     });
  }

  const LoadedRun& loaded_;
  const LayoutIndex& index_;
  const Layout& layout_;
  const Names& names_;
  const std::vector<BlockFacts>& facts_;
  std::vector<uint32_t> event_of_key_;           // For the current group.
  std::vector<std::vector<double>> self_times_;  // By operator.
  std::vector<uint64_t> scratch_;
};

void WriteAllocators(const Trace& trace, v1::RunReport* report) {
  absl::flat_hash_map<absl::string_view, v1::AllocatorUse*> by_name;
  std::vector<v1::AllocatorUse*> uses;
  for (const Allocator& allocator : trace.allocators) {
    v1::AllocatorUse*& use = by_name[allocator.name];
    if (use == nullptr) {
      use = report->add_allocators();
      use->set_name(allocator.name);
    }
    uses.push_back(use);
  }
  std::vector<double> in_block(uses.size());
  for (const Allocation& allocation : trace.allocations) {
    v1::AllocatorUse& use = *uses[allocation.allocator];
    const auto bytes = static_cast<double>(allocation.bytes);
    use.set_count(use.count() + 1);
    use.set_total_bytes(use.total_bytes() + bytes);
    use.set_largest_bytes(std::max(use.largest_bytes(), bytes));
    use.set_most_bytes_in_a_block(std::max(
        use.most_bytes_in_a_block(), in_block[allocation.allocator] += bytes));
  }
}

void WriteCounters(const LoadedRun& loaded, v1::RunReport* report) {
  for (const Counter& counter : loaded.trace.counters) {
    if (counter.samples.empty()) continue;
    const Scale scale = ScaleOf(counter.unit, *loaded.trace.layout,
                                loaded.run.context().clock());
    v1::CounterTotal& out = *report->add_counters();
    out.set_name(counter.name);
    out.set_unit(scale.unit);
    out.set_count(counter.samples.size());
    out.set_min(counter.samples.front().value * scale.factor);
    out.set_max(out.min());
    for (const CounterSample& sample : counter.samples) {
      const double value = sample.value * scale.factor;
      out.set_total(out.total() + value);
      out.set_min(std::min(out.min(), value));
      out.set_max(std::max(out.max(), value));
    }
  }
}

void WriteWarnings(const LoadedRun& loaded, const Names& names,
                   const std::vector<BlockFacts>& facts,
                   v1::RunReport* report) {
  for (const auto* list : {&loaded.trace.warnings, &names.warnings()}) {
    for (const std::string& text : *list) {
      report->add_warnings(ToValidUtf8(text));
    }
  }
  if (!report->groups().empty() &&
      ClockIsAssumed(*loaded.trace.layout, loaded.run.context().clock())) {
    report->add_warnings(
        "no clock was declared, so a tick is assumed to be a nanosecond; "
        "--time-unit or --clock-hz declares it");
  }
  const auto inflated = std::count_if(
      facts.begin(), facts.end(),
      [](const BlockFacts& block) { return block.logged_intermediates; });
  if (inflated > 0) {
    report->add_warnings(Counted(inflated, "inference") +
                         " logged intermediate tensors, which inflates times");
  }
}

}  // namespace

v1::RunReport BuildReport(const LoadedRun& loaded) {
  const std::shared_ptr<const Names> names = NameRun(loaded);
  const std::vector<BlockFacts> facts =
      DescribeBlocks(loaded.run, *loaded.index, names->methods());
  v1::RunReport report;
  *report.mutable_run() = loaded.run;
  SummarizeMetrics(Measure(loaded), report.mutable_run());
  *report.mutable_metrics() = report.run().metrics();
  GroupWriter writer(loaded, *names, facts);
  for (const std::vector<uint32_t>& blocks :
       AlikeBlocks(*loaded.index, facts)) {
    writer.Write(blocks, report.add_groups());
  }
  WriteAllocators(loaded.trace, &report);
  WriteCounters(loaded, &report);
  if (auto npu = SummarizeNpu(loaded.trace, loaded.run.context().npu())) {
    *report.mutable_npu() = *std::move(npu);
  }
  WriteWarnings(loaded, *names, facts, &report);
  return report;
}

}  // namespace fleetprof
