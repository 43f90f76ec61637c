#ifndef FLEETPROF_AGENT_CALLS_FRAME_WRITER_H_
#define FLEETPROF_AGENT_CALLS_FRAME_WRITER_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "fleetprof/call_value.h"

namespace fleetprof::calls {

// Spells one frame in the block style of IREE's writer. It is not libyaml's
// emitter because that looks at each character of a tensor several times, on
// the app's thread.
class FrameWriter {
 public:
  // Every frame but a stream's first starts with "---".
  FrameWriter(absl::string_view type, bool first);

  // `key` may start with spaces, to be part of the mapping above it.
  void AddMapping(absl::string_view key);
  void AddText(absl::string_view key, absl::string_view text);
  void AddNumber(absl::string_view key, uint64_t number);
  // Fails for a value that a reader would refuse. The frame is then spoiled.
  absl::Status AddValues(absl::string_view key,
                         const std::vector<CallValue>& values, int depth = 0);

  const std::string& text() const { return text_; }

 private:
  absl::Status AddValue(const CallValue& value, int depth);
  absl::Status AddScalar(const CallValue& value, absl::string_view indent);
  absl::Status AddTensor(const CallValue& value, absl::string_view indent);
  void AddBase64(absl::string_view bytes, absl::string_view indent);

  std::string text_;
  size_t nodes_ = 0;  // At least as many as a reader will count.
};

}  // namespace fleetprof::calls

#endif  // FLEETPROF_AGENT_CALLS_FRAME_WRITER_H_
