#ifndef FLEETPROF_ANALYSIS_OPS_OUTLINE_H_
#define FLEETPROF_ANALYSIS_OPS_OUTLINE_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fleetprof/v1/operators.pb.h"

namespace fleetprof {

struct RowKey {
  auto operator<=>(const RowKey&) const = default;

  int32_t chain = -1;
  int32_t instruction = -1;
  std::string name;
  std::string track;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  bool on_host = true;
};

// The operators of one kind of inference, with all that is known of their
// names. It does not depend on the request, nor on a run's number of blocks.
struct Outline {
  struct Row {
    RowKey key;
    v1::OperatorSummary names;  // Its figures are not filled in.
    bool delegated = false;
  };

  std::string signature;
  std::vector<Row> rows;
  size_t bytes = 0;  // About how much memory it takes. Set by ShareOutline.
};

// Equal outlines give the same object for as long as it is in use, so they can
// be compared by address. Safe to call from any thread.
std::shared_ptr<const Outline> ShareOutline(Outline outline);

std::string EncodeOutline(const Outline& outline);
// Shares it too.
std::shared_ptr<const Outline> DecodeOutline(const std::string& data);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_OUTLINE_H_
