#include "agent/monitor/ring_reader.h"

#include <algorithm>
#include <bit>
#include <boost/crc.hpp>

#include "base/status.h"

namespace fleetprof::monitor {
namespace {

using event_recorder::Load;
using event_recorder::Record;

constexpr uint32_t kFewestRecords = 8;
constexpr uint32_t kMostRecords = 1 << 20;

bool IsPlausible(const RecorderInfo& info) {
  const uint64_t ring_end =
      info.ring_address + (uint64_t{info.record_count} * sizeof(Record));
  return info.protocol_type == 1 && info.protocol_version >> 8 == 1 &&
         std::has_single_bit(info.record_count) &&
         info.record_count >= kFewestRecords &&
         info.record_count <= kMostRecords && ring_end <= uint64_t{1} << 32 &&
         info.ring_address % 4 == 0 && info.status_address % 4 == 0;
}

std::string DescribeRing(const RecorderInfo& info) {
  return absl::StrCat(info.record_count, " records at ", Hex(info.ring_address),
                      " and the status at ", Hex(info.status_address));
}

bool WentBack(const RecorderStatus& before, const RecorderStatus& after) {
  return static_cast<int32_t>(after.record_index - before.record_index) < 0 ||
         after.init_count < before.init_count;
}

}  // namespace

uint16_t CrcOf(const RecorderInfo& info) {
  return boost::crc<16, 0x1021, 0xFFFF, 0, false, false>(&info, sizeof(info));
}

absl::StatusOr<Poll> RingReader::Read(TargetMemory& memory) {
  absl::StatusOr<Poll> poll = ReadChecked(memory);
  // After any trouble the target may run other firmware.
  info_checked_ = poll.ok();
  return poll;
}

absl::StatusOr<Poll> RingReader::ReadChecked(TargetMemory& memory) {
  if (!info_checked_) RETURN_IF_ERROR(ReadInfo(memory));
  ASSIGN_OR_RETURN(const RecorderStatus status, ReadStatus(memory));
  Poll poll;
  if (status == last_status_ && place_.pending.empty()) return poll;

  // Nothing is kept until every read has succeeded.
  Place place = place_;
  bool followed = true;
  if (!last_status_) {
    const uint32_t backlog = only_new_ ? 0 : info_.record_count;
    place.cursor = status.record_index - std::min(status.record_index, backlog);
  } else {
    followed = status.info_crc == last_status_->info_crc &&
               !WentBack(*last_status_, status);
    poll.restarted = status.init_count != last_status_->init_count;
  }
  if (followed) {
    ASSIGN_OR_RETURN(followed, Advance(memory, status, &place, &poll));
  }
  if (!followed) {
    poll = {.lost = place_.pending.size(), .gap = true, .restarted = true};
    place = {};
    RETURN_IF_ERROR(Advance(memory, status, &place, &poll).status());
  }
  place_ = std::move(place);
  last_status_ = status;
  return poll;
}

absl::Status RingReader::ReadInfo(TargetMemory& memory) {
  const std::string where = Hex(location_.info_address);
  ASSIGN_OR_RETURN(const std::string bytes,
                   memory.Read(location_.info_address, sizeof(RecorderInfo)));
  const auto info = Load<RecorderInfo>(bytes.data());
  if (!IsPlausible(info)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the target has no EventRecorderInfo at ", where,
        ": its firmware is not loaded, or ",
        location_.expected
            ? location_.elf_path + " is not the ELF of that firmware"
            : "the address is wrong"));
  }
  if (location_.expected && info != *location_.expected) {
    return Invalid(location_.elf_path,
                   " is not the ELF of the firmware that the target runs: "
                   "their EventRecorderInfo at ",
                   where, " differ. The file has ",
                   DescribeRing(*location_.expected), "; the target has ",
                   DescribeRing(info));
  }
  info_ = info;
  return absl::OkStatus();
}

