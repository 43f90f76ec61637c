// Random events go into a tracer of random size and into a plain list. The
// reader must give back the list.

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "fleetprof/tracer.h"
#include "tests/agent/tracer/read_back.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

constexpr size_t kGuardBytes = 64;
constexpr uint8_t kGuard = 0xa5;

// Memory at a chosen misalignment, between bytes that must stay as they are.
class GuardedMemory {
 public:
  GuardedMemory(size_t size, size_t misalignment)
      : bytes_(size + misalignment + (2 * kGuardBytes), kGuard),
        start_(kGuardBytes + misalignment),
        size_(size) {}

  uint8_t* data() { return bytes_.data() + start_; }
  size_t size() const { return size_; }
  bool GuardsAreIntact() {
    return std::count(bytes_.data(), data(), kGuard) ==
               static_cast<ptrdiff_t>(start_) &&
           std::count(data() + size_, data() + size_ + kGuardBytes, kGuard) ==
               kGuardBytes;
  }

 private:
  std::vector<uint8_t> bytes_;
  size_t start_;
  size_t size_;
};

struct OwnedTensor {
  tracer::TensorView View() const {
    return {type,
            sizes.size(),
            sizes.data(),
            strides.data(),
            {bytes.data(), bytes.size()}};
  }
  std::string Text() const {
    return TensorText(static_cast<int>(type), {sizes.begin(), sizes.end()},
                      {strides.begin(), strides.end()}, bytes);
  }

  tracer::ScalarType type = tracer::ScalarType::kFloat16;
  std::vector<int32_t> sizes;
  std::vector<int32_t> strides;
  std::string bytes;
};

// Makes one dump's worth of random calls, and notes those that the tracer did
// not count as dropped.
class RandomProgram {
 public:
  RandomProgram(tracer::Tracer& tracer, std::mt19937& random)
      : tracer_(tracer), random_(random), favourite_(Below(12)) {}

  void Run(int steps) {
    BeginBlock();
    AddDelegateSpan();  // The reader refuses a dump with no events.
    // Leaning on one kind of call tests its share of the memory without slack
    // from the others.
    for (int i = 0; i < steps; ++i)
      Step(favourite_ < 8 && Below(10) > 0 ? favourite_ : Below(8));
    while (!open_.empty()) EndSpan();
  }

  const Contents& expected() const { return expected_; }
  uint64_t lost() const { return lost_; }

 private:
  struct OpenSpan {
    tracer::Span span;
    std::string name;
    bool delegate;
  };

