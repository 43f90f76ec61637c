#ifndef FLEETPROF_SCHEMA_NAME_BUDGET_H_
#define FLEETPROF_SCHEMA_NAME_BUDGET_H_

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"
#include "schema/format.h"
#include "schema/trace.h"

namespace fleetprof {

// All the names that a decoded run holds.
inline constexpr size_t kMaxNameBytesInRun = 32 * kMiB;

// Keeps a run's names within the limits on one and on all, since every later
// step copies them. Each Add gives INVALID_ARGUMENT past either. Every decoded
// run is checked whole; a reader whose input can expand counts as it goes too.
class NameBudget {
 public:
  explicit NameBudget(const ReadOptions& options)
      : unlimited_(options.stored) {}

  absl::Status Add(absl::string_view name);
  absl::Status Add(const EventKey& key);
  // The names of blocks, allocators, logged values and counters.
  absl::Status AddAllButEvents(const Trace& trace);
  absl::Status AddAll(const Trace& trace);

 private:
  bool unlimited_;
  size_t bytes_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_NAME_BUDGET_H_
