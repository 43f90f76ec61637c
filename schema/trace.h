#ifndef FLEETPROF_SCHEMA_TRACE_H_
#define FLEETPROF_SCHEMA_TRACE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "schema/report.h"

// The one in-memory form of a run, whatever format it came in.
//
// A Trace is a Layout, which says what ran, and columns of times. Launches of
// one program have equal layouts, so the store keeps each layout once. All
// names are valid UTF-8.
//
//   const Layout& layout = *trace.layout;
//   for (const Block& block : layout.blocks) {
//     const Shape& shape = layout.shapes[block.shape];
//     for (size_t i = 0; i < shape.size(); ++i) {
//       Use(layout.keys[shape[i].key], trace.durations[block.first_span + i]);
//     }
//   }
//
// The numbers of the enumerators below are stored, and must not change.
namespace fleetprof {

// What a raw value counts.
enum class RawUnit : uint8_t {
  kTicks = 0,  // Of the run's clock; see schema/clock.h.
  kNanoseconds = 1,
  kMicroseconds = 2,
  kCycles = 3,  // Of some other clock, so never turned into time.
  kBytes = 4,
  kCount = 5,
  kUnknown = 6,
};

// The part that a span plays in its block.
enum class Role : uint8_t {
  kDetail = 0,    // Its time stays with the operator around it, if any.
  kTotal = 1,     // The whole load or inference. At most one in a block.
  kOperator = 2,  // An instruction or a graph node.
  kKernel = 3,    // A detail that gives its parent operator a name and a type.
  kDelegateCall = 4,
  kDelegateOperator = 5,
  kMeasurement = 6,  // A figure that overlaps others; never ranked or added.
};

enum class DelegateId : uint8_t { kNone = 0, kInteger = 1, kString = 2 };

// What the spans of one event have in common.
struct EventKey {
  std::string name;    // For a delegate event, its id as text.
  int32_t chain = -1;  // -1 outside any instruction.
  int32_t instruction = 0;
  DelegateId delegate_id = DelegateId::kNone;
  Role role = Role::kDetail;
  RawUnit unit = RawUnit::kTicks;
  // False if the value is on a clock of its own, such as a GPU's. It is then
  // not subtracted from its parent and has no place on the host's timeline.
  bool on_host = true;
  // The step in which values come, in `unit`. 0 if it is one tick or unknown.
  uint32_t resolution = 0;
  std::string type;     // The kind of operator, if it differs from `name`.
  std::string backend;  // Empty if the file does not show it.
  std::string track;    // The thread or device, in formats that have several.

  bool operator==(const EventKey&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const EventKey& key) {
    return H::combine(std::move(state), key.name, key.chain, key.instruction,
                      key.track);
  }
};

// One span of a block, without its times.
struct Slot {
  uint32_t key = 0;     // In Layout::keys.
  int32_t parent = -1;  // The enclosing slot, before or after this one.

  bool operator==(const Slot&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Slot& slot) {
    return H::combine(std::move(state), slot.key, slot.parent);
  }
};

// A block's spans in the order of the file.
using Shape = std::vector<Slot>;

enum class BlockKind : uint8_t { kOther = 0, kLoad = 1, kInference = 2 };

// One load or one inference.
struct Block {
  std::string name;
  std::string method;  // If the payload says; the context can overrule it.
  BlockKind kind = BlockKind::kOther;
  int32_t input_index = -1;
  bool failed = false;  // The events show that it stopped part way.
  bool logged_intermediates = false;  // So its times are inflated.
  // It is the mean of a launch's warm inferences. It gives operators' times,
  // and the Report of its launch and method gives the metrics.
  bool mean = false;
  uint32_t launch = 0;      // As Report::launch.
  uint32_t shape = 0;       // In Layout::shapes.
  uint32_t first_span = 0;  // In the Trace's columns.

  bool operator==(const Block&) const = default;
};

struct Layout {
  std::vector<EventKey> keys;
  std::vector<Shape> shapes;  // No two are equal.
  std::vector<Block> blocks;
  // What a tick is unless the sender says otherwise: kNanoseconds, kCycles, or
  // kUnknown if the format does not say.
  RawUnit tick = RawUnit::kUnknown;

  bool operator==(const Layout&) const = default;
};

struct Allocator {
  uint32_t block = 0;
  std::string name;
};

struct Allocation {
  uint32_t allocator = 0;  // In Trace::allocators.
  uint64_t bytes = 0;
};

// A tensor whose bytes are in the run's debug buffer.
struct LoggedTensor {
  int8_t scalar_type = 0;  // ExecuTorch's numbering.
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // In elements.
  int64_t offset = -1;           // -1 for an empty tensor.
};

struct LoggedValue {
  uint32_t block = 0;
  int32_t chain = -1;
  int32_t instruction = 0;
  DelegateId delegate_id = DelegateId::kNone;
  std::string name;     // The delegate id as text, or the value's own name.
  bool output = false;  // An output of the program, not an intermediate.
  std::variant<std::monostate, int64_t, bool, double, LoggedTensor,
               std::vector<LoggedTensor>>
      value;
};

struct CounterSample {
  uint32_t block = 0;
  uint64_t ticks = 0;
  double value = 0;
};

struct Counter {
  std::string name;
  RawUnit unit = RawUnit::kCount;
  std::vector<CounterSample> samples;
};

// What a delegate attached to a span.
struct SpanMetadata {
  uint32_t span = 0;
  std::string bytes;
};

// Where a span's two 64-bit time stamps are in the payload. 0 means that the
// payload leaves the value out, as it does for a time of zero.
struct TimeOffsets {
  uint32_t start = 0;
  uint32_t end = 0;
};

struct Trace {
  std::string format;
  std::shared_ptr<const Layout> layout;

  // One entry for each span, block after block, in the unit of its key.
  std::vector<uint64_t> starts;
  std::vector<uint64_t> durations;
  // Likewise, or empty if times cannot be taken out of the payload in place.
  std::vector<TimeOffsets> time_offsets;

  std::vector<SpanMetadata> metadata;  // In order of span.
  std::vector<Allocator> allocators;
  std::vector<Allocation> allocations;
  std::vector<LoggedValue> values;
  std::vector<Counter> counters;
  std::vector<Report> reports;
  // What the file says of its model, backend, device and so on. The sender's
  // labels win.
  std::map<std::string, std::string> labels;
  uint64_t dropped_events = 0;  // If the payload says that it lost some.
  Bytes debug_buffer;           // If the payload itself carried one.

  std::vector<std::string> warnings;  // What was skipped or repaired.
};

// Spans, allocations, logged values and counter samples.
size_t EventCount(const Trace& trace);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_TRACE_H_
