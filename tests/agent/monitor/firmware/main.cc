// Firmware for QEMU's mps3-an547 that writes invented Ethos-U55 samples in the
// Event Recorder's format. tests/end_to_end/test_monitor_qemu.py builds it.
//
// It prints '>' when it has started, runs one NPU job for each 'j' that the
// UART receives and prints '.' after it, and resets the board for an 'r'.

#include <cstddef>
#include <cstdint>

#ifndef RING_RECORDS
#define RING_RECORDS 256
#endif

namespace {

constexpr uint32_t kRecords = RING_RECORDS;
constexpr uint32_t kSamplesInAJob = 8;
constexpr uint32_t kSignature = 0xE1A5276B;

constexpr uint32_t kFromInterrupt = 1U << 19;
constexpr uint32_t kFirst = 1U << 24;
constexpr uint32_t kLast = 1U << 25;
constexpr uint32_t kLocked = 1U << 26;
constexpr uint32_t kValid = 1U << 27;
constexpr uint32_t kToggle = 1U << 31;

constexpr uintptr_t kUartData = 0x4930'3000;
constexpr uintptr_t kUartState = kUartData + 0x4;
constexpr uintptr_t kUartControl = kUartData + 0x8;
constexpr uintptr_t kUartBaudDivider = kUartData + 0x10;
constexpr uintptr_t kCounter = 0x4930'2018;
constexpr uintptr_t kTickControl = 0xE000'E010;
constexpr uintptr_t kTickReload = 0xE000'E014;
constexpr uintptr_t kInterruptControl = 0xE000'ED04;
constexpr uintptr_t kResetControl = 0xE000'ED0C;

struct Status {
  uint8_t recording;
  uint8_t context;
  uint16_t info_crc;
  uint32_t next_index;
  uint32_t unused[5];
  uint32_t starts;
  uint32_t signature;
};

struct Slot {
  uint32_t words[3];
  uint32_t info;
};

[[gnu::section(".noinit")]] volatile Status status;
[[gnu::section(".noinit")]] volatile Slot ring[kRecords];

}  // namespace

struct Info {
  uint32_t protocol;
  uint32_t records;
  volatile void* ring;
  void* filter;
  volatile void* status;
  uint32_t clock;
};

// It fills its section, to the last byte.
extern "C" [[gnu::section(".recorder_info")]] const Info EventRecorderInfo = {
    0x0101'0001, kRecords, ring, nullptr, &status, 3};

namespace {

alignas(8) uint32_t stack[512];
volatile uint32_t jobs_done;
volatile uint32_t samples_taken;  // In this job.
volatile bool interrupt_next_record;

volatile uint32_t& Register(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return *reinterpret_cast<volatile uint32_t*>(address);
}

void WriteRecord(uint32_t info, uint32_t time, const uint32_t* values) {
  const uint32_t index =
      __atomic_fetch_add(&status.next_index, 1, __ATOMIC_SEQ_CST);
  volatile Slot& slot = ring[index % kRecords];
  const uint32_t words[] = {time, values[0], values[1]};
  const uint32_t toggle = ~slot.info & kToggle;
  info |= kValid | (index / kRecords % 16) << 20;
  for (int i = 0; i < 3; ++i) info |= (words[i] >> 31) << (28 + i);

  slot.info = info | kLocked | (toggle ^ kToggle);
  if (interrupt_next_record && (info & kFirst) == 0) {
    interrupt_next_record = false;
    Register(kInterruptControl) = 1U
                                  << 28;  // PendSV, while the slot is locked.
    asm volatile("dsb; isb" ::: "memory");
  }
  for (int i = 0; i < 3; ++i) slot.words[i] = (words[i] & ~kToggle) | toggle;
  slot.info = info | toggle;
}

// An event of two or more records, all of them full.
void WriteEvent(uint32_t id, const uint32_t* words, uint32_t records) {
  const uint32_t time = Register(kCounter);
  const uint32_t context =
      (__atomic_fetch_add(&status.context, 1, __ATOMIC_SEQ_CST) & 7U) << 16;
  WriteRecord(id | context | kFirst, time, words);
  for (uint32_t part = 1; part < records; ++part) {
    const uint32_t mark = part + 1 < records ? 0xFF00 : kLast | 0x0800;
    WriteRecord(mark | context | part, time, words + (2 * part));
  }
}

void StartRecorder() {
  uint32_t crc = 0xFFFF;
  const auto* bytes = reinterpret_cast<const uint8_t*>(&EventRecorderInfo);
  for (size_t i = 0; i < sizeof(Info); ++i) {
    crc ^= uint32_t{bytes[i]} << 8;
    for (int bit = 0; bit < 8; ++bit) {
      crc = ((crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0)) & 0xFFFF;
    }
  }
  // QEMU's memory starts as zeros, which is an empty ring.
  status.starts = status.starts + 1;
  status.recording = 1;
  status.info_crc = static_cast<uint16_t>(crc);
  status.signature = kSignature;
  const uint32_t values[] = {status.starts, 25'000'000};
  WriteRecord(0xFF00 | kFirst | kLast, Register(kCounter), values);
}

// The counters are NPU_ACTIVE, MAC_ACTIVE, and AXI0's read and write beats.
void TakeSample() {
  const uint32_t n = samples_taken = samples_taken + 1;
  const uint32_t cycles = n * (1000 + (20 * jobs_done));
  const uint32_t state = n < kSamplesInAJob ? 1 : 0xFFFF'0020;
  const uint32_t words[] = {cycles, 0,          64 * n, state,   5,  cycles / 2,
                            6,      cycles / 4, 40,     100 * n, 45, 10 * n};
  WriteEvent(kFromInterrupt, words, 6);
}

// Each sample interrupts an event of another component.
void RunJob() {
  static constexpr uint32_t kOtherEvent[] = {1, 2, 3, 4, 5, 6};
  for (samples_taken = 0; samples_taken < kSamplesInAJob;) {
    interrupt_next_record = true;
    WriteEvent(0x0A01, kOtherEvent, 3);
    asm volatile("wfi");
  }
  jobs_done = jobs_done + 1;
  Register(kUartData) = '.';
}

void Tick() {}

}  // namespace

extern "C" [[noreturn]] void Boot() {
  Register(kUartBaudDivider) = 16;
  Register(kUartControl) = 3;
  Register(kTickReload) = 64'000;
  Register(kTickControl) = 7;
  StartRecorder();
  Register(kUartData) = '>';
  for (;;) {
    while ((Register(kUartState) & 2) == 0) asm volatile("wfi");
    const uint32_t command = Register(kUartData);
    if (command == 'j') RunJob();
    if (command == 'r') Register(kResetControl) = 0x05FA'0004;
  }
}

struct Vectors {
  uint32_t* stack_top;
  void (*reset)();
  void (*unused[12])();
  void (*pend_sv)();
  void (*tick)();
};

[[gnu::section(".vectors"), gnu::used]] const Vectors kVectors = {
    stack + 512, Boot, {}, TakeSample, Tick};
