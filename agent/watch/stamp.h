#ifndef FLEETPROF_AGENT_WATCH_STAMP_H_
#define FLEETPROF_AGENT_WATCH_STAMP_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace fleetprof {

// What tells one state of a file from the next without reading it.
struct Stamp {
  // Nothing unless `path` is a regular file or the folder of a call recording,
  // which changes with its streams and modules alone.
  static std::optional<Stamp> Of(const std::string& path);

  // The ledger holds digests of these three, so their forms must not change.
  // All that a write changes.
  std::string Text() const;
  // What a rename leaves as it is, in a form that no path has.
  std::string Identity() const;
  // What growing leaves as it is too.
  std::string Lineage() const;

  bool operator==(const Stamp&) const = default;

  bool folder = false;
  uint64_t inode = 0;
  uint64_t size = 0;
  absl::Time born;  // The epoch, if the file system does not say.
  absl::Time modified;
  absl::Time changed;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_STAMP_H_
