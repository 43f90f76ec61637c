#ifndef FLEETPROF_SCHEMA_ETDUMP_RAW_SPAN_H_
#define FLEETPROF_SCHEMA_ETDUMP_RAW_SPAN_H_

#include <cstdint>
#include <optional>
#include <tuple>

#include "absl/strings/string_view.h"
#include "schema/trace.h"

namespace fleetprof::etdump {

// What makes two spans samples of one event. `name` points into the payload.
struct Identity {
  absl::string_view name;  // Or the delegate's string id.
  int32_t chain = -1;
  int32_t instruction = 0;
  DelegateId delegate_id = DelegateId::kNone;
  int32_t delegate_number = -1;

  bool SameInstruction(const Identity& other) const {
    return chain == other.chain && instruction == other.instruction;
  }

  bool operator==(const Identity&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Identity& id) {
    return H::combine(std::move(state), id.name, id.chain, id.instruction,
                      id.delegate_number);
  }
};

// A profile event as any of ExecuTorch's layouts holds it.
struct RawSpan {
  Identity identity;
  absl::string_view metadata;
  uint64_t start = 0;
  uint64_t end = 0;
  TimeOffsets offsets;
};

// Measures on a counter that may wrap.
class TickCounter {
 public:
  // With 0 bits, the counter is taken to have 32 wherever the times allow it.
  explicit TickCounter(uint32_t bits)
      : mask_(~uint64_t{0} >> (64 - (bits == 0 ? 32 : bits))) {}

  // Empty if `to` is before `from` and no wrap explains it.
  std::optional<uint64_t> Elapsed(uint64_t from, uint64_t to) const {
    if (to >= from) return to - from;
    if (from > mask_ || mask_ == ~uint64_t{0}) return std::nullopt;
    return (to - from) & mask_;
  }

  // How long `span` took, given that the spans in it add up to `inside`. Its
  // stamps hide whole turns of the counter. Spans inside can overlap or be
  // rounded up, so only a shortfall of over half a turn shows one.
  uint64_t Length(const RawSpan& span, uint64_t inside) const {
    const uint64_t seen = Elapsed(span.start, span.end).value_or(0);
    if (!Holds(span) || inside <= seen || inside - seen <= mask_ / 2 ||
        mask_ == ~uint64_t{0}) {
      return seen;
    }
    return inside + ((seen - inside) & mask_);
  }

  // Whether the stamps of `span` can have come from this counter.
  bool Holds(const RawSpan& span) const {
    return span.start <= mask_ && span.end <= mask_;
  }

  // Whether `inner` lies within `outer`. An empty span at the very start of
  // another came before it.
  bool Within(const RawSpan& inner, const RawSpan& outer) const {
    // A clock that has counted past the width does not wrap at it.
    if (outer.end > mask_ && inner.start < outer.start) return false;
    const auto start = Elapsed(outer.start, inner.start);
    const auto end = Elapsed(outer.start, inner.end);
    return start && end && *start <= *end && *end > 0 &&
           end <= Elapsed(outer.start, outer.end);
  }

 private:
  uint64_t mask_;
};

}  // namespace fleetprof::etdump

#endif  // FLEETPROF_SCHEMA_ETDUMP_RAW_SPAN_H_
