#ifndef FLEETPROF_SCHEMA_CALLS_CONTENTS_H_
#define FLEETPROF_SCHEMA_CALLS_CONTENTS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/calls/element_type.h"

// The ways in which a trace spells elements, other than base64.
namespace fleetprof::calls {

// Appends the bytes of the element that `text` spells.
absl::Status AppendElement(const ElementType& type, absl::string_view text,
                           std::string* bytes);

// The elements in `text`, between white space, commas and brackets.
absl::StatusOr<std::string> ParseElements(const ElementType& type,
                                          absl::string_view text);

// The `count` elements of !tag:iree:fully_specified_pseudorandom.
absl::StatusOr<std::string> PseudorandomElements(const ElementType& type,
                                                 uint64_t count, uint32_t seed);

// The elements of !tag:iree:identity_matrix.
absl::StatusOr<std::string> IdentityElements(const ElementType& type,
                                             uint64_t rows, uint64_t columns);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_CONTENTS_H_
