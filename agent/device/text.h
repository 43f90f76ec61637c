// What the agent library needs of Abseil's strings, which it may not link.

#ifndef FLEETPROF_AGENT_DEVICE_TEXT_H_
#define FLEETPROF_AGENT_DEVICE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>

namespace fleetprof::device {

std::string Trimmed(const std::string& text);
std::string Lowered(std::string text);
// Nothing unless all of `text` is a decimal number.
std::optional<int64_t> ToInteger(const std::string& text);

}  // namespace fleetprof::device

#endif  // FLEETPROF_AGENT_DEVICE_TEXT_H_
