// Gets a dump off a board that has nothing but a console.
//
//   const Dump dump = tracer.Finalize();
//   PrintToConsole(dump, [](void*, const char* text, size_t size) {
//     UartWrite(text, size);
//   });

#ifndef FLEETPROF_TRACER_CONSOLE_H_
#define FLEETPROF_TRACER_CONSOLE_H_

#include <cstddef>

#include "fleetprof/tracer.h"

namespace fleetprof::tracer {

// Takes the next piece of text, which has no terminator.
using ConsoleWriter = void (*)(void* context, const char* text, size_t size);

// Prints the dump, and its debug buffer if any, in the base64 form of
// ExecuTorch's Arm runner. Prints nothing for an empty dump.
void PrintToConsole(const Dump& dump, ConsoleWriter write,
                    void* context = nullptr);

}  // namespace fleetprof::tracer

#endif  // FLEETPROF_TRACER_CONSOLE_H_
