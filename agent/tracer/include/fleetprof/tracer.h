// An ETDump generator that needs no heap, exceptions, locks or operating
// system.
//
//   namespace ft = fleetprof::tracer;
//   static uint8_t memory[16 * 1024];
//   ft::Tracer tracer(memory, sizeof(memory), &ReadCycleCounter);
//
//   tracer.BeginBlock("Execute");
//   {
//     ft::ScopedSpan inference(tracer, "Method::execute");
//     ft::ScopedSpan op(tracer, "conv2d", {/*chain=*/0, /*instruction=*/3});
//     RunConvolution();
//   }
//   const ft::Dump dump = tracer.Finalize();
//
// fleetprof/executorch_tracer.h makes ExecuTorch call a tracer.

#ifndef FLEETPROF_TRACER_H_
#define FLEETPROF_TRACER_H_

#include <cstddef>
#include <cstdint>

namespace fleetprof::tracer {

// Reads the clock. Any unit will do; the dump does not record which.
using Clock = uint64_t (*)();

// The instruction that an event belongs to. The default means none.
struct Location {
  int32_t chain = -1;
  int32_t instruction = 0;
};

// Names an operator inside a delegate: by `name` if that is set, else by
// `index`.
struct DelegateOp {
  const char* name = nullptr;
  int32_t index = -1;
};

// Bytes that the tracer only reads, and only during the call.
struct ByteView {
  const void* data = nullptr;
  size_t size = 0;
};

// A span that has begun. Hand it back to the tracer unchanged.
struct Span {
  uint64_t handle = 0;
  Location location;
  uint64_t start_ticks = 0;
};

// ETDump's element types, which have the numbers of ExecuTorch's own.
enum class ScalarType : int8_t {
  kUint8 = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat16 = 5,
  kFloat32 = 6,
  kFloat64 = 7,
  kBool = 11,
  kQint8 = 12,
  kQuint8 = 13,
  kQint32 = 14,
  kBfloat16 = 15,
  kQuint4x2 = 16,
  kQuint2x4 = 17,
  kBits16 = 22,
  kFloat8E5m2 = 23,
  kFloat8E4m3fn = 24,
  kFloat8E5m2fnuz = 25,
  kFloat8E4m3fnuz = 26,
  kUint16 = 27,
  kUint32 = 28,
  kUint64 = 29,
};

// A tensor to log. `sizes` and `strides` (in elements) each have `rank`
// entries.
struct TensorView {
  ScalarType type = ScalarType::kFloat32;
  size_t rank = 0;
  const int32_t* sizes = nullptr;
  const int32_t* strides = nullptr;
  ByteView bytes;
};

// Where a logged value comes from.
struct ValueOrigin {
  Location location;
  DelegateOp delegate;          // Set for a value from inside a delegate.
  bool program_output = false;  // Otherwise an intermediate value.
};

// Takes tensor bytes in place of a debug buffer, to write them to a file, say.
struct DebugSink {
  // Returns the offset at which `bytes` were stored, or -1 if they were not.
  int64_t (*write)(void* context, ByteView bytes) = nullptr;
  void* context = nullptr;
};

// A finalized ETDump. It points into the tracer's memory and debug buffer, and
// is valid until the tracer next records something or is reset.
struct Dump {
  const uint8_t* data = nullptr;  // Aligned to 8. Null if nothing was traced.
  size_t size = 0;
  const uint8_t* debug_data = nullptr;  // The used part of the debug buffer.
  size_t debug_size = 0;
  uint64_t dropped_events = 0;  // Also written into the dump.
};

// One load or inference. The strings live as long as a Dump would.
struct BlockInfo {
  const char* name = "";
  const char* method = "";  // Empty if unknown.
  int32_t test_case = -1;   // -1 if unknown.
};

namespace internal {
struct Record;
enum class Kind : uint8_t;
}  // namespace internal

// Records events as fixed-size records, and turns them into an ETDump when
// asked.
//
// Every string and byte range is copied during the call, so all may be
// temporaries. No call can fail or abort: what does not fit is dropped and
// counted. Once memory is full, nothing new is recorded until the next dump,
// but spans that have begun still end, so an inference that was cut short keeps
// its total time.
//
// Not thread-safe: give each thread its own.
class Tracer {
 public:
  // Memory that one span takes, its part of the finalized dump included.
  static constexpr size_t kBytesPerSpan = 84;
  static constexpr size_t kMaxMethodLength = 127;

