#ifndef FLEETPROF_SCHEMA_PROGRAM_FLAT_H_
#define FLEETPROF_SCHEMA_PROGRAM_FLAT_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "base/text.h"
#include "flatbuffers/flatbuffers.h"

// What the readers of programs and bundles share. Any field may be absent.

namespace fleetprof::flat {

inline constexpr uint32_t kMaxTables = 20'000'000;
inline constexpr size_t kMaxNameBytes = 1024;

// The four bytes that say what a FlatBuffer is.
inline absl::string_view Identifier(absl::string_view data) {
  return data.size() < 8 ? absl::string_view() : data.substr(4, 4);
}

// The root table if the buffer at the start of `data` is sound, or else null.
template <typename Root>
const Root* VerifiedRoot(absl::string_view data) {
  const size_t size =
      std::min<size_t>(data.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // A table takes at least four bytes, unless it is shared to multiply work.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(data.data()),
                                 size, /*_max_depth=*/16,
                                 std::min<size_t>(size / 4, kMaxTables));
  return verifier.VerifyBuffer<Root>(nullptr)
             ? flatbuffers::GetRoot<Root>(data.data())
             : nullptr;
}

template <typename T>
uint32_t Size(const flatbuffers::Vector<T>* items) {
  return items == nullptr ? 0 : items->size();
}

// The table at `index`, or null.
template <typename T>
const T* At(const flatbuffers::Vector<flatbuffers::Offset<T>>* items,
            int64_t index) {
  return index >= 0 && index < Size(items) ? items->Get(index) : nullptr;
}

inline std::string Name(const flatbuffers::String* text) {
  if (text == nullptr) return "";
  return ToValidUtf8(
      absl::string_view(text->c_str(), text->size()).substr(0, kMaxNameBytes));
}

}  // namespace fleetprof::flat

#endif  // FLEETPROF_SCHEMA_PROGRAM_FLAT_H_