absl::StatusOr<RecorderStatus> RingReader::ReadStatus(
    TargetMemory& memory) const {
  ASSIGN_OR_RETURN(const std::string bytes,
                   memory.Read(info_.status_address, sizeof(RecorderStatus)));
  const auto status = Load<RecorderStatus>(bytes.data());
  const bool is_signed = status.signature == kRecorderSignature;
  if (is_signed && status.info_crc == CrcOf(info_)) return status;
  return absl::FailedPreconditionError(absl::StrCat(
      "the Event Recorder's ring is not initialised: its status at ",
      Hex(info_.status_address),
      is_signed ? " has the checksum of other firmware" : " has no signature",
      "; the firmware must call EventRecorderInitialize"));
}

absl::Status RingReader::ReadSlots(TargetMemory& memory, uint32_t begin,
                                   uint32_t end,
                                   std::vector<Slot>* slots) const {
  while (begin != end) {
    const uint32_t first = begin % info_.record_count;
    const uint32_t count = std::min(end - begin, info_.record_count - first);
    ASSIGN_OR_RETURN(const std::string bytes,
                     memory.Read(info_.ring_address + (first * sizeof(Record)),
                                 count * sizeof(Record)));
    for (size_t at = 0; at < bytes.size(); at += sizeof(Record)) {
      slots->push_back({begin++, Load<Record>(&bytes[at])});
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> RingReader::Advance(TargetMemory& memory,
                                         const RecorderStatus& status,
                                         Place* place, Poll* poll) const {
  const uint32_t size = info_.record_count;
  const uint32_t head = status.record_index;
  if (head - place->cursor > size) {
    poll->lost += head - place->cursor - size;
    poll->gap = true;
    place->cursor = head - size;
  }
  poll->lost += std::erase_if(
      place->pending, [&](uint32_t index) { return head - index > size; });
  if (head - place->cursor == size) place->anchor.reset();

  std::vector<Slot> slots;
  if (!place->pending.empty()) {
    const uint32_t oldest = place->pending.front();
    std::vector<Slot> between;
    RETURN_IF_ERROR(
        ReadSlots(memory, oldest, place->pending.back() + 1, &between));
    for (const uint32_t index : place->pending) {
      slots.push_back(between[index - oldest]);
    }
  }
  const auto retried = static_cast<ptrdiff_t>(slots.size());
  RETURN_IF_ERROR(
      ReadSlots(memory, place->cursor - (place->anchor ? 1 : 0), head, &slots));

  // The firmware went on writing meanwhile, and may have lapped some of them.
  ASSIGN_OR_RETURN(const RecorderStatus after, ReadStatus(memory));
  if (WentBack(status, after)) {
    return absl::FailedPreconditionError("the target restarted during a read");
  }
  const auto lapped = [&](const Slot& slot) {
    return after.record_index - slot.index > size;
  };
  if (place->anchor) {
    const auto anchor = slots.begin() + retried;
    if (!lapped(*anchor) && anchor->record != *place->anchor) return false;
    slots.erase(anchor);
  }

  if (place->cursor != head) place->anchor.reset();
  place->pending.clear();
  const bool resumes = !last_status_ && place->last_read;
  const Slot read_earlier = place->last_read.value_or(Slot());
  for (const Slot& slot : slots) {
    if (lapped(slot)) {
      ++poll->lost;
      poll->gap = poll->gap || slot.index == place->cursor;
    } else if (slot.record.whole() &&
               slot.record.sequence() == (slot.index / size) % 16) {
      poll->records.push_back(slot.record);
      if (resumes && slot == read_earlier) {
        poll->repeated = poll->records.size();
      }
      if (&slot - slots.data() >= retried) place->last_read = slot;
      if (slot.index == head - 1) place->anchor = slot.record;
    } else {
      place->pending.push_back(slot.index);
    }
  }
  place->cursor = head;
  return true;
}

}  // namespace fleetprof::monitor
