#include <cstdint>
#include <string>

#include "agent/monitor/ring_reader.h"
#include "schema/event_recorder/assembler.h"

namespace fleetprof::monitor {
namespace {

constexpr uint32_t kBase = 0x6000'0000;

class Image : public TargetMemory {
 public:
  explicit Image(absl::string_view bytes) : bytes_(bytes) {}

  absl::StatusOr<std::string> Read(uint32_t address, size_t size) override {
    const size_t offset = address - kBase;
    if (offset + size > bytes_.size()) return absl::OutOfRangeError("outside");
    return std::string(bytes_.substr(offset, size));
  }

 private:
  absl::string_view bytes_;
};

// Polls each image of RAM in turn. One starts wherever the input repeats its
// first bytes, which are EventRecorderInfo's.
void PollAll(absl::string_view images) {
  RingReader reader({.info_address = kBase});
  event_recorder::Assembler assembler;
  const absl::string_view mark = images.substr(0, 8);
  for (size_t at = 0; at < images.size(); at = images.find(mark, at + 8)) {
    Image image(images.substr(at));
    const absl::StatusOr<Poll> poll = reader.Read(image);
    if (!poll.ok()) continue;
    for (const auto& record : poll->records) assembler.Add(record);
  }
}

}  // namespace
}  // namespace fleetprof::monitor

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::monitor::PollAll({reinterpret_cast<const char*>(data), size});
  return 0;
}
