#include "agent/spool/encoding.h"

#include <array>
#include <random>

namespace fleetprof::spool {
namespace {

// Table k gives the effect of a byte that has k more bytes after it.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) {
        crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
      }
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

uint32_t Crc32(std::string_view data, uint32_t before) {
  uint32_t crc = ~before;
  for (; data.size() >= 8; data.remove_prefix(8)) {
    uint64_t carried = crc;
    crc = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i, carried >>= 8) {
      crc ^= kCrcTables[7 - i][static_cast<uint8_t>(data[i] ^ carried)];
    }
  }
  for (const char byte : data) {
    crc = (crc >> 8) ^ kCrcTables[0][static_cast<uint8_t>(byte ^ crc)];
  }
  return ~crc;
}

std::string RandomHex(size_t digits) {
  std::random_device random("/dev/urandom");
  std::string text;
  for (uint32_t bits = 0; text.size() < digits; bits >>= 4) {
    if (text.size() % 8 == 0) bits = random();
    text.push_back("0123456789abcdef"[bits & 15]);
  }
  return text;
}

}  // namespace fleetprof::spool
