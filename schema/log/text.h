#ifndef FLEETPROF_SCHEMA_LOG_TEXT_H_
#define FLEETPROF_SCHEMA_LOG_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"

// The pieces of a log's lines.
namespace fleetprof {

inline constexpr char kEndOfRun = '\x04';
// A line can hold a whole dump in base64.
inline constexpr size_t kMaxLogLineBytes = kMaxRunBytes / 2;

// Takes out a terminal's control sequences, and the zeros of a noisy line.
void RemoveControls(std::string* lines);

// Moves `text` past the first `label` in it.
bool SkipPast(absl::string_view label, absl::string_view* text);

// Takes spaces and a finite number off the front of `text`. "1,234" is none.
std::optional<double> TakeFigure(absl::string_view* text);

// The number that follows the first `label` in `line`.
std::optional<double> FigureAfter(absl::string_view label,
                                  absl::string_view line);
// The same, with an error that names the label.
absl::StatusOr<double> RequireFigure(absl::string_view label,
                                     absl::string_view line);

// The process that logcat says printed `line`, or 0.
uint32_t LogcatProcess(absl::string_view line);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_TEXT_H_
