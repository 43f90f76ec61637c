#ifndef FLEETPROF_BASE_TOML_PARSE_H_
#define FLEETPROF_BASE_TOML_PARSE_H_

#include <toml++/toml.h>

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"

namespace fleetprof {

inline constexpr size_t kMaxTomlBytes = kMiB;

// A failure names `source` and the line. Text of any depth is safe to give.
absl::StatusOr<toml::table> ParseToml(absl::string_view text,
                                      const std::string& source);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_TOML_PARSE_H_
