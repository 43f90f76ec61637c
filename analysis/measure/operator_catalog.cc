#include "analysis/measure/operator_catalog.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "analysis/quantile.h"
#include "schema/clock.h"

namespace fleetprof {
namespace {

// A plan keeps its layout alive, and some formats have a new one in every run.
constexpr size_t kMostPlans = 64;

std::vector<uint32_t> ShapesOf(const Layout& layout,
                               absl::Span<const uint32_t> blocks) {
  std::vector<uint32_t> shapes;
  absl::flat_hash_set<uint32_t> seen;
  for (const uint32_t block : blocks) {
    const uint32_t shape = layout.blocks[block].shape;
    if (seen.insert(shape).second) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace

OperatorTimes OperatorCatalog::Measure(
    const RunView& view, const std::shared_ptr<const Names>& names,
    absl::string_view method, absl::Span<const uint32_t> blocks) {
  const Layout& layout = *view.index->layout;
  const v1::Clock& clock = view.run.context().clock();
  const std::vector<uint32_t> shapes = ShapesOf(layout, blocks);
  if (plans_.size() >= kMostPlans) plans_.clear();
  const auto [entry, added] =
      plans_.try_emplace(PlanKey(view.index, names, std::string(method), shapes,
                                 clock.tick(), clock.hz()));
  if (added) entry->second = MakePlan(view, *names, method, shapes);
  const Plan& plan = entry->second;

  const size_t count = plan.list->size();
  if (columns_.size() < count) columns_.resize(count);
  std::vector<int64_t> last_block(count, -1);
  std::vector<uint64_t> self;
  for (const uint32_t at : blocks) {
    const Block& block = layout.blocks[at];
    const ShapeIndex& shape = view.index->shapes[block.shape];
    OperatorSelfTimes(shape, view.durations.data() + block.first_span, &self);
    for (size_t i = 0; i < self.size(); ++i) {
      const int32_t position = plan.positions[shape.occurrences[i].op];
      std::vector<double>& column = columns_[position];
      // The turns of a loop add up to the operator's time in the inference.
      if (std::exchange(last_block[position], at) != at) column.push_back(0);
      column.back() += static_cast<double>(self[i]);
    }
  }
  OperatorTimes measured = {plan.list, std::vector<double>(count)};
  for (size_t i = 0; i < count; ++i) {
    measured.medians[i] = MedianInPlace(columns_[i]) * plan.factors[i];
    columns_[i].clear();
  }
  return measured;
}

OperatorTimes OperatorCatalog::Extend(const OperatorList& earlier,
                                      const OperatorTimes& run) {
  // Several operators can share a name and an instruction: they pair in order.
  absl::flat_hash_map<std::pair<absl::string_view, int32_t>,
                      std::vector<size_t>>
      unclaimed;
  for (size_t i = earlier.size(); i-- > 0;) {
    unclaimed[{earlier[i].name, earlier[i].instruction}].push_back(i);
  }
  OperatorList list = earlier;
  std::vector<double> medians(list.size(),
                              std::numeric_limits<double>::quiet_NaN());
  for (size_t i = 0; i < run.list->size(); ++i) {
    const OperatorInfo& op = (*run.list)[i];
    std::vector<size_t>& places = unclaimed[{op.name, op.instruction}];
    if (places.empty()) {
      list.push_back(op);
      medians.push_back(run.medians[i]);
    } else {
      medians[places.back()] = run.medians[i];
      places.pop_back();
    }
  }
  return {Intern(std::move(list)), std::move(medians)};
}

OperatorCatalog::Plan OperatorCatalog::MakePlan(
    const RunView& view, const Names& names, absl::string_view method,
    absl::Span<const uint32_t> shapes) {
  const LayoutIndex& index = *view.index;
  Plan plan = {.positions = std::vector<int32_t>(index.operators.size(), -1)};
  OperatorList list;
  for (const uint32_t shape : shapes) {
    for (const Occurrence& occurrence : index.shapes[shape].occurrences) {
      if (plan.positions[occurrence.op] >= 0) continue;
      plan.positions[occurrence.op] = static_cast<int32_t>(list.size());
      const Operator& op = index.operators[occurrence.op];
      const EventKey& key = index.layout->keys[op.key];
      const EventNames& named = names.Of(shape, method, op.key);
      const Scale scale =
          ScaleOf(key.unit, *index.layout, view.run.context().clock());
      plan.factors.push_back(scale.factor);
      list.push_back(
          {.name = op.name,
           .type = op.type,
           .backend = named.backend.empty() ? op.backend : named.backend,
           .module = named.module,
           .source = named.source,
           .instruction = op.instruction,
           .delegated = op.delegated,
           .delegate_call = key.role == Role::kDelegateCall,
           .on_host = op.on_host,
           .unit = scale.unit,
           .resolution = scale(std::max(key.resolution, 1U))});
    }
  }
  plan.list = Intern(std::move(list));
  return plan;
}

std::shared_ptr<const OperatorList> OperatorCatalog::Intern(OperatorList list) {
  size_t hash = 0;
  for (const OperatorInfo& op : list) {
    hash = absl::HashOf(hash, op.name, op.instruction);
  }
  for (auto [at, end] = lists_.equal_range(hash); at != end; ++at) {
    if (*at->second == list) return at->second;
  }
  return lists_
      .emplace(hash, std::make_shared<const OperatorList>(std::move(list)))
      ->second;
}

}  // namespace fleetprof
