#ifndef FLEETPROF_SCHEMA_PROGRAM_FIXED_INPUTS_H_
#define FLEETPROF_SCHEMA_PROGRAM_FIXED_INPUTS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

// The inputs of a method that are numbers, by position. Their values were fixed
// when the program was exported, and the runtime takes no others.
using FixedInputs = std::map<size_t, std::variant<int64_t, bool, double>>;

absl::StatusOr<FixedInputs> ReadFixedInputs(absl::string_view program,
                                            absl::string_view method);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_PROGRAM_FIXED_INPUTS_H_
