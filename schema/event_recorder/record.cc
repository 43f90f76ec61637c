#include "schema/event_recorder/record.h"

#include <algorithm>

namespace fleetprof::event_recorder {
namespace {

constexpr size_t kPartBytes = 8;

void AppendRecord(uint32_t timestamp, absl::string_view part, uint32_t info,
                  std::string* out) {
  Record record = {.words = {timestamp}, .info = info | Record::kValid};
  std::copy(part.begin(), part.end(),
            reinterpret_cast<char*>(record.words) + sizeof(timestamp));
  for (int i = 0; i < 3; ++i) {
    record.info |= (record.words[i] & Record::kToggle) >> (3 - i);
    record.words[i] &= ~Record::kToggle;
  }
  Store(record, out);
}

}  // namespace

void AppendRecords(const Event& event, std::string* out) {
  const auto timestamp = static_cast<uint32_t>(event.timestamp);
  const size_t size = event.data.size();
  uint32_t info = event.id | (event.from_interrupt ? Record::kInterrupt : 0);
  if (size > 0) info |= Record::kFirst;
  if (size > 0 && size <= kPartBytes) {
    info |= Record::kLast | (size % kPartBytes) << 16;
  }
  AppendRecord(timestamp, event.data.substr(0, kPartBytes), info, out);
  for (size_t at = kPartBytes; at < size; at += kPartBytes) {
    const size_t left = size - at;
    const uint32_t mark =
        left > kPartBytes ? 0xFF00 : Record::kLast | left << 8;
    AppendRecord(timestamp, event.data.substr(at, kPartBytes),
                 mark | at / kPartBytes, out);
  }
}

}  // namespace fleetprof::event_recorder
