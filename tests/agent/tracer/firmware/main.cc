// Traces a made-up model on a clock that it sets itself, so that the test knows
// every time.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "board.h"
#include "fleetprof/tracer.h"
#include "fleetprof/tracer_console.h"

namespace {

namespace tracer = fleetprof::tracer;

uint8_t memory[6144];
uint8_t debug_buffer[64];

// A 32-bit cycle counter that wraps during the second inference.
uint32_t cycles = UINT32_MAX - 2500;

void Print(const char* text) { board::Write(text, std::strlen(text)); }

void PrintFigure(const char* name, size_t value) {
  char digits[10];
  size_t first = sizeof(digits);
  do {
    digits[--first] = static_cast<char>('0' + (value % 10));
    value /= 10;
  } while (value > 0);
  Print(name);
  board::Write(digits + first, sizeof(digits) - first);
  Print("\n");
}

void Infer(tracer::Tracer& trace, uint32_t inference) {
  trace.BeginBlock("Execute");
  const tracer::Span whole = trace.BeginSpan("Method::execute");
  {
    const tracer::ScopedSpan call(trace, "OPERATOR_CALL", {0, 0});
    cycles += 10;
    const tracer::ScopedSpan kernel(trace, "native_call_add.out", {0, 0});
    cycles += 1000 + inference;
  }
  {
    const tracer::ScopedSpan call(trace, "DELEGATE_CALL", {0, 1});
    const tracer::Span by_name = trace.BeginDelegateSpan({"conv #1"}, {0, 1});
    cycles += 500;
    trace.EndSpan(by_name, {"npu", 3});
    const tracer::Span by_index = trace.BeginDelegateSpan({nullptr, 7}, {0, 1});
    cycles += 200;
    trace.EndSpan(by_index);
  }
  cycles += 5;
  trace.EndSpan(whole);

  const uint16_t halves[] = {0x3c00, 0xc000};  // 1 and -2.
  const int32_t size = 2;
  const int32_t stride = 1;
  trace.LogTensor({{}, {}, true}, {tracer::ScalarType::kFloat16,
                                   1,
                                   &size,
                                   &stride,
                                   {halves, sizeof(halves)}});
}

}  // namespace

void board::Main() {
  tracer::Tracer trace(memory, sizeof(memory),
                       []() -> uint64_t { return cycles; });
  trace.SetDebugBuffer(debug_buffer, sizeof(debug_buffer));
  trace.SetMethod("forward");
  for (uint32_t inference = 0; inference < 3; ++inference)
    Infer(trace, inference);
  const tracer::Dump dump = trace.Finalize();
  tracer::PrintToConsole(dump, [](void* /*context*/, const char* text,
                                  size_t size) { board::Write(text, size); });
  PrintFigure("dropped events: ", static_cast<size_t>(dump.dropped_events));
  PrintFigure("tracer bytes: ", sizeof(trace));
  PrintFigure("stack bytes: ", PeakStackBytes());
}
