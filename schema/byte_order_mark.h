#ifndef FLEETPROF_SCHEMA_BYTE_ORDER_MARK_H_
#define FLEETPROF_SCHEMA_BYTE_ORDER_MARK_H_

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

// What editors and shells on Windows put at the start of a text.

namespace fleetprof {

inline absl::string_view WithoutUtf8Mark(absl::string_view text) {
  return absl::StripPrefix(text, "\xef\xbb\xbf");
}

// Says whether `text` had one, of either order.
inline bool ConsumeUtf16Mark(absl::string_view* text) {
  return absl::ConsumePrefix(text, "\xff\xfe") ||
         absl::ConsumePrefix(text, "\xfe\xff");
}

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_BYTE_ORDER_MARK_H_
