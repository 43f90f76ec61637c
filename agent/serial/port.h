#ifndef FLEETPROF_AGENT_SERIAL_PORT_H_
#define FLEETPROF_AGENT_SERIAL_PORT_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/file.h"

namespace fleetprof::serial {

// A board's console: a serial port, or a pipe or file that carries one.
// Nothing is ever written to it.
class Port {
 public:
  // "-" is standard input. A serial port is set to raw 8N1 at `baud`.
  static absl::StatusOr<Port> Open(const std::string& path, int64_t baud);

  // What has come, or nothing after `timeout`. OUT_OF_RANGE at the end of a
  // pipe or file; UNAVAILABLE if a serial port has gone, and may come back.
  absl::StatusOr<std::string> Read(absl::Duration timeout);

  // Whether its path names a saved log.
  bool is_file() const;

 private:
  Port(std::string path, Descriptor file, bool is_serial)
      : path_(std::move(path)), file_(std::move(file)), is_serial_(is_serial) {}

  std::string path_;
  Descriptor file_;
  bool is_serial_;
};

}  // namespace fleetprof::serial

#endif  // FLEETPROF_AGENT_SERIAL_PORT_H_
