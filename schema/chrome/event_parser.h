#ifndef FLEETPROF_SCHEMA_CHROME_EVENT_PARSER_H_
#define FLEETPROF_SCHEMA_CHROME_EVENT_PARSER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"
#include "base/limits.h"

// Cuts Chrome Trace Event JSON into events, without interpreting them.
namespace fleetprof::chrome {

inline constexpr size_t kMaxEventBytes = 16 * kMiB;

// One entry of the list. Numbers are given as their text, so they look the same
// whether or not the file quotes them. What is absent is empty.
struct Event {
  absl::string_view Argument(absl::string_view key) const {
    for (const auto& [given, value] : args) {
      if (given == key) return value;
    }
    return {};
  }

  absl::string_view ph;
  absl::string_view name;
  absl::string_view cat;
  absl::string_view ts;
  absl::string_view dur;
  absl::string_view pid;
  absl::string_view tid;
  absl::string_view id;  // Or the member of `id2`.
  // The members of `args` that are strings, numbers or "[]".
  std::vector<std::pair<absl::string_view, absl::string_view>> args;
};

// The event is valid only during the call. A failure ends the parse.
using EventSink = absl::FunctionRef<absl::Status(const Event&)>;

struct ParseSummary {
  uint64_t events = 0;
  bool cut = false;  // The list did not end with its bracket.
  std::vector<std::string> warnings;
};

// Where the JSON begins, after any byte-order mark or log lines, if `head` is
// the start of a trace.
std::optional<size_t> FindTraceStart(absl::string_view head);

// Gives `sink` every complete event, in memory that does not grow with the
// text. An event that is cut or damaged is left out with a warning.
absl::StatusOr<ParseSummary> ParseEvents(ByteStream& stream, EventSink sink);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_EVENT_PARSER_H_
