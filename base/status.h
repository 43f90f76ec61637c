#ifndef FLEETPROF_BASE_STATUS_H_
#define FLEETPROF_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

// Returns from the function if `expression` gives a status that is not OK.
#define RETURN_IF_ERROR(expression)                                            \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

// Assigns a StatusOr's value to `target`, or returns its status.
#define ASSIGN_OR_RETURN(target, ...) \
  FLEETPROF_ASSIGN_(FLEETPROF_JOIN_(result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FLEETPROF_ASSIGN_(result, target, ...) \
  auto result = (__VA_ARGS__);                 \
  if (!result.ok()) return result.status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define FLEETPROF_JOIN_(a, b) FLEETPROF_PASTE_(a, b)
#define FLEETPROF_PASTE_(a, b) a##b

namespace fleetprof {

// INVALID_ARGUMENT whose message is `parts` joined.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Puts "`subject`: " before the message of a failure.
inline absl::Status About(absl::string_view subject,
                          const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(subject, ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> About(absl::string_view subject, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return About(subject, result.status());
}

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_STATUS_H_
