#ifndef FLEETPROF_AGENT_WATCH_LOG_PART_H_
#define FLEETPROF_AGENT_WATCH_LOG_PART_H_

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "schema/log/reader.h"

namespace fleetprof {

// Where a console log that may still grow can be cut, so that no report is
// parted from its dump, nor a tool's result cut in two. Offsets count from the
// start of the log.
struct LogPart {
  // It is also doubtful after a report that a dump may follow, and at a line
  // with no end.
  using Rest = LogRest;

  size_t whole = 0;            // The end of the last section that is finished.
  Rest rest = Rest::kNothing;  // What follows that.
  // Where to go on after taking the rest too: a last line that says nothing
  // yet is read again.
  size_t resume = 0;
  bool after_restart = false;  // The runner started again since `from`'s part.
  size_t end = 0;              // Of the rest, without half a line of a tool's.
  bool running = false;    // The rest is a tool's launch with no result yet.
  bool malformed = false;  // One of a tool's lines since `from` is.
};

// Looks at what follows the first `from` bytes, which were taken earlier.
LogPart FindLogPart(absl::string_view log, size_t from);

// The launches in a part of a log, and the last one's inferences.
struct LogExtent {
  uint32_t last_launch = 0;
  size_t inferences = 0;
};

LogExtent ExtentOf(const Trace& trace);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_WATCH_LOG_PART_H_