  void Step(int choice) {
    switch (choice) {
      case 0:
        return Below(3) == 0 ? BeginBlock() : AddAllocator();
      case 1:
      case 2:
        return open_.size() < 6 ? BeginSpan() : EndSpan();
      case 3:
        return open_.empty() ? BeginSpan() : EndSpan();
      case 4:
        return AddDelegateSpan();
      case 5:
        return allocators_.empty() ? AddAllocator() : AddAllocation();
      case 6:
        return LogScalar();
      default:
        return LogTensors();
    }
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  // Every name passes through one buffer, as temporaries do.
  const char* Name() {
    name_.reserve(128);
    name_.assign(1 + (Below(4) == 0 ? Below(70) : Below(3)),
                 static_cast<char>('a' + Below(3)));
    return name_.c_str();
  }
  std::string Blob(size_t size) {
    std::string blob(size, '\0');
    for (char& byte : blob) byte = static_cast<char>(random_());
    return blob;
  }
  tracer::Location Where() {
    return Below(5) == 0 ? tracer::Location{}
                         : tracer::Location{Below(2), Below(9)};
  }
  tracer::DelegateOp Op() {
    return Below(2) == 0 ? tracer::DelegateOp{Name()}
                         : tracer::DelegateOp{nullptr, Below(4)};
  }
  static std::string OpText(tracer::DelegateOp op) {
    return op.name != nullptr ? absl::StrCat("$", op.name)
                              : absl::StrCat("#", op.index);
  }
  std::string Event(const std::string& name, tracer::Location where) const {
    return EventText(expected_.blocks.size() - 1, name, where);
  }
  static std::string Times(uint64_t start, uint64_t end,
                           const std::string& metadata) {
    return absl::StrCat(" ", start, "-", end, metadata.empty() ? "" : " ",
                        metadata);
  }

  // Whether the last call was recorded. If not, it must have been counted once.
  bool Kept() {
    if (tracer_.dropped_events() == lost_) return true;
    ++lost_;
    return false;
  }

  void BeginBlock() {
    while (!open_.empty()) EndSpan();
    const int test_case = Below(4) - 1;
    tracer_.SetTestCase(test_case);
    tracer_.SetMethod(Below(2) == 0 ? Name() : nullptr);
    tracer_.BeginBlock(Name());
    if (tracer_.block_count() == expected_.blocks.size()) return;
    expected_.blocks.push_back(absl::StrCat(name_, " case ", test_case));
    allocators_.clear();
  }

  void BeginSpan() {
    const bool delegate = Below(3) == 0;
    const tracer::DelegateOp op = delegate ? Op() : tracer::DelegateOp{Name()};
    const tracer::Span span = delegate ? tracer_.BeginDelegateSpan(op, Where())
                                       : tracer_.BeginSpan(op.name, Where());
    if (Kept()) {
      open_.push_back({span, delegate ? OpText(op) : op.name, delegate});
    } else {
      tracer_.EndSpan(span);
    }
  }

  void EndSpan() {
    const OpenSpan open = open_.back();
    open_.pop_back();
    const std::string metadata = Blob(open.delegate ? Below(2) * Below(40) : 0);
    const uint64_t end = CountingClock() + 1;
    tracer_.EndSpan(open.span, {metadata.data(), metadata.size()});
    if (!Kept()) {
      EXPECT_FALSE(metadata.empty())
          << "a span that began must have room to end";
      return;
    }
    expected_.spans.push_back(Event(open.name, open.span.location) +
                              Times(open.span.start_ticks, end, metadata));
  }

  void AddDelegateSpan() {
    const tracer::DelegateOp op = Op();
    const tracer::Location where = Where();
    const std::string metadata = Blob(Below(2) * Below(70));
    const uint64_t start = uint64_t{random_()} << Below(31);
    const uint64_t end = start + Below(1000);
    tracer_.AddDelegateSpan(op, where, start, end,
                            {metadata.data(), metadata.size()});
    if (Kept())
      expected_.spans.push_back(Event(OpText(op), where) +
                                Times(start, end, metadata));
  }

  void AddAllocator() {
    const uint32_t id = tracer_.AddAllocator(Name());
    if (!Kept()) return;
    allocators_.push_back(name_);
    EXPECT_EQ(id, allocators_.size());
  }

  void AddAllocation() {
    const int index = Below(static_cast<int>(allocators_.size()));
    const uint64_t bytes = uint64_t{random_()} << Below(8);
    tracer_.AddAllocation(index + 1, bytes);
    if (!Kept()) return;
    expected_.allocations.push_back(absl::StrCat(
        expected_.blocks.size() - 1, ": ", allocators_[index], " ", bytes));
  }

  tracer::ValueOrigin Origin() {
    return {{Below(2), Below(9)},
            Below(2) == 0 ? Op() : tracer::DelegateOp{},
            Below(2) == 0};
  }

  void NoteValue(bool logged, const tracer::ValueOrigin& origin,
                 const std::string& text) {
    ASSERT_EQ(logged, Kept());
    if (!logged) return;
    const bool delegate =
        origin.delegate.name != nullptr || origin.delegate.index != -1;
    expected_.values.push_back(
        Event(delegate ? OpText(origin.delegate) : "", origin.location) +
        (origin.program_output ? " output " : " ") + text);
  }

  void LogScalar() {
    const tracer::ValueOrigin origin = Origin();
    const int64_t number =
        (Below(2000) - int64_t{1000}) * (int64_t{1} << Below(40));
    const double fraction = static_cast<double>(number) / 8;
    switch (Below(4)) {
      case 0:
        return NoteValue(tracer_.LogInt(origin, number), origin,
                         absl::StrCat("int ", number));
      case 1:
        return NoteValue(tracer_.LogBool(origin, number > 0), origin,
                         number > 0 ? "true" : "false");
      case 2:
        return NoteValue(tracer_.LogDouble(origin, fraction), origin,
                         absl::StrCat("double ", fraction));
      default:
        return NoteValue(tracer_.LogNull(origin), origin, "null");
    }
  }

  OwnedTensor MakeTensor() {
    OwnedTensor tensor;
    if (Below(2) == 0) tensor.type = tracer::ScalarType::kBfloat16;
    int32_t elements = 1;
    for (int rank = Below(6); rank > 0; --rank) {
      tensor.strides.push_back(elements);
      tensor.sizes.push_back(Below(12) == 0 ? 0 : 1 + Below(2));
      elements *= tensor.sizes.back();
    }
    tensor.bytes = Blob(size_t{2} * elements);
    return tensor;
  }

  void LogTensors() {
    const tracer::ValueOrigin origin = Origin();
    if (Below(2) == 0) {
      const OwnedTensor tensor = MakeTensor();
      NoteValue(tracer_.LogTensor(origin, tensor.View()), origin,
                tensor.Text());
      return;
    }
    std::vector<OwnedTensor> list(Below(4));
    std::string text = "list";
    for (OwnedTensor& tensor : list) {
      tensor = MakeTensor();
      text += " " + tensor.Text();
    }
    NoteValue(tracer_.LogTensorList(origin, list.size(),
                                    [&](size_t i) { return list[i].View(); }),
              origin, text);
  }

  tracer::Tracer& tracer_;
  std::mt19937& random_;
  int favourite_;
  std::string name_;
  std::vector<OpenSpan> open_;
  std::vector<std::string> allocators_;
  Contents expected_;
  uint64_t lost_ = 0;
};

// Returns how many events were dropped.
uint64_t CheckOneDump(tracer::Tracer& tracer, std::mt19937& random, int steps) {
  RandomProgram program(tracer, random);
  program.Run(steps);
  const tracer::Dump dump = tracer.Finalize();
  EXPECT_EQ(dump.dropped_events, program.lost());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(dump.data) % 8, 0);
  const Contents contents = ReadBack(dump);
  EXPECT_EQ(contents.blocks, program.expected().blocks);
  EXPECT_EQ(contents.spans, program.expected().spans);
  EXPECT_EQ(contents.allocations, program.expected().allocations);
  EXPECT_EQ(contents.values, program.expected().values);
  return dump.dropped_events;
}

