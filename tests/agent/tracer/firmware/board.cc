#include "board.h"

#include <cstddef>
#include <cstdint>

namespace board {
namespace {

constexpr uintptr_t kUartData = 0x4930'3000;
constexpr uintptr_t kUartState = kUartData + 0x4;
constexpr uintptr_t kUartControl = kUartData + 0x8;
constexpr uintptr_t kUartBaudDivider = kUartData + 0x10;
constexpr uintptr_t kResetControl = 0xe000'ed0c;
constexpr uint32_t kResetRequest = 0x05fa'0004;

constexpr size_t kStackWords = 2048;
alignas(8) uint32_t stack[kStackWords];

volatile uint32_t& Register(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a register has only an address.
  return *reinterpret_cast<volatile uint32_t*>(address);
}

// With -no-reboot, QEMU exits on a reset.
[[noreturn]] void PowerOff() {
  for (;;) Register(kResetControl) = kResetRequest;
}

[[noreturn]] void Fault() {
  Write("fault\n", 6);
  PowerOff();
}

}  // namespace

void Write(const char* text, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    while ((Register(kUartState) & 1) != 0) {
    }
    Register(kUartData) = static_cast<uint8_t>(text[i]);
  }
}

size_t PeakStackBytes() {
  size_t untouched = 0;
  while (untouched < kStackWords && stack[untouched] == 0) ++untouched;
  return (kStackWords - untouched) * sizeof(uint32_t);
}

extern "C" [[noreturn]] void Boot() {
  Register(kUartBaudDivider) = 16;
  Register(kUartControl) = 1;
  Main();
  PowerOff();
}

struct Vectors {
  uint32_t* stack_top;
  void (*handlers[3])();  // Reset, non-maskable interrupt, hard fault.
};

[[gnu::section(".vectors"), gnu::used]] const Vectors kVectors = {
    stack + kStackWords, {Boot, Fault, Fault}};

}  // namespace board
