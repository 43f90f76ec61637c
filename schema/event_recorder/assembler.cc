#include "schema/event_recorder/assembler.h"

#include <algorithm>
#include <cstring>

namespace fleetprof::event_recorder {
namespace {

// Far more than interrupts nest. The rest are events whose ends were lost.
constexpr size_t kMaxOpenEvents = 32;
constexpr size_t kPayloadBytes = 8;
constexpr uint32_t kMiddlePart = 0xFF;

// The length in a one-record event; the context in a part of a longer one.
uint32_t LengthOrContext(const Record& record) {
  return (record.info >> 16) & 7;
}

uint64_t KeyOf(const Record& record) {
  return uint64_t{LengthOrContext(record)} << 32 | record.value(0);
}

void CopyPayload(const Record& record, char* to) {
  const std::array values = {record.value(1), record.value(2)};
  std::memcpy(to, values.data(), kPayloadBytes);
}

size_t ZeroMeansFull(uint32_t length) {
  return length == 0 ? kPayloadBytes : length;
}

Event MakeEvent(uint32_t timestamp, uint32_t first_info,
                absl::string_view data) {
  return {.timestamp = timestamp,
          .id = static_cast<uint16_t>(first_info),
          .from_interrupt = (first_info & Record::kInterrupt) != 0,
          .data = data};
}

}  // namespace

std::optional<Event> Assembler::Add(const Record& record) {
  ++counts_.records;
  if (!record.whole()) {
    ++counts_.rejected;
    return std::nullopt;
  }
  const bool first = (record.info & Record::kFirst) != 0;
  const bool last = (record.info & Record::kLast) != 0;
  if (first && last) {
    if (record.starts_init_event()) AbandonOpenEvents();
    CopyPayload(record, completed_.data());
    return MakeEvent(
        record.value(0), record.info,
        {completed_.data(), ZeroMeansFull(LengthOrContext(record))});
  }
  if (first) {
    Open(record);
    return std::nullopt;
  }
  if (last || record.id() >> 8 == kMiddlePart) return Continue(record);
  return MakeEvent(record.value(0), record.info, {});
}

void Assembler::AbandonOpenEvents() {
  counts_.abandoned += open_.size();
  open_.clear();
}

std::vector<Assembler::OpenEvent>::iterator Assembler::Find(uint64_t key) {
  return std::find_if(
      open_.begin(), open_.end(),
      [key](const OpenEvent& event) { return event.key == key; });
}

void Assembler::Open(const Record& record) {
  auto stale = Find(KeyOf(record));
  if (stale == open_.end() && open_.size() == kMaxOpenEvents) {
    stale = open_.begin();
  }
  if (stale != open_.end()) {
    open_.erase(stale);
    ++counts_.abandoned;
  }
  open_.push_back(
      {.key = KeyOf(record), .first_info = record.info, .parts = 1});
  CopyPayload(record, open_.back().data.data());
}

std::optional<Event> Assembler::Continue(const Record& record) {
  const auto event = Find(KeyOf(record));
  if (event == open_.end()) {
    ++counts_.orphaned;
    return std::nullopt;
  }
  const bool last = (record.info & Record::kLast) != 0;
  const size_t offset = event->parts * kPayloadBytes;
  const size_t used = last ? ZeroMeansFull(record.id() >> 8) : kPayloadBytes;
  if ((record.id() & 0xFFU) != event->parts || used > kPayloadBytes ||
      offset >= kMaxEventBytes) {
    ++counts_.orphaned;
    ++counts_.abandoned;
    open_.erase(event);
    return std::nullopt;
  }
  CopyPayload(record, &event->data[offset]);
  ++event->parts;
  if (!last) return std::nullopt;

  completed_ = event->data;
  const uint32_t first_info = event->first_info;
  open_.erase(event);
  return MakeEvent(record.value(0), first_info,
                   {completed_.data(), offset + used});
}

}  // namespace fleetprof::event_recorder
