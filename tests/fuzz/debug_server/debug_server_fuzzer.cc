#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "agent/monitor/gdb_memory.h"
#include "agent/monitor/openocd.h"

namespace fleetprof::monitor {
namespace {

// Little enough that neither side fills the socket's buffer.
constexpr size_t kMaxInputBytes = 256;
constexpr size_t kReadBytes = 8;

// Reads from a server that says `answers`, whatever it is asked.
template <typename Attach>
void ReadFrom(absl::string_view answers, const Attach& attach) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    std::abort();
  }
  const Descriptor server(ends[1]);
  WriteAll(server.get(), answers, "the client").IgnoreError();
  shutdown(server.get(), SHUT_WR);
  const auto memory = attach(Connection(Descriptor(ends[0]), "the server"));
  for (int i = 0; i < 2 && memory.ok(); ++i) {
    const absl::StatusOr<std::string> bytes = (*memory)->Read(0, kReadBytes);
    if (bytes.ok() && bytes->size() != kReadBytes) std::abort();
    (*memory)->Release().IgnoreError();
  }
}

// Each line with the framing and the checksum that a fuzzer would not find.
std::string AsPackets(absl::string_view lines) {
  std::string packets;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    absl::StrAppendFormat(&packets, "+$%s#%02x", line,
                          std::accumulate(line.begin(), line.end(), 0U) % 256);
  }
  return packets;
}

void Fuzz(absl::string_view input) {
  const bool reset = input.size() % 2 == 1;
  const auto mode = static_cast<GdbMode>(input.size() % 3);
  const auto gdb = [&](Connection connection) {
    return AttachThroughGdb(std::move(connection), mode, reset);
  };
  ReadFrom(input, gdb);
  ReadFrom(AsPackets(input), gdb);
  ReadFrom(absl::StrReplaceAll(input, {{"\n", "\x1a"}}),
           [&](Connection connection) {
             return AttachThroughOpenOcd(std::move(connection), reset);
           });
}

}  // namespace
}  // namespace fleetprof::monitor

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > fleetprof::monitor::kMaxInputBytes) return -1;
  fleetprof::monitor::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
