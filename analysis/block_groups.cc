#include "analysis/block_groups.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/blocks.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// Marks the inferences of methods that several programs of the run have.
void MarkAmbiguous(std::vector<BlockGroup>* groups) {
  std::map<absl::string_view, std::set<uint64_t>> trunks;
  for (const BlockGroup& group : *groups) {
    if (group.phase != v1::PHASE_LOAD) trunks[group.method].insert(group.trunk);
  }
  for (BlockGroup& group : *groups) {
    group.ambiguous =
        group.phase != v1::PHASE_LOAD && trunks[group.method].size() > 1;
  }
}

}  // namespace

GroupedBlocks GroupBlocks(const RunView& view,
                          absl::Span<const std::string> derived_methods) {
  const Layout& layout = *view.index->layout;
  const v1::Context& context = view.run.context();
  const std::vector<BlockFacts> described =
      DescribeBlocks(view.run, *view.index, derived_methods);
  GroupedBlocks result;
  std::map<
      std::tuple<uint32_t, absl::string_view, uint64_t, v1::Phase, v1::Unit>,
      size_t>
      positions;
  for (uint32_t i = 0; i < described.size(); ++i) {
    const Block& block = layout.blocks[i];
    const BlockFacts& facts = described[i];
    if (block.kind == BlockKind::kOther) continue;
    if (block.kind == BlockKind::kInference && !block.mean) ++result.inferences;
    if (facts.failed) {
      ++result.failures;
      result.failed.emplace(block.launch, facts.method);
    } else if (facts.logged_intermediates) {
      ++result.with_intermediates;
    }
    if (!facts.usable()) continue;
    const ShapeIndex& shape = view.index->shapes[block.shape];
    const EventKey& total =
        layout.keys[layout.shapes[block.shape][shape.total_slot].key];
    const Scale scale = ScaleOf(total.unit, layout, context.clock());
    const auto [position, added] = positions.try_emplace(
        {block.launch, facts.method, facts.trunk, facts.phase, scale.unit},
        positions.size());
    if (added) {
      result.groups.push_back({.launch = block.launch,
                               .mean = block.mean,
                               .method = facts.method,
                               .trunk = facts.trunk,
                               .signature = shape.signature,
                               .phase = facts.phase,
                               .unit = scale.unit,
                               .tick = scale(std::max(total.resolution, 1U))});
    }
    BlockGroup& group = result.groups[position->second];
    group.blocks.push_back(i);
    group.times.push_back(
        scale(view.durations[block.first_span + shape.total_slot]));
  }
  if (result.failures == 0 &&
      context.outcome().result() == v1::Outcome::RESULT_FAILED) {
    result.failures = 1;
    result.failed.emplace(0, Label(view.run.labels(), "method"));
  }
  MarkAmbiguous(&result.groups);
  std::ranges::stable_sort(result.groups, {}, [](const BlockGroup& group) {
    const bool by_signature = group.method.empty() || group.ambiguous;
    return std::tuple(group.method, by_signature ? group.signature : "",
                      group.phase);
  });
  return result;
}

}  // namespace fleetprof
