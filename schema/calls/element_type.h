#ifndef FLEETPROF_SCHEMA_CALLS_ELEMENT_TYPE_H_
#define FLEETPROF_SCHEMA_CALLS_ELEMENT_TYPE_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/tensor/scalar_type.h"

namespace fleetprof::calls {

// The type of a scalar or of a tensor's elements.
struct ElementType {
  std::string name;  // IREE's, as "f32"; a type number is turned into it.
  size_t bytes = 0;  // 0 if it is unknown or less than a byte.
  // Unset for opaque and unknown types, which are kept as raw bytes.
  std::optional<ScalarType> scalar;
  bool before_2022 = false;  // It came as a number of the oldest kind.
};

// Reads a name or a number of any era.
absl::StatusOr<ElementType> ParseElementType(absl::string_view text);

// IREE's name for `type` or, if it has none, for the way `type` is stored.
// `type` must be known.
std::string IreeTypeName(ScalarType type);

// Whether IREE's name says all there is to say of `type`.
bool IreeHasType(ScalarType type);

// Named as IREE does or, failing that, as ExecuTorch does.
ElementType ElementTypeOf(ScalarType type);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_ELEMENT_TYPE_H_
