// The steps of recording that every kind of event shares, here so that they are
// inlined.

#ifndef FLEETPROF_AGENT_TRACER_HOT_PATH_H_
#define FLEETPROF_AGENT_TRACER_HOT_PATH_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "fleetprof/tracer.h"
#include "record.h"

namespace fleetprof::tracer {
namespace internal {

// Multiplying by this mixes a word into its top bits. The hashes keep the top
// ten.
constexpr uint32_t kGoldenRatio = 0x9e37'79b1;

inline uint32_t HashAddress(const char* text) {
  return (static_cast<uint32_t>(reinterpret_cast<uintptr_t>(text)) *
          kGoldenRatio) >>
         22;
}

}  // namespace internal

// Sets `bytes` aside, or counts a dropped event and closes the dump to new
// ones.
inline bool Tracer::Reserve(size_t bytes) {
  if (bytes > free_bytes_) {
    state_ = State::kFull;
    ++dropped_events_;
    return false;
  }
  free_bytes_ -= bytes;
  return true;
}

// The way in for every new event.
inline bool Tracer::Admit(size_t bytes) {
  return !paused_ && (state_ == State::kRecording || Prepare()) &&
         Reserve(bytes);
}

// Returns where the record's payload goes.
inline uint8_t* Tracer::Append(const internal::Record& record) {
  auto* slot = new (records_ + record_count_) internal::Record(record);
  record_count_ += internal::Length(record);
  return reinterpret_cast<uint8_t*>(slot + 1);
}

// Most names are literals, so the address says which earlier name to try.
// Comparing the text keeps that right when a temporary's address is used again.
inline bool Tracer::Intern(const char* text, uint32_t& id) {
  if (text == nullptr) return true;
  uint32_t& guess =
      names_by_address_[internal::HashAddress(text) & (name_slots_ - 1)];
  const bool hit =
      guess != 0 && std::strcmp(internal::NameText(records_, guess), text) == 0;
  if (!hit && !InternByContent(text, guess)) return false;
  id = guess;
  return true;
}

}  // namespace fleetprof::tracer

#endif  // FLEETPROF_AGENT_TRACER_HOT_PATH_H_