TEST(TracerRoundTripTest, WithAmpleMemoryEveryEventComesBack) {
  GuardedMemory memory(1 << 20, 0);
  GuardedMemory debug(1 << 17, 0);
  tracer::Tracer tracer(memory.data(), memory.size(), &CountingClock);
  tracer.SetDebugBuffer(debug.data(), debug.size());
  for (uint32_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    EXPECT_EQ(
        CheckOneDump(tracer, random, 1 + static_cast<int>(random() % 300)), 0);
  }
}

TEST(TracerRoundTripTest, WithAnyMemoryEachEventComesBackOrIsCounted) {
  int overflows = 0;
  for (uint32_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    GuardedMemory memory(128 + (random() % (size_t{1024} << (seed % 7))),
                         seed % 8);
    GuardedMemory debug(random() % 4096, seed % 5);
    tracer::Tracer tracer(memory.data(), memory.size(), &CountingClock);
    tracer.SetDebugBuffer(debug.data(), debug.size());
    overflows += CheckOneDump(tracer, random, 400) > 0 ? 1 : 0;
    if (seed % 2 == 0) tracer.Reset();
    CheckOneDump(tracer, random, 40);
    EXPECT_TRUE(memory.GuardsAreIntact());
    EXPECT_TRUE(debug.GuardsAreIntact());
  }
  EXPECT_GT(overflows, 300);
}

}  // namespace
}  // namespace fleetprof::testing
