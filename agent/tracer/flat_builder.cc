#include "flat_builder.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "fleetprof/tracer.h"

#ifdef __BYTE_ORDER__
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "The tracer needs a little-endian CPU");
#endif

namespace fleetprof::tracer::internal {
namespace {

constexpr size_t kWord = 4;

template <typename T>
void Store(uint8_t* at, T value) {
  std::memcpy(at, &value, sizeof(value));
}

void StoreWord(uint8_t* at, size_t value) {
  Store(at, static_cast<uint32_t>(value));
}

bool IsAbsent(const Field& field) {
  return field.type == Field::Type::kRef && field.value == 0;
}

}  // namespace

bool FlatBuilder::HasRoom(size_t bytes) {
  if (bytes > static_cast<size_t>(cursor_ - stack_top_)) overflowed_ = true;
  return !overflowed_;
}

// Pads with zeros so that byte `aligned_at` of the result is aligned. Null if
// there is no room.
inline uint8_t* FlatBuilder::Allocate(size_t bytes, size_t alignment,
                                      size_t aligned_at) {
  const size_t padding = (aligned_at - size() - bytes) & (alignment - 1);
  if (!HasRoom(bytes + padding)) return nullptr;
  cursor_ -= bytes + padding;
  if (padding > 0) std::memset(cursor_ + bytes, 0, padding);
  return cursor_;
}

Ref FlatBuilder::ByteVector(const uint8_t* bytes, size_t length,
                            size_t stored) {
  uint8_t* vector = Allocate(kWord + stored, kWord);
  if (vector == nullptr) return 0;
  StoreWord(vector, length);
  std::memcpy(vector + kWord, bytes, stored);
  return size();
}

Ref FlatBuilder::Int64Vector(const uint8_t* int32s, size_t count) {
  uint8_t* vector =
      Allocate(kWord + (count * sizeof(int64_t)), sizeof(int64_t), kWord);
  if (vector == nullptr) return 0;
  StoreWord(vector, count);
  for (size_t i = 0; i < count; ++i) {
    int32_t value = 0;
    std::memcpy(&value, int32s + (i * sizeof(value)), sizeof(value));
    Store(vector + kWord + (i * sizeof(int64_t)), int64_t{value});
  }
  return size();
}

Ref FlatBuilder::VTable(uint32_t present, uint32_t wide) {
  for (size_t i = 0; i < shape_count_; ++i) {
    if (shapes_[i].present == present && shapes_[i].wide == wide)
      return shapes_[i].vtable;
  }
  size_t slots = 0;
  for (uint32_t rest = present; rest != 0; rest >>= 1) ++slots;
  const size_t bytes = kWord + (slots * sizeof(uint16_t));
  uint8_t* vtable = Allocate(bytes, kWord);
  if (vtable == nullptr) return 0;
  size_t position = kWord;
  for (size_t slot = 0; slot < slots; ++slot) {
    const bool stored = ((present >> slot) & 1) != 0;
    Store(vtable + kWord + (slot * sizeof(uint16_t)),
          static_cast<uint16_t>(stored ? position : 0));
    if (stored) position += kWord << ((wide >> slot) & 1);
  }
  Store(vtable, static_cast<uint16_t>(bytes));
  Store(vtable + sizeof(uint16_t), static_cast<uint16_t>(position));
  if (shape_count_ < kMaxShapes)
    shapes_[shape_count_++] = {present, wide, size()};
  return size();
}

Ref FlatBuilder::Table(std::initializer_list<Field> fields) {
  uint32_t present = 0;
  uint32_t wide = 0;
  size_t bytes = kWord;
  size_t wide_at = 0;
  for (const Field& field : fields) {
    if (IsAbsent(field)) continue;
    present |= 1U << field.slot;
    if (field.type == Field::Type::kWide) {
      wide |= 1U << field.slot;
      wide_at = bytes;
      bytes += kWord;
    }
    bytes += kWord;
  }
  const Ref vtable = VTable(present, wide);
  uint8_t* at = Allocate(bytes, wide == 0 ? kWord : 2 * kWord, wide_at);
  if (at == nullptr) return 0;
  Store(at, vtable - size());  // Negative: the vtable lies after the table.
  at += kWord;
  for (const Field& field : fields) {
    if (IsAbsent(field)) continue;
    if (field.type == Field::Type::kWide) {
      Store(at, field.value);
      at += 2 * kWord;
    } else {
      const auto value = static_cast<uint32_t>(field.value);
      Store(at, field.type == Field::Type::kRef
                    ? static_cast<Ref>(end_ - at) - value
                    : value);
      at += kWord;
    }
  }
  return size();
}

void FlatBuilder::Push(Ref ref) {
  if (!HasRoom(kWord)) return;
  Store(stack_top_, ref);
  stack_top_ += kWord;
}

Ref FlatBuilder::Pop() {
  if (overflowed_) return 0;
  Ref ref = 0;
  stack_top_ -= kWord;
  std::memcpy(&ref, stack_top_, kWord);
  return ref;
}

Ref FlatBuilder::PopVector(size_t count) {
  uint8_t* vector = Allocate(kWord * (1 + count), kWord);
  if (vector == nullptr) return 0;
  StoreWord(vector, count);
  for (size_t i = count; i > 0; --i)
    StoreWord(vector + (kWord * i), size() - (kWord * i) - Pop());
  return size();
}

ByteView FlatBuilder::Finish(Ref root, const char* identifier) {
  uint8_t* header = Allocate(3 * kWord, sizeof(uint64_t));
  if (header == nullptr) return {};
  StoreWord(header, size() - kWord);
  StoreWord(header + kWord, size() - kWord - root);
  std::memcpy(header + (2 * kWord), identifier, kWord);
  return {header, size()};
}

}  // namespace fleetprof::tracer::internal
