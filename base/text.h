#ifndef FLEETPROF_BASE_TEXT_H_
#define FLEETPROF_BASE_TEXT_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

// Text for people to read.
namespace fleetprof {

// Replaces each byte that is not part of valid UTF-8 with \xNN.
std::string ToValidUtf8(absl::string_view text);

// Also spells out control characters, so that a terminal only shows them.
std::string Printable(absl::string_view text);

// At most `max_characters` of valid UTF-8, ending in an ellipsis if it was cut.
std::string Shorten(absl::string_view text, size_t max_characters);

std::string FormatNanoseconds(double nanoseconds);  // "1.17 ms"
std::string FormatBytes(double bytes);              // "4.66 GiB"
std::string FormatCount(double count);              // "19,302"
std::string FormatPercent(double fraction);         // "12.3%"
std::string FormatTime(absl::Time time);            // "2026-03-01 14:05:09Z"
// The shortest decimal text that reads back as `value`.
std::string FormatExact(double value);
// "1 run", "2 runs". `plural` defaults to `noun` with an s.
std::string Counted(uint64_t count, absl::string_view noun,
                    absl::string_view plural = {});

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_TEXT_H_
