#ifndef FLEETPROF_AGENT_PUSH_CONTENT_H_
#define FLEETPROF_AGENT_PUSH_CONTENT_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/bytes.h"

namespace fleetprof {

// Bytes to send, which are read a piece at a time wherever they are.
struct Content {
  static Content Of(Bytes bytes);

  // Replaces `piece` with the bytes from `*at` on that fit in a message, and
  // moves `*at` past them.
  absl::Status ReadPiece(uint64_t* at, std::string* piece) const;

  absl::StatusOr<std::string> Hash() const;

  uint64_t size = 0;
  // Replaces the string with so many bytes from that offset.
  std::function<absl::Status(uint64_t offset, size_t count, std::string*)> read;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_PUSH_CONTENT_H_
