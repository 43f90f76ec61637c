#include "analysis/blocks.h"

#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

absl::string_view FirstKnown(std::initializer_list<absl::string_view> methods) {
  for (const absl::string_view method : methods) {
    if (!method.empty()) return method;
  }
  return {};
}

int32_t TestCaseOf(const Block& block, const v1::BlockContext& own,
                   const v1::Context& context) {
  if (own.has_test_case()) return own.test_case();
  if (block.input_index < 0 && block.kind == BlockKind::kInference &&
      context.has_test_case()) {
    return context.test_case();
  }
  return block.input_index;
}

uint64_t TrunkOf(const ShapeIndex& shape, absl::string_view method,
                 const v1::Context& context) {
  // Where a name can be trusted, events that may be incomplete are not.
  if (!method.empty()) return context.dropped_events() > 0 ? 0 : shape.trunk;
  return shape.trunk != 0 || shape.occurrences.empty()
             ? shape.trunk
             : StableHash(shape.signature);
}

}  // namespace

v1::Phase PhaseOfInference(uint64_t index, const v1::Context& context) {
  const uint32_t warmup =
      context.has_warmup_count() ? context.warmup_count() : 1;
  if (index >= warmup) return v1::PHASE_STEADY;
  return index == 0 ? v1::PHASE_FIRST : v1::PHASE_WARMUP;
}

std::vector<BlockFacts> DescribeBlocks(
    const v1::Run& run, const LayoutIndex& index,
    absl::Span<const std::string> derived_methods) {
  const std::vector<Block>& blocks = index.layout->blocks;
  const v1::Context& context = run.context();
  std::vector<const v1::BlockContext*> declared(
      blocks.size(), &v1::BlockContext::default_instance());
  for (const v1::BlockContext& block : context.blocks()) {
    if (block.index() < blocks.size()) declared[block.index()] = &block;
  }
  const std::string& run_method = Label(run.labels(), "method");
  absl::flat_hash_map<std::tuple<absl::string_view, uint64_t, uint32_t>,
                      uint64_t>
      next_inference;

  std::vector<BlockFacts> described(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    const ShapeIndex& shape = index.shapes[block.shape];
    const v1::BlockContext& own = *declared[i];
    BlockFacts& facts = described[i];
    facts.method = FirstKnown({own.method(), block.method, run_method});
    if (facts.method.empty() && block.shape < derived_methods.size()) {
      facts.method = derived_methods[block.shape];
    }
    if (facts.method.empty()) facts.signature = shape.signature;
    facts.test_case = TestCaseOf(block, own, context);
    facts.timed = shape.total_slot >= 0;
    facts.outcome = own.has_outcome() ? &own.outcome() : &context.outcome();
    facts.failed =
        block.failed || facts.outcome->result() == v1::Outcome::RESULT_FAILED;
    facts.logged_intermediates =
        block.logged_intermediates ||
        (block.kind == BlockKind::kInference &&
         context.tracing_level() == v1::TRACING_LEVEL_INTERMEDIATES);

    if (block.kind == BlockKind::kLoad) facts.phase = v1::PHASE_LOAD;
    if (block.kind != BlockKind::kInference) continue;
    facts.trunk = TrunkOf(shape, facts.method, context);
    if (block.mean) {
      facts.phase = v1::PHASE_STEADY;
      continue;
    }
    uint64_t& next =
        next_inference
            .try_emplace(
                std::tuple(facts.method, facts.trunk, block.launch),
                block.launch == 0 ? context.first_inference_index() : 0)
            .first->second;
    if (own.has_inference_index()) next = own.inference_index();
    facts.phase = PhaseOfInference(next, context);
    // One that stopped part way left the rest of the method cold.
    if (!block.failed) ++next;
  }
  return described;
}

}  // namespace fleetprof
