#ifndef FLEETPROF_AGENT_SPOOL_ENCODING_H_
#define FLEETPROF_AGENT_SPOOL_ENCODING_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// What the spool's files are made of.
namespace fleetprof::spool {

template <typename Unsigned>
void PutLittleEndian(Unsigned value, std::string* out) {
  for (size_t i = 0; i < sizeof(value); ++i) {
    out->push_back(static_cast<char>(value >> (8 * i)));
  }
}

template <typename Unsigned>
Unsigned GetLittleEndian(std::string_view data, size_t offset) {
  Unsigned value = 0;
  for (size_t i = 0; i < sizeof(value); ++i) {
    value |= Unsigned{static_cast<uint8_t>(data[offset + i])} << (8 * i);
  }
  return value;
}

// Continues the CRC-32 (that of gzip) of what came before `data`.
uint32_t Crc32(std::string_view data, uint32_t before = 0);

// `digits` random hexadecimal digits.
std::string RandomHex(size_t digits);

}  // namespace fleetprof::spool

#endif  // FLEETPROF_AGENT_SPOOL_ENCODING_H_
