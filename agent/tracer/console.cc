#include <cstddef>
#include <cstdint>
#include <cstring>

#include "fleetprof/tracer.h"
#include "fleetprof/tracer_console.h"

namespace fleetprof::tracer {
namespace {

constexpr char kBase64Digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

class Console {
 public:
  Console(ConsoleWriter write, void* context)
      : write_(write), context_(context) {}

  void Print(const char* text) const {
    write_(context_, text, std::strlen(text));
  }

  // Prints the shell command that would write `bytes` to the file `name`.
  void PrintFile(const char* name, const uint8_t* bytes, size_t size) const {
    Print("# Writing ");
    Print(name);
    Print(" [base64]\necho \"");
    PrintBase64(bytes, size);
    Print("\" | base64 -d >");
    Print(name);
    Print("\n");
  }

 private:
  void PrintBase64(const uint8_t* bytes, size_t size) const {
    char text[64];
    size_t length = 0;
    for (size_t at = 0; at < size; at += 3) {
      const size_t left = size - at;
      uint32_t group = 0;
      for (size_t i = 0; i < 3; ++i)
        group = (group << 8) | (i < left ? bytes[at + i] : 0U);
      for (size_t i = 0; i < 4; ++i) {
        text[length++] =
            i <= left ? kBase64Digits[(group >> (18 - (6 * i))) & 63] : '=';
      }
      if (length == sizeof(text) || left <= 3) {
        write_(context_, text, length);
        length = 0;
      }
    }
  }

  ConsoleWriter write_;
  void* context_;
};

}  // namespace

void PrintToConsole(const Dump& dump, ConsoleWriter write, void* context) {
  if (dump.size == 0) return;
  const Console console(write, context);
  console.Print("#[RUN THIS]\n");
  if (dump.debug_size > 0)
    console.PrintFile("debug_buffer.bin", dump.debug_data, dump.debug_size);
  console.PrintFile("etdump.bin", dump.data, dump.size);
  console.Print("#[END]\n");
}

}  // namespace fleetprof::tracer
