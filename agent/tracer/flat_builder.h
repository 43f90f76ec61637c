// Lays out a FlatBuffer in memory that the caller owns.
//
// flatbuffers::FlatBufferBuilder takes an allocator too, but it needs a hosted
// C++ library and links operator new even when it never calls it. Firmware
// often has neither.

#ifndef FLEETPROF_AGENT_TRACER_FLAT_BUILDER_H_
#define FLEETPROF_AGENT_TRACER_FLAT_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "fleetprof/tracer.h"

namespace fleetprof::tracer::internal {

// An object's distance from the end of the buffer. 0 is no object.
using Ref = uint32_t;

struct Field {
  enum class Type : uint8_t { kNarrow, kWide, kRef };

  uint8_t slot;
  Type type;
  uint64_t value;
};

// A scalar of up to 4 bytes, a scalar of 8, and a reference, which is left out
// if it is 0.
constexpr Field Narrow(uint8_t slot, uint32_t value) {
  return {slot, Field::Type::kNarrow, value};
}
constexpr Field Wide(uint8_t slot, uint64_t value) {
  return {slot, Field::Type::kWide, value};
}
constexpr Field Child(uint8_t slot, Ref ref) {
  return {slot, Field::Type::kRef, ref};
}

// Allocates objects downward from `end`, children before their parents, and
// keeps a stack of references that grows upward from `begin`. It never writes
// outside the two: if they meet, Finish() returns nothing.
class FlatBuilder {
 public:
  // `end` must be aligned to 8.
  FlatBuilder(uint8_t* begin, uint8_t* end)
      : stack_top_(begin), cursor_(end), end_(end) {}

  // `text` is followed by its terminator.
  Ref String(const uint8_t* text, size_t length) {
    return ByteVector(text, length, length + 1);
  }
  Ref ByteVector(const uint8_t* bytes, size_t size) {
    return ByteVector(bytes, size, size);
  }
  // Widens `count` int32 values.
  Ref Int64Vector(const uint8_t* int32s, size_t count);
  // Fields come in order of slot, below 32, with the wide ones side by side.
  // Scalars are stored even when they equal their default, so that a dump's
  // layout does not depend on its times.
  Ref Table(std::initializer_list<Field> fields);

  void Push(Ref ref);
  Ref Pop();
  // Makes a vector of the last `count` references pushed.
  Ref PopVector(size_t count);

  // Adds the size prefix and the four-letter identifier, and returns the whole
  // buffer.
  ByteView Finish(Ref root, const char* identifier);

 private:
  // All tables with the same slots present, and the same ones wide, share a
  // vtable.
  struct Shape {
    uint32_t present;
    uint32_t wide;
    Ref vtable;
  };
  static constexpr size_t kMaxShapes = 36;

  Ref size() const { return static_cast<Ref>(end_ - cursor_); }
  bool HasRoom(size_t bytes);
  uint8_t* Allocate(size_t bytes, size_t alignment, size_t aligned_at = 0);
  Ref ByteVector(const uint8_t* bytes, size_t length, size_t stored);
  Ref VTable(uint32_t present, uint32_t wide);

  uint8_t* stack_top_;
  uint8_t* cursor_;
  uint8_t* end_;
  bool overflowed_ = false;
  size_t shape_count_ = 0;
  Shape shapes_[kMaxShapes] = {};
};

}  // namespace fleetprof::tracer::internal

#endif  // FLEETPROF_AGENT_TRACER_FLAT_BUILDER_H_