  // `memory` holds both the records and the dump. It needs no alignment and
  // must outlive the tracer. Up to 2 GiB of it is used.
  Tracer(void* memory, size_t size, Clock clock);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() = default;

  // Settings. They outlast Reset() and Finalize().

  // The method of the blocks that begin from now on. A name over
  // kMaxMethodLength is refused, and leaves the method unknown, as null does.
  bool SetMethod(const char* method);
  // The bundled test case of the blocks that begin from now on, or -1.
  void SetTestCase(int32_t index) { test_case_ = index; }
  // Where logged tensors' bytes go. Each replaces the other; call them between
  // dumps.
  void SetDebugBuffer(void* buffer, size_t size);
  void SetDebugSink(DebugSink sink);
  // While paused, nothing new is recorded or counted as dropped, and the clock
  // is not read.
  void SetPaused(bool paused) { paused_ = paused; }
  bool paused() const { return paused_; }

  // Recording. An event outside any block opens one named "Default".

  // Begins a load ("Default") or an inference ("Execute").
  void BeginBlock(const char* name);

  // Spans may nest. `name` may be null. `metadata` is kept for delegate spans
  // only.
  Span BeginSpan(const char* name, Location location = {}) {
    return Start(OpenNamedSpan(name), location);
  }
  Span BeginDelegateSpan(DelegateOp id, Location location) {
    return Start(OpenDelegateSpan(id), location);
  }
  void EndSpan(const Span& span) {
    if (span.handle == 0) return;
    CloseSpan(span.handle, span.location, span.start_ticks, clock_());
  }
  void EndSpan(const Span& span, ByteView metadata);

  // Record spans that were timed elsewhere. Add children before their parent.
  void AddSpan(const char* name, Location location, uint64_t start_ticks,
               uint64_t end_ticks);
  void AddDelegateSpan(DelegateOp id, Location location, uint64_t start_ticks,
                       uint64_t end_ticks, ByteView metadata = {});

  // Returns the allocator's id, which counts from 1 in each block, or 0 if it
  // was not recorded.
  uint32_t AddAllocator(const char* name);
  void AddAllocation(uint32_t allocator_id, uint64_t size_bytes);

  // Each returns whether the value was recorded. Tensors need a debug buffer or
  // sink. Values are matched by position, so after one is dropped the rest of
  // the dump's values are too.
  bool LogInt(const ValueOrigin& origin, int64_t value);
  bool LogBool(const ValueOrigin& origin, bool value);
  bool LogDouble(const ValueOrigin& origin, double value);
  bool LogNull(const ValueOrigin& origin);
  bool LogTensor(const ValueOrigin& origin, const TensorView& tensor);
  // `tensor_at(i)` gives the TensorView of each of the `count` tensors.
  template <typename TensorAt>
  bool LogTensorList(const ValueOrigin& origin, size_t count,
                     const TensorAt& tensor_at) {
    return LogTensors(origin, /*as_list=*/true, count, &tensor_at,
                      [](const void* callable, size_t i) -> TensorView {
                        return (*static_cast<const TensorAt*>(callable))(i);
                      });
  }

  // Counts an event that the caller could not record.
  void CountDropped() { ++dropped_events_; }

  // Results.

  // Builds the dump, for which room was set aside as events came. Spans that
  // are still open are left out, as those of a failed inference are. Calling it
  // again gives the same dump; recording again starts a new one.
  Dump Finalize();
  // Discards everything recorded.
  void Reset();

