// The little of an MPS3 AN547 board that the firmware needs.

#ifndef FLEETPROF_TESTS_AGENT_TRACER_FIRMWARE_BOARD_H_
#define FLEETPROF_TESTS_AGENT_TRACER_FIRMWARE_BOARD_H_

#include <cstddef>

namespace board {

// Defined by the firmware. The board powers off when it returns.
void Main();

void Write(const char* text, size_t size);

// The most stack that has been in use so far.
size_t PeakStackBytes();

}  // namespace board

#endif  // FLEETPROF_TESTS_AGENT_TRACER_FIRMWARE_BOARD_H_
