#include "server/ingest/known_dumps.h"

#include <cstring>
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

INSTANTIATE_TEST_SUITE_P(Samples, KnownDumpsTest,
                         ::testing::Values("mlp_x10.etdp",
                                           "mobilenet_v2_xnnpack_x10.etdp"));

}  // namespace
}  // namespace fleetprof