  // Calls `visit(const BlockInfo&)` for each block of the dump, in order.
  template <typename Visit>
  void ForEachBlock(Visit visit) const {
    BlockInfo block;
    for (uint32_t cursor = 0; NextBlock(cursor, block);) visit(block);
  }
  uint32_t block_count() const { return block_count_; }
  uint64_t dropped_events() const { return dropped_events_; }
  // Whether Finalize() was called and nothing has been recorded since.
  bool finalized() const { return state_ == State::kFinalized; }
  // Memory still free. Finalize before it falls below what an inference takes.
  size_t free_bytes() const { return free_bytes_; }
  Clock clock() const { return clock_; }

 private:
  enum class State : uint8_t { kEmpty, kRecording, kFull, kFinalized };
  using TensorGetter = TensorView (*)(const void* context, size_t index);

  // The clock is read last on the way in and first on the way out, so that a
  // span's own bookkeeping falls outside it.
  Span Start(uint64_t handle, Location location) const {
    return {handle, location, handle == 0 ? 0 : clock_()};
  }

  bool Admit(size_t bytes);
  bool Prepare();
  bool Reserve(size_t bytes);
  void OpenBlock(const char* name);
  bool Intern(const char* text, uint32_t& id);
  bool InternByContent(const char* text, uint32_t& id);
  uint64_t OpenSpan(internal::Kind kind, const char* name, uint32_t id);
  uint64_t OpenDelegateSpan(DelegateOp id);
  uint64_t OpenNamedSpan(const char* name);
  bool IsOpen(uint64_t handle) const;
  void CloseSpan(uint64_t handle, Location location, uint64_t start_ticks,
                 uint64_t end_ticks);
  void CloseSpan(const Span& span, uint64_t end_ticks, ByteView metadata);
  bool AddMetadata(ByteView metadata);
  bool AdmitValue(const ValueOrigin& origin, internal::Record& value);
  bool LogScalar(const ValueOrigin& origin, uint8_t type, uint64_t bits);
  bool LogTensors(const ValueOrigin& origin, bool as_list, size_t count,
                  const void* context, TensorGetter tensor_at);
  bool AddTensor(const TensorView& tensor);
  int64_t StoreTensorBytes(ByteView bytes);
  uint8_t* Append(const internal::Record& record);
  void NextEpoch();
  bool NextBlock(uint32_t& cursor, BlockInfo& block) const;

  Clock clock_;

  // The caller's memory, in order: two tables of name ids, the records, free
  // space, the dump.
  uint32_t* names_by_address_ = nullptr;
  uint32_t* names_by_content_ = nullptr;
  internal::Record* records_ = nullptr;
  uint8_t* memory_end_ = nullptr;
  uint32_t name_slots_ = 0;  // In each table; a power of two.
  uint32_t record_count_ = 0;
  size_t free_bytes_ = 0;

  State state_ = State::kEmpty;
  bool paused_ = false;
  bool dropping_values_ = false;
  uint32_t epoch_ = 0;  // Tells this dump's spans from those of earlier ones.
  uint32_t open_spans_ = 0;
  uint32_t block_count_ = 0;
  uint32_t allocator_count_ = 0;  // In the current block.
  uint64_t dropped_events_ = 0;

  uint8_t* debug_buffer_ = nullptr;
  size_t debug_capacity_ = 0;
  size_t debug_size_ = 0;
  DebugSink debug_sink_;

  int32_t test_case_ = -1;
  char method_[kMaxMethodLength + 1] = {};
};

// A span that ends with its scope.
class ScopedSpan {
 public:
  ScopedSpan(Tracer& tracer, const char* name, Location location = {})
      : tracer_(tracer), span_(tracer.BeginSpan(name, location)) {}
  ScopedSpan(const ScopedSpan&) = delete;
  ScopedSpan& operator=(const ScopedSpan&) = delete;
  ~ScopedSpan() { tracer_.EndSpan(span_); }

 private:
  Tracer& tracer_;
  Span span_;
};

}  // namespace fleetprof::tracer

#endif  // FLEETPROF_TRACER_H_
