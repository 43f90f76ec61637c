#ifndef FLEETPROF_SCHEMA_ETDUMP_ASSEMBLER_H_
#define FLEETPROF_SCHEMA_ETDUMP_ASSEMBLER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "schema/etdump/raw_span.h"
#include "schema/name_budget.h"
#include "schema/trace_builder.h"

namespace fleetprof::etdump {

// Gives ExecuTorch's flat lists of events their meaning: which span encloses
// which, what each is, and whether a block is a load or an inference.
//
// The runtime's own events are nested by instruction and by order in the file,
// which a wrapping or coarse clock cannot upset. Others are nested by time.
class Assembler {
 public:
  enum class Order { kByEnd, kByStart };

  Assembler(std::string format, Order order, const ReadOptions& options);

  // Adds one block or, if `spans` hold several loads and inferences, one for
  // each. The payload must outlive the assembler.
  absl::Status AddBlock(const Block& block, std::vector<RawSpan>& spans);

  // Registers the next allocator of the block that is about to be added, and
  // records an allocation from the one with that position.
  void AddAllocator(absl::string_view name);
  void AddAllocation(int64_t position, uint64_t bytes);

  // Counts bytes that the payload refers to, so that a small buffer cannot
  // expand without bound by sharing its parts.
  absl::Status Spend(size_t bytes);

  TraceBuilder& builder() { return builder_; }
  absl::StatusOr<Trace> Finish() &&;

 private:
  // A span encloses the lower levels of its own instruction.
  enum class Level { kInner, kInstruction, kStep, kTotal };

  struct Event {
    Identity identity;
    Level level = Level::kInner;
    bool is_delegate_call = false;
    bool on_host = true;
    std::optional<EventKey> delegate_key;
    std::optional<uint32_t> key;
  };

  absl::Status Identify(const std::vector<RawSpan>& spans);
  absl::Status AddPiece(Block block, absl::Span<const RawSpan> spans,
                        absl::Span<Event* const> events);
  void DescribeDelegates(absl::Span<const RawSpan> spans,
                         absl::Span<Event* const> events);
  void Nest(absl::Span<const RawSpan> spans, absl::Span<Event* const> events);
  void MeasureSpans(absl::Span<const RawSpan> spans,
                    absl::Span<Event* const> events);
  bool Encloses(const Event& outer, const RawSpan& outer_span,
                const Event& inner, const RawSpan& inner_span) const;
  EventKey Describe(size_t slot, absl::Span<Event* const> events) const;

  TraceBuilder builder_;
  const Order order_;
  const TickCounter counter_;
  NameBudget names_;
  absl::node_hash_map<Identity, Event> known_;
  std::vector<Event*> events_;  // Of the latest block; a guess for the next.
  std::vector<int32_t> parents_;
  std::vector<uint64_t> lengths_;
  size_t first_allocator_ = 0;
  size_t block_allocators_ = 0;
  std::optional<uint32_t> unregistered_allocator_;
  size_t spent_bytes_ = 0;
  size_t unfinished_spans_ = 0;
  size_t wrapped_spans_ = 0;
};

}  // namespace fleetprof::etdump

#endif  // FLEETPROF_SCHEMA_ETDUMP_ASSEMBLER_H_
