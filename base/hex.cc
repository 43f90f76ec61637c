#include "base/hex.h"

#include <charconv>
#include <cstdint>

namespace fleetprof {

std::string BytesOfHex(absl::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* const pair = digits.data() + 2 * i;
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2) {
      bytes[i] = static_cast<char>(byte);
    }
  }
  return bytes;
}

}  // namespace fleetprof
