#include <random>

#include "base/compression.h"
#include "base/hash.h"
#include "schema/etdump/reader.h"
#include "schema/skeleton/split.h"
#include "server/ingest/skeleton_cache.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

SplitDump SplitFile(const std::string& path) {
  const std::string dump = testing::Slurp(path);
  return TakeOutStamps(dump, kEtDumpFormat.read(dump, {})->time_offsets)
      .value_or(SplitDump());
}

v1::SplitPayload Message(const std::string& sample, bool with_skeleton) {
  const SplitDump parts = SplitFile("examples/samples/" + sample + ".etdp");
  v1::SplitPayload split;
  split.set_skeleton_sha256(Sha256Hex(parts.skeleton));
  split.set_stamps(parts.stamps);
  if (with_skeleton) split.set_skeleton(ZstdCompress(parts.skeleton));
  return split;
}

TEST(SkeletonTest, BytesAreAsTheApiDescribes) {
  const std::vector<uint64_t> words = {7, 20, 25, 18, 26};
  const std::string dump(reinterpret_cast<const char*>(words.data()), 40);
  const SplitDump split =
      TakeOutStamps(dump, {{8, 16}, {24, 32}}).value_or(SplitDump());
  // 20 and 5 after the last stamp; 2 before and 1 after the one before that.
  EXPECT_EQ(split.stamps, (std::string{80, 20, 7, 5}));
  const std::vector<uint32_t> table = {8, 16, 24, 32, 4};
  EXPECT_EQ(split.skeleton,
            "\7" + std::string(39, '\0') +
                std::string(reinterpret_cast<const char*>(table.data()), 20));
}

TEST(SkeletonTest, AnyBytesComeBackEvenIfStampsOverlap) {
  std::mt19937 random(1);
  int splits = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string dump(8 + random() % 100, '\0');
    for (char& byte : dump) byte = static_cast<char>(random() % 4 * 85);
    std::vector<TimeOffsets> offsets(random() % 4);
    for (TimeOffsets& span : offsets) {
      span.start = random() % (dump.size() - 6);
      span.end = random() % (dump.size() - 6);
    }
    const std::optional<SplitDump> split = TakeOutStamps(dump, offsets);
    if (!split) continue;
    ++splits;
    ASSERT_EQ(PutInStamps(split->skeleton, split->stamps).value_or(""), dump);
  }
  EXPECT_GT(splits, 100);
}

TEST(SkeletonTest, CorpusDumpsComeBackFromUnderATenth) {
  SKIP_WITHOUT_CORPUS();
  const auto paths = testing::CorpusFiles("etdump", "_x10.etdp");
  ASSERT_FALSE(paths.empty());
  for (const std::string& path : paths) {
    const std::string dump = testing::Slurp(path);
    const SplitDump split = SplitFile(path);
    EXPECT_EQ(PutInStamps(split.skeleton, split.stamps).value_or(""), dump);
    EXPECT_LT(split.stamps.size(), dump.size() / 10) << path;
  }
}

TEST(SkeletonTest, PartsThatDoNotFitAreRefused) {
  const auto [skeleton, stamps] = SplitFile("examples/samples/mlp_x10.etdp");
  EXPECT_FAILS(PutInStamps(skeleton, stamps + "x"), kInvalidArgument, "more");
  EXPECT_FAILS(PutInStamps(skeleton, stamps.substr(0, 99)), kInvalidArgument,
               "fewer");
  EXPECT_FAILS(PutInStamps(skeleton.substr(4000), stamps), kInvalidArgument,
               "damaged");
  EXPECT_FAILS(PutInStamps("abcdefgh", ""), kInvalidArgument, "damaged");
  EXPECT_FAILS(PutInStamps("", ""), kInvalidArgument, "damaged");
}

TEST(SkeletonCacheTest, OneLaunchTeachesItTheNext) {
  SkeletonCache cache;
  EXPECT_FAILS(cache.Join(Message("base/base_01", false)), kNotFound, "send");
  ASSERT_OK(cache.Join(Message("base/base_00", true)));
  EXPECT_EQ(cache.Join(Message("base/base_01", false)).value_or(""),
            testing::Slurp("examples/samples/base/base_01.etdp"));
}

TEST(SkeletonCacheTest, KeepsNothingUnderAWrongHashOrPastTheLimit) {
  SkeletonCache cache;
  v1::SplitPayload split = Message("mlp_x10", true);
  split.set_skeleton(Message("convnet_x10", true).skeleton());
  EXPECT_FAILS(cache.Join(split), kInvalidArgument, "hash");
  split.set_skeleton(ZstdCompress(std::string(kMaxSkeletonBytes + 1, '\0')));
  EXPECT_FAILS(cache.Join(split), kInvalidArgument, "limit of 8");
  EXPECT_FAILS(cache.Join(Message("mlp_x10", false)), kNotFound, "");
}

}  // namespace
}  // namespace fleetprof
