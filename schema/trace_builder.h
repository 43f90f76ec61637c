#ifndef FLEETPROF_SCHEMA_TRACE_BUILDER_H_
#define FLEETPROF_SCHEMA_TRACE_BUILDER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "schema/trace.h"

namespace fleetprof {

// Makes a Trace block by block, sharing equal keys and shapes.
//
//   TraceBuilder builder("example", RawUnit::kNanoseconds);
//   const uint32_t key = builder.Intern({.name = "run", .role = Role::kTotal});
//   builder.AddSpan({.key = key}, start, duration);
//   RETURN_IF_ERROR(builder.EndBlock({.kind = BlockKind::kInference}));
//   return std::move(builder).Finish();
class TraceBuilder {
 public:
  TraceBuilder(std::string format, RawUnit tick);

  // The index of `key`, whose text may be any bytes.
  uint32_t Intern(EventKey key);
  const EventKey& key(uint32_t index) const { return layout_.keys[index]; }

  // Adds a span to the open block. `slot.parent` counts within the block.
  void AddSpan(Slot slot, uint64_t start, uint64_t duration) {
    shape_.push_back(slot);
    trace_.starts.push_back(start);
    trace_.durations.push_back(duration);
  }

  // Closes the open block, filling in its `shape` and `first_span`. Fails past
  // a limit, or if the parents do not form a tree.
  absl::Status EndBlock(Block block);

  // The index of the open block.
  uint32_t block_index() const { return layout_.blocks.size(); }

  // For all that is not a span: counters, allocations, warnings.
  Trace& trace() { return trace_; }

  absl::StatusOr<Trace> Finish() &&;

 private:
  Trace trace_;
  Layout layout_;
  Shape shape_;
  absl::flat_hash_map<EventKey, uint32_t> key_indices_;
  absl::flat_hash_map<Shape, uint32_t> shape_indices_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_TRACE_BUILDER_H_
