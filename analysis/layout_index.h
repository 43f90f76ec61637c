#ifndef FLEETPROF_ANALYSIS_LAYOUT_INDEX_H_
#define FLEETPROF_ANALYSIS_LAYOUT_INDEX_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "schema/trace.h"

namespace fleetprof {

// What a user blames: a kernel instruction, a delegate call, or an operator
// inside a delegate.
struct Operator {
  uint32_t key = 0;  // The event that spans it, in Layout::keys.
  // The event that names it: its kernel's, if it has one, or else `key`.
  uint32_t name_key = 0;
  std::string name;          // "native_call_add.out"
  std::string type;          // "add.out"
  std::string backend;       // Empty if the events do not show it.
  int32_t instruction = -1;  // -1 if it has none.
  bool delegated = false;    // A delegate call, or inside one.
  // False if it is measured on another clock. Its time is then also part of
  // its delegate call's, and must not be added to the others'.
  bool on_host = true;
};

// One execution of an operator in a block. A loop gives several.
struct Occurrence {
  uint32_t op = 0;      // In LayoutIndex::operators.
  uint32_t slot = 0;    // In the block's shape.
  int32_t parent = -1;  // The occurrence that its time is taken out of.
};

struct ShapeIndex {
  int32_t total_slot = -1;  // The whole load or inference; -1 if there is none.
  std::vector<Occurrence> occurrences;
  std::vector<uint32_t> distinct_keys;  // In order of first appearance.
  // Eight hexadecimal digits that stand for `distinct_keys`. Equal lists of
  // events have equal signatures in every run.
  std::string signature;
  // A hash of the graph's operators that run whichever way control flows, so it
  // tells one program's method from another's. 0 if the events show no graph.
  uint64_t trunk = 0;
  uint64_t operator_types = 0;  // A bit for each, by its hash.
};

// A layout with what follows from it alone. Make it once for many runs.
struct LayoutIndex {
  explicit LayoutIndex(std::shared_ptr<const Layout> source);

  std::shared_ptr<const Layout> layout;
  std::vector<Operator> operators;
  std::vector<ShapeIndex> shapes;  // One for each of the layout's.
};

// A quick hash that is the same in every process, and so can be stored.
uint64_t StableHash(absl::string_view text);

// Sets `times` to the self time of each of the shape's occurrences, given one
// block's `durations`. Those on the host's clock add up to the block's total,
// less the time in no operator.
void OperatorSelfTimes(const ShapeIndex& shape, const uint64_t* durations,
                       std::vector<uint64_t>* times);

// Sets `times` to each span's duration less that of its children.
void SpanSelfTimes(const Layout& layout, const Shape& shape,
                   const uint64_t* durations, std::vector<uint64_t>* times);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_LAYOUT_INDEX_H_
