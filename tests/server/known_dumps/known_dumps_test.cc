#include "server/ingest/known_dumps.h"

#include <cstring>
#include <map>
#include <random>

#include "gtest/gtest.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

// Stretches all stamps, which keeps their order, and then perhaps upsets one
// stamp or one other byte.
std::string Vary(std::string payload, const Trace& trace,
                 std::mt19937& random) {
  const uint64_t factor = 1 + random() % 50;
  std::vector<uint32_t> offsets;
  for (const TimeOffsets& span : trace.time_offsets) {
    offsets.insert(offsets.end(), {span.start, span.end});
  }
  for (const uint32_t offset : offsets) {
    uint64_t stamp = 0;
    std::memcpy(&stamp, &payload[offset], sizeof(stamp));
    stamp *= factor;
    std::memcpy(&payload[offset], &stamp, sizeof(stamp));
  }
  const auto any_stamp = [&] {
    return &payload[offsets[random() % offsets.size()]];
  };
  const uint32_t upset = random() % 6;
  if (upset == 0) std::memmove(any_stamp(), any_stamp(), sizeof(uint64_t));
  if (upset == 1) std::memset(any_stamp(), 0, sizeof(uint64_t));
  if (upset == 2) payload[random() % payload.size()] ^= 1;
  return payload;
}

class KnownDumpsTest : public ::testing::TestWithParam<const char*> {};

TEST_P(KnownDumpsTest, ReadsAsTheLongWayDoes) {
  const std::string sample =
      testing::Slurp(std::string("examples/samples/") + GetParam());
  ASSERT_OK_AND_ASSIGN(const LoadedRun first,
                       LoadRun({.payload = Bytes(std::string(sample))}));
  KnownDumps known(1);
  std::mt19937 random(5);
  std::shared_ptr<const LayoutIndex> previous;
  int reused = 0;
  for (int i = 0; i < 400; ++i) {
    const Bytes payload(Vary(sample, first.trace, random));
    const auto expected = LoadRun({.payload = payload});
    const auto read = known.Read({.payload = payload});
    ASSERT_EQ(read.status(), expected.status());
    if (!read.ok()) continue;
    const auto& [loaded, encoded] = *read;
    const EncodedRun long_way = EncodeRun(*expected);
    ASSERT_TRUE(*loaded.trace.layout == *expected->trace.layout);
    ASSERT_EQ(loaded.trace.starts, expected->trace.starts);
    ASSERT_EQ(loaded.trace.warnings, expected->trace.warnings);
    ASSERT_EQ(encoded.run.DebugString(), long_way.run.DebugString());
    ASSERT_EQ(encoded.durations, long_way.durations);
    ASSERT_EQ(encoded.original, long_way.original);
    ASSERT_EQ(encoded.skeleton.sha256, long_way.skeleton.sha256);
    ASSERT_EQ(encoded.layout.sha256, long_way.layout.sha256);
    reused += std::exchange(previous, loaded.index) == loaded.index ? 1 : 0;
  }
  EXPECT_GT(reused, 20);
}

// The last inference seems to take no time, and a span in it takes `ticks`.
Bytes WithLongSpan(std::string payload, const Trace& trace, uint64_t ticks) {
  std::map<uint64_t, std::vector<uint32_t>> places;
  for (size_t i = 0; i < trace.starts.size(); ++i) {
    const bool last = i + 1 == trace.starts.size();
    places[trace.starts[i]].push_back(trace.time_offsets[i].start);
    places[trace.starts[i] + (last ? 0 : trace.durations[i])].push_back(
        trace.time_offsets[i].end);
  }
  const uint64_t long_from = trace.starts[trace.starts.size() - 2];
  uint64_t stamp = 1;
  for (const auto& [old, offsets] : places) {
    for (const uint32_t offset : offsets)
      std::memcpy(&payload[offset], &stamp, sizeof(stamp));
    stamp += old == long_from ? ticks : 1;
  }
  return Bytes(std::move(payload));
}

TEST_P(KnownDumpsTest, AWholeTurnOfTheClockIsNotMissed) {
  const std::string sample =
      testing::Slurp(std::string("examples/samples/") + GetParam());
  const Trace trace = LoadRun({.payload = Bytes(sample)}).value().trace;
  KnownDumps known(1);
  const auto read = [&](uint64_t ticks) {
    return known.Read({.payload = WithLongSpan(sample, trace, ticks)})
        .value()
        .first;
  };
  read(10);
  const LoadedRun learnt = read(20);
  ASSERT_EQ(read(30).index, learnt.index);
  EXPECT_EQ(read(3'000'000'000).trace.durations.back(), uint64_t{1} << 32);
}

INSTANTIATE_TEST_SUITE_P(Samples, KnownDumpsTest,
                         ::testing::Values("mlp_x10.etdp",
                                           "mobilenet_v2_xnnpack_x10.etdp"));

}  // namespace
}  // namespace fleetprof
