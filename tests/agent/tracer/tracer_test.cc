#include "fleetprof/tracer.h"

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "fleetprof/tracer_console.h"
#include "fleetprof/tracer_raw_profile.h"
#include "tests/agent/tracer/read_back.h"
#include "tests/support/support.h"

namespace {
std::atomic<uint64_t> allocation_count = 0;
}  // namespace

// These count this program's allocations. That the tracer calls no malloc
// either is shown from its symbols, in tests/end_to_end/test_tracer.py.
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocation_count;
  return std::malloc(size);
}
void* operator new(size_t size) { return operator new(size, std::nothrow); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using tracer::RawProfileStatus;
using tracer::ScalarType;
using tracer::Tracer;

std::string BytesOf(const tracer::Dump& dump) {
  return {dump.data, dump.data + dump.size};
}

void Infer(Tracer& tracer, int operators) {
  tracer.BeginBlock("Execute");
  const tracer::ScopedSpan whole(tracer, "Method::execute");
  for (int i = 0; i < operators; ++i)
    tracer.EndSpan(tracer.BeginSpan("OPERATOR_CALL", {0, i}));
}

tracer::TensorView Halves(const char* four_bytes,
                          ScalarType type = ScalarType::kFloat16) {
  static constexpr int32_t kSize = 2;
  static constexpr int32_t kStride = 1;
  return {type, 1, &kSize, &kStride, {four_bytes, 4}};
}

// A block of the raw profiler, with room for 8 events, 2 allocators and 2
// allocations.
class RawBlock {
 public:
  explicit RawBlock(const std::string& name)
      : bytes_(64 + (8 * 56) + (2 * 40) + (2 * 8), '\0') {
    bytes_.replace(0, name.size(), name);
    Set<uint32_t>(32, 1);
    Set<uint32_t>(36, 8);
    Set<uint32_t>(44, 2);
    Set<uint32_t>(52, 2);
  }

  void AddEvent(const std::string& name, tracer::Location where, uint64_t start,
                uint64_t end) {
    const size_t at = 64 + (size_t{56} * events_);
    bytes_.replace(at, name.size(), name);
    Set(at + 32, where);
    Set(at + 40, start);
    Set(at + 48, end);
    Set(40, ++events_);
  }

  template <typename T>
  void Set(size_t at, T value) {
    std::memcpy(&bytes_[at], &value, sizeof(value));
  }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  uint32_t events_ = 0;
};

class TracerTest : public ::testing::Test {
 protected:
  TracerTest() { SetCountingClock(100); }

  RawProfileStatus AddRaw(const std::string& bytes) {
    return tracer::AddRawProfile({bytes.data(), bytes.size()}, tracer_);
  }

  std::vector<uint8_t> memory_ = std::vector<uint8_t>(32768);
  Tracer tracer_{memory_.data(), memory_.size(), &CountingClock};
};

TEST_F(TracerTest, ChildrenComeBeforeTheirParent) {
  Infer(tracer_, 2);
  EXPECT_THAT(ReadBack(tracer_.Finalize()).spans,
              ElementsAre("0: OPERATOR_CALL @0.0 101-102",
                          "0: OPERATOR_CALL @0.1 103-104",
                          "0: Method::execute @-1.0 100-105"));
}

TEST_F(TracerTest, TracingAndFinalizingAllocateNothing) {
  RawBlock raw("default");
  raw.AddEvent("Method::execute", {}, 1, 2);
  char debug[64];
  size_t printed = 0;
  ASSERT_GT(allocation_count, 0);

  const uint64_t before = allocation_count;
  Tracer tracer(memory_.data(), memory_.size(), &CountingClock);
  tracer.SetDebugBuffer(debug, sizeof(debug));
  tracer.SetMethod("forward");
  const RawProfileStatus status =
      AddRawProfile({raw.bytes().data(), raw.bytes().size()}, tracer);
  tracer.AddAllocation(tracer.AddAllocator("arena"), 64);
  tracer.EndSpan(tracer.BeginDelegateSpan({"conv"}, {0, 0}), {"metadata", 8});
  tracer.LogDouble({}, 0.5);
  tracer.LogTensorList({}, 2, [](size_t /*index*/) { return Halves("abcd"); });
  Infer(tracer, 1000);
  const tracer::Dump dump = tracer.Finalize();
  tracer::PrintToConsole(
      dump,
      [](void* total, const char*, size_t size) {
        *static_cast<size_t*>(total) += size;
      },
      &printed);
  tracer.Reset();
  const uint64_t after = allocation_count;

  EXPECT_EQ(after, before);
  EXPECT_EQ(status, RawProfileStatus::kOk);
  EXPECT_GT(dump.dropped_events, 0);
  EXPECT_GT(printed, dump.size);
}

TEST_F(TracerTest, AnInferenceThatOverflowsKeepsItsTotal) {
  Infer(tracer_, 1000);
  Infer(tracer_, 9);
  const tracer::Dump dump = tracer_.Finalize();
  const Trace trace = Decode(dump);
  ASSERT_EQ(trace.layout->blocks.size(), 1);
  EXPECT_FALSE(trace.layout->blocks[0].failed);
  EXPECT_EQ(trace.durations.size() + dump.dropped_events, 1001 + 10);
  EXPECT_GT(trace.durations.size(),
            (memory_.size() - 2560) / Tracer::kBytesPerSpan);
}

TEST_F(TracerTest, AFailedInferenceIsNotALoss) {
  tracer_.BeginBlock("Execute");
  tracer_.BeginSpan("Method::execute");
  tracer_.EndSpan(tracer_.BeginSpan("OPERATOR_CALL", {0, 0}));
  const tracer::Dump dump = tracer_.Finalize();
  EXPECT_EQ(dump.dropped_events, 0);
  EXPECT_TRUE(Decode(dump).layout->blocks.at(0).failed);
}

TEST_F(TracerTest, WithoutMemoryItOnlyCounts) {
  for (size_t size = 0; size < 64; ++size) {
    Tracer tracer(size == 0 ? nullptr : memory_.data() + 1, size,
                  &CountingClock);
    Infer(tracer, 2);
    const tracer::Dump dump = tracer.Finalize();
    EXPECT_EQ(dump.size, 0);
    EXPECT_EQ(dump.dropped_events, 3);
  }
}

TEST_F(TracerTest, NothingTracedGivesNoDump) {
  EXPECT_EQ(tracer_.Finalize().data, nullptr);
}

TEST_F(TracerTest, FinalizingTwiceGivesTheSameDump) {
  Infer(tracer_, 3);
  const std::string first = BytesOf(tracer_.Finalize());
  EXPECT_EQ(BytesOf(tracer_.Finalize()), first);
}

TEST_F(TracerTest, TheBytesDoNotDependOnWhatMemoryHeldBefore) {
  Infer(tracer_, 3);
  const std::string first = BytesOf(tracer_.Finalize());
  std::vector<uint8_t> dirty(9001, 0xff);
  Tracer other(dirty.data() + 3, dirty.size() - 3, &CountingClock);
  Infer(other, 500);
  other.Reset();
  SetCountingClock(100);
  Infer(other, 3);
  EXPECT_EQ(BytesOf(other.Finalize()), first);
}

TEST_F(TracerTest, AnEventOutsideABlockOpensOne) {
  Infer(tracer_, 1);
  tracer_.Finalize();
  tracer_.AddSpan("Method::step", {0, 4}, 1, 2);
  const Contents contents = ReadBack(tracer_.Finalize());
  EXPECT_THAT(contents.blocks, ElementsAre("Default case -1"));
  EXPECT_THAT(contents.spans, ElementsAre("0: Method::step @0.4 1-2"));
}

TEST_F(TracerTest, ASpanFromAnEarlierDumpOrEndedTwiceIsIgnored) {
  const tracer::Span stale = tracer_.BeginSpan("stale");
  tracer_.Reset();
  const tracer::Span span = tracer_.BeginSpan("fresh");
  tracer_.EndSpan(stale);
  for (int i = 0; i < 10000; ++i) tracer_.EndSpan(span);
  EXPECT_THAT(ReadBack(tracer_.Finalize()).spans,
              ElementsAre("0: fresh @-1.0 101-103"));
}

TEST_F(TracerTest, PausedItNeitherRecordsNorReadsTheClock) {
  tracer_.SetPaused(true);
  Infer(tracer_, 3);
  EXPECT_FALSE(tracer_.LogInt({}, 1));
  EXPECT_EQ(CountingClock(), 100);
  const tracer::Dump dump = tracer_.Finalize();
  EXPECT_EQ(dump.size, 0);
  EXPECT_EQ(dump.dropped_events, 0);
}

TEST_F(TracerTest, EachBlockKeepsItsMethodAndTestCase) {
  tracer_.SetMethod(std::string("encode").c_str());
  tracer_.SetTestCase(2);
  Infer(tracer_, 1);
  EXPECT_FALSE(tracer_.SetMethod(
      std::string(Tracer::kMaxMethodLength + 1, 'm').c_str()));
  tracer_.SetTestCase(-1);
  Infer(tracer_, 1);
  EXPECT_THAT(ReadBack(tracer_.Finalize()).blocks,
              ElementsAre("Execute case 2", "Execute case -1"));
  std::vector<std::string> blocks;
  tracer_.ForEachBlock([&](const tracer::BlockInfo& block) {
    blocks.push_back(
        absl::StrCat(block.name, "/", block.method, "/", block.test_case));
  });
  EXPECT_THAT(blocks, ElementsAre("Execute/encode/2", "Execute//-1"));
}

TEST_F(TracerTest, AfterALostValueNoLaterOneTakesItsPlace) {
  char debug[20];
  tracer_.SetDebugBuffer(debug, sizeof(debug));
  EXPECT_TRUE(
      tracer_.LogTensor({{0, 0}}, Halves("abcd", ScalarType::kBfloat16)));
  EXPECT_FALSE(tracer_.LogTensorList(
      {}, 2, [](size_t /*index*/) { return Halves("efgh"); }));
  EXPECT_FALSE(tracer_.LogInt({}, 1));
  tracer_.AddSpan("still timed", {}, 1, 2);
  const tracer::Dump dump = tracer_.Finalize();
  EXPECT_EQ(dump.dropped_events, 2);
  EXPECT_EQ(dump.debug_size, 4);
  EXPECT_THAT(ReadBack(dump).values,
              ElementsAre("0:  @0.0 type 15 [2] [1] abcd"));
  EXPECT_EQ(ReadBack(dump).spans.size(), 1);
}

TEST_F(TracerTest, ATensorThatCannotBeWrittenIsDropped) {
  EXPECT_FALSE(tracer_.LogTensor({}, Halves("abcd"))) << "no debug buffer";
  char debug[64];
  tracer_.SetDebugBuffer(debug, sizeof(debug));
  constexpr auto kComplexFloat = static_cast<ScalarType>(9);
  for (const tracer::TensorView& tensor :
       {Halves(nullptr), Halves("abcd", kComplexFloat)}) {
    tracer_.Reset();
    EXPECT_FALSE(tracer_.LogTensor({}, tensor));
    EXPECT_EQ(tracer_.dropped_events(), 1);
  }
}

TEST_F(TracerTest, ASinkChoosesTheOffsets) {
  std::string file = "header";
  tracer_.SetDebugSink({[](void* context, tracer::ByteView bytes) {
                          auto& out = *static_cast<std::string*>(context);
                          out.append(static_cast<const char*>(bytes.data),
                                     bytes.size);
                          return static_cast<int64_t>(out.size() - bytes.size);
                        },
                        &file});
  tracer_.LogTensor({}, Halves("abcd"));
  EXPECT_EQ(file, "headerabcd");
  EXPECT_EQ(
      std::get<LoggedTensor>(Decode(tracer_.Finalize()).values.at(0).value)
          .offset,
      6);
}

TEST_F(TracerTest, TheConsoleFormIsBase64OfAnyLength) {
  Infer(tracer_, 1);
  tracer::Dump dump = tracer_.Finalize();
  dump.debug_data = dump.data;
  for (dump.debug_size = 1; dump.debug_size < 100; ++dump.debug_size) {
    std::string text;
    tracer::PrintToConsole(
        dump,
        [](void* out, const char* piece, size_t size) {
          static_cast<std::string*>(out)->append(piece, size);
        },
        &text);
    EXPECT_EQ(text,
              absl::StrCat(
                  "#[RUN THIS]\n# Writing debug_buffer.bin [base64]\necho \"",
                  absl::Base64Escape(BytesOf(dump).substr(0, dump.debug_size)),
                  "\" | base64 -d >debug_buffer.bin\n"
                  "# Writing etdump.bin [base64]\necho \"",
                  absl::Base64Escape(BytesOf(dump)),
                  "\" | base64 -d >etdump.bin\n#[END]\n"));
  }
}

TEST_F(TracerTest, RawSpansArePutInTheOrderInWhichTheyEnded) {
  const std::string full_name(32, 'n');
  RawBlock first("default");
  first.AddEvent("Method::execute", {}, 10, 50);
  first.AddEvent("OPERATOR_CALL", {0, 0}, 11, 20);
  first.AddEvent(full_name, {0, 0}, 20, 20);
  first.AddEvent("FREE_CALL", {0, 1}, 20, 20);
  first.AddEvent("never ended", {}, 60, 0);
  RawBlock wrapped("wrapped");
  wrapped.AddEvent("outer", {}, 0xffff'fff0, 8);
  wrapped.AddEvent("inner", {}, 2, 4);
  ASSERT_EQ(AddRaw(first.bytes() + wrapped.bytes()), RawProfileStatus::kOk);
  const tracer::Dump dump = tracer_.Finalize();
  EXPECT_EQ(dump.dropped_events, 1);
  EXPECT_THAT(
      ReadBack(dump).spans,
      ElementsAre("0: " + full_name + " @0.0 20-20",
                  "0: OPERATOR_CALL @0.0 11-20", "0: FREE_CALL @0.1 20-20",
                  "0: Method::execute @-1.0 10-50", "1: inner @-1.0 2-4",
                  "1: outer @-1.0 4294967280-4294967304"));
}

TEST_F(TracerTest, ADamagedRawBufferRecordsNothing) {
  const RawBlock good("default");
  const auto with = [&good](size_t at, uint32_t value) {
    RawBlock bad = good;
    bad.Set(at, value);
    return good.bytes() + bad.bytes();
  };
  EXPECT_EQ(AddRaw(""), RawProfileStatus::kTruncated);
  EXPECT_EQ(AddRaw(good.bytes() + "x"), RawProfileStatus::kTruncated);
  EXPECT_EQ(AddRaw(with(36, UINT32_MAX)), RawProfileStatus::kTruncated);
  EXPECT_EQ(AddRaw(with(32, 2)), RawProfileStatus::kUnknownVersion);
  for (const size_t count_at : {40, 48, 56}) {
    EXPECT_EQ(AddRaw(with(count_at, 9)), RawProfileStatus::kBadCount);
  }
  EXPECT_THAT(BytesOf(tracer_.Finalize()), IsEmpty());
}

TEST_F(TracerTest, ARealRawBufferConvertsToWhatTheServerReadsFromIt) {
  SKIP_WITHOUT_CORPUS();
  const std::string raw =
      Slurp(CorpusPath("public/raw-profiler.prof_result.bin"));
  const Contents direct =
      ReadBack({reinterpret_cast<const uint8_t*>(raw.data()), raw.size()});
  ASSERT_EQ(AddRaw(raw), RawProfileStatus::kOk);
  const Contents converted = ReadBack(tracer_.Finalize());
  EXPECT_EQ(converted.blocks, direct.blocks);
  EXPECT_THAT(converted.spans,
              ::testing::UnorderedElementsAreArray(direct.spans));
  EXPECT_EQ(converted.allocations, direct.allocations);
  EXPECT_EQ(converted.allocations.at(0), "0: method allocator 256");
}

}  // namespace
}  // namespace fleetprof::testing
